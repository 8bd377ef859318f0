! latsum from Fortran 2018. Compile this file with your program, and link liblatsum. docs/c.md is the guide.
!
! latsum.h documents each name. Axes, coordinates and the numbers of sums count from 0, as they do there. Memory that a
! field, an output or a partition points to is given by `c_loc`, and so needs the `target` attribute. Text ends in `c_null_char`.

module latsum
    use, intrinsic :: iso_c_binding
!$  use omp_lib, only: omp_get_level, omp_get_max_threads
    implicit none
    private :: count_threads, broadcast
!$  private :: omp_get_level, omp_get_max_threads

    integer, parameter :: LATSUM_MAX_DIMENSIONS = 6, LATSUM_EXACT_WORDS = 73
    integer, parameter :: LATSUM_FINGERPRINT_WORDS = 4, LATSUM_FINGERPRINT_CHARS = 36

    enum, bind(c)
        enumerator :: LATSUM_OK = 0, LATSUM_INVALID_ARGUMENT = 1, LATSUM_OUT_OF_MEMORY = 2, LATSUM_NO_GPU = 3
        enumerator :: LATSUM_GPU_FAILURE = 4, LATSUM_INTERNAL_ERROR = 5, LATSUM_LOG_DIFFERS = 6, LATSUM_LOG_FAILURE = 7
        enumerator :: LATSUM_FLOAT = 1, LATSUM_DOUBLE = 2, LATSUM_COMPLEX_FLOAT = 3, LATSUM_COMPLEX_DOUBLE = 4
        enumerator :: LATSUM_INT32 = 5, LATSUM_INT64 = 6
        enumerator :: LATSUM_SITE_MAJOR = 1, LATSUM_COMPONENT_MAJOR = 2, LATSUM_GRID = 3, LATSUM_PACKED = 4
        enumerator :: LATSUM_EVEN_THEN_ODD = 5, LATSUM_ODD_THEN_EVEN = 6
        enumerator :: LATSUM_ALL_SITES = 0, LATSUM_EVEN = 1, LATSUM_ODD = 2
        enumerator :: LATSUM_NO_LOG = 0, LATSUM_RESULTS = 1, LATSUM_OPERANDS = 2
    end enum

    ! An array `psi(entries, x, y, z, t)` is LATSUM_SITE_MAJOR, and `psi(x, y, z, t, entries)` LATSUM_COMPONENT_MAJOR.
    type, bind(c) :: latsum_field
        type(c_ptr) :: data = c_null_ptr
        integer(c_size_t) :: bytes = 0
        integer(c_int32_t) :: entry_type = 0, order = 0
        integer(c_size_t) :: entries = 0, dimensions = 0
        integer(c_size_t) :: extents(LATSUM_MAX_DIMENSIONS) = 0, lanes(LATSUM_MAX_DIMENSIONS) = 0
        integer(c_int32_t) :: parity = 0, has_fifth_dimension = 0
        integer(c_size_t) :: box_origin(LATSUM_MAX_DIMENSIONS) = 0, box_extents(LATSUM_MAX_DIMENSIONS) = 0
        integer(c_int64_t) :: site_stride = 0, tail = 0, reserved(14) = 0
    end type

    type, bind(c) :: latsum_output
        type(c_ptr) :: sums, words, deferred, field
        integer(c_size_t) :: count
    end type

    type, bind(c) :: latsum_partition
        type(c_ptr) :: numbers
        integer(c_size_t) :: count
        integer(c_int32_t) :: is_blocks
    end type

    type, bind(c) :: latsum_scalar
        real(c_double) :: re, im
        type(c_ptr) :: deferred
        integer(c_size_t) :: sum
        integer(c_int32_t) :: is_complex, is_deferred
    end type

    type, bind(c) :: latsum_accumulator
        integer(c_int64_t) :: state(80) = 0
    end type

    type, bind(c) :: latsum_difference_report
        integer(c_size_t) :: reals, site(LATSUM_MAX_DIMENSIONS), component
        real(c_double) :: values(2), ulps, relative_norm
    end type

    type, bind(c) :: latsum_threads
        type(c_ptr) :: context
        type(c_funptr) :: count, broadcast
    end type

    interface
        type(c_ptr) function latsum_version() bind(c)
            import
        end function

        integer(c_int) function latsum_accumulate(accumulator, term) bind(c)
            import
            type(latsum_accumulator), intent(inout) :: accumulator
            real(c_double), value :: term
        end function

        integer(c_int) function latsum_accumulate_product(accumulator, a, b) bind(c)
            import
            type(latsum_accumulator), intent(inout) :: accumulator
            real(c_double), value :: a, b
        end function

        integer(c_int) function latsum_accumulated(accumulators, count, output) bind(c)
            import
            type(latsum_accumulator), intent(in) :: accumulators(*)
            integer(c_size_t), value :: count
            type(latsum_output), value :: output
        end function

        integer(c_int) function latsum_cpu_new(threads, backend) bind(c)
            import
            integer(c_size_t), value :: threads
            type(c_ptr), intent(inout) :: backend
        end function

        integer(c_int) function latsum_cpu_new_on_threads(threads, backend) bind(c)
            import
            type(latsum_threads), intent(in) :: threads
            type(c_ptr), intent(inout) :: backend
        end function

        integer(c_int) function latsum_cuda_new(device, stream, backend) bind(c)
            import
            integer(c_size_t), value :: device
            type(c_ptr), value :: stream
            type(c_ptr), intent(inout) :: backend
        end function

        integer(c_int) function latsum_hip_new(device, stream, backend) bind(c)
            import
            integer(c_size_t), value :: device
            type(c_ptr), value :: stream
            type(c_ptr), intent(inout) :: backend
        end function

        subroutine latsum_backend_free(backend) bind(c)
            import
            type(c_ptr), value :: backend
        end subroutine

        integer(c_int) function latsum_deferred_new(deferred) bind(c)
            import
            type(c_ptr), intent(inout) :: deferred
        end function

        integer(c_int) function latsum_deferred_wait(deferred, sums, count) bind(c)
            import
            type(c_ptr), value :: deferred
            real(c_double), intent(inout) :: sums(*)
            integer(c_size_t), value :: count
        end function

        subroutine latsum_deferred_free(deferred) bind(c)
            import
            type(c_ptr), value :: deferred
        end subroutine

        integer(c_int) function latsum_max_site_norm2(backend, x, norm2, coordinates) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x
            real(c_double), intent(inout) :: norm2
            integer(c_size_t), intent(inout), optional :: coordinates(*)
        end function

        integer(c_int) function latsum_minimum(backend, x, value, coordinates) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x
            real(c_double), intent(inout) :: value
            integer(c_size_t), intent(inout), optional :: coordinates(*)
        end function

        integer(c_int) function latsum_maximum(backend, x, value, coordinates) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x
            real(c_double), intent(inout) :: value
            integer(c_size_t), intent(inout), optional :: coordinates(*)
        end function

        type(latsum_field) function latsum_array(data, entry_type, length) bind(c)
            import
            type(c_ptr), value :: data
            integer(c_int32_t), value :: entry_type
            integer(c_size_t), value :: length
        end function

        type(latsum_output) function latsum_to_doubles(sums, count) bind(c)
            import
            type(c_ptr), value :: sums
            integer(c_size_t), value :: count
        end function

        type(latsum_output) function latsum_to_words(words, count) bind(c)
            import
            type(c_ptr), value :: words
            integer(c_size_t), value :: count
        end function

        type(latsum_output) function latsum_to_deferred(deferred) bind(c)
            import
            type(c_ptr), value :: deferred
        end function

        type(latsum_output) function latsum_to_field(field) bind(c)
            import
            type(c_ptr), value :: field
        end function

        type(latsum_partition) function latsum_axes(axes, count) bind(c)
            import
            type(c_ptr), value :: axes
            integer(c_size_t), value :: count
        end function

        type(latsum_partition) function latsum_blocks(sizes, count) bind(c)
            import
            type(c_ptr), value :: sizes
            integer(c_size_t), value :: count
        end function

        integer(c_int) function latsum_sum_by(backend, x, partition, output) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x
            type(latsum_partition), value :: partition
            type(latsum_output), value :: output
        end function

        integer(c_int) function latsum_norm2_by(backend, x, partition, output) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x
            type(latsum_partition), value :: partition
            type(latsum_output), value :: output
        end function

        integer(c_int) function latsum_inner_product_by(backend, x, y, partition, output) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x, y
            type(latsum_partition), value :: partition
            type(latsum_output), value :: output
        end function

        integer(c_int) function latsum_indexed_sum(backend, x, index, bins, output) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x, index
            integer(c_size_t), value :: bins
            type(latsum_output), value :: output
        end function

        integer(c_int) function latsum_slice_block_inner_product(backend, left, rows, right, columns, axis, &
            momenta, count, output) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: left(*), right(*)
            integer(c_size_t), value :: rows, columns, axis, count
            integer(c_int64_t), intent(in) :: momenta(*)
            type(latsum_output), value :: output
        end function

        integer(c_int) function latsum_basis_axpy(backend, y, a, is_complex, x, count) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: y, x(*)
            real(c_double), intent(in) :: a(*)
            integer(c_int32_t), value :: is_complex
            integer(c_size_t), value :: count
        end function

        integer(c_int) function latsum_basis_rotate(backend, basis, count, q, is_complex, rows) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: basis(*)
            integer(c_size_t), value :: count, rows
            real(c_double), intent(in) :: q(*)
            integer(c_int32_t), value :: is_complex
        end function

        integer(c_int) function latsum_basis_project(backend, coarse, fine, basis, count) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: coarse, fine, basis(*)
            integer(c_size_t), value :: count
        end function

        integer(c_int) function latsum_basis_promote(backend, fine, coarse, basis, count) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: fine, coarse, basis(*)
            integer(c_size_t), value :: count
        end function

        integer(c_int) function latsum_basis_orthonormalize(backend, basis, count, blocks) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: basis(*)
            integer(c_size_t), value :: count
            integer(c_size_t), intent(in) :: blocks(*)
        end function

        integer(c_int) function latsum_vdot(backend, x, y, output) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x, y
            type(latsum_output), value :: output
        end function

        integer(c_int) function latsum_vnorm2(backend, x, output) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x
            type(latsum_output), value :: output
        end function

        integer(c_int) function latsum_inner_product_norm2(backend, x, y, output) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x, y
            type(latsum_output), value :: output
        end function

        integer(c_int) function latsum_slice_norm2(backend, x, axis, output) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x
            integer(c_size_t), value :: axis
            type(latsum_output), value :: output
        end function

        integer(c_int) function latsum_slice_inner_product(backend, x, y, axis, output) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x, y
            integer(c_size_t), value :: axis
            type(latsum_output), value :: output
        end function

        integer(c_int) function latsum_slice_momentum_sums(backend, x, axis, momenta, count, output) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x
            integer(c_size_t), value :: axis, count
            integer(c_int64_t), intent(in) :: momenta(*)
            type(latsum_output), value :: output
        end function

        integer(c_int) function latsum_gram_matrix(backend, fields, count, output) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: fields(*)
            integer(c_size_t), value :: count
            type(latsum_output), value :: output
        end function

        integer(c_int) function latsum_sum_d(backend, x, sums, count) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x
            real(c_double), intent(inout) :: sums(*)
            integer(c_size_t), value :: count
        end function

        integer(c_int) function latsum_slice_sum(backend, x, axis, sums, count) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x
            integer(c_size_t), value :: axis, count
            real(c_double), intent(inout) :: sums(*)
        end function

        integer(c_int) function latsum_norm2(backend, x, norm2) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x
            real(c_double), intent(inout) :: norm2
        end function

        integer(c_int) function latsum_inner_product(backend, x, y, product) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x, y
            real(c_double), intent(inout) :: product(*)
        end function

        integer(c_int) function latsum_block_inner_product(backend, left, rows, right, columns, products, count) &
                bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: left(*), right(*)
            integer(c_size_t), value :: rows, columns, count
            real(c_double), intent(inout) :: products(*)
        end function

        integer(c_int) function latsum_axpy_norm2(backend, y, a_re, a_im, x, norm2) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: y, x
            real(c_double), value :: a_re, a_im
            real(c_double), intent(inout) :: norm2
        end function

        type(latsum_scalar) function latsum_real(re) bind(c)
            import
            real(c_double), value :: re
        end function

        type(latsum_scalar) function latsum_complex(re, im) bind(c)
            import
            real(c_double), value :: re, im
        end function

        type(latsum_scalar) function latsum_deferred_real(deferred, sum) bind(c)
            import
            type(c_ptr), value :: deferred
            integer(c_size_t), value :: sum
        end function

        type(latsum_scalar) function latsum_deferred_complex(deferred, sum) bind(c)
            import
            type(c_ptr), value :: deferred
            integer(c_size_t), value :: sum
        end function

        integer(c_int) function latsum_compute(backend, a, op, b, output) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_scalar), value :: a, b
            character(kind=c_char), value :: op
            type(latsum_output), value :: output
        end function

        type(c_ptr) function latsum_last_error() bind(c)
            import
        end function

        integer(c_int) function latsum_round(words, count, sums) bind(c)
            import
            integer(c_int64_t), intent(in) :: words(*)
            integer(c_size_t), value :: count
            real(c_double), intent(inout) :: sums(*)
        end function

        integer(c_int) function latsum_round_to_float(words, count, sums) bind(c)
            import
            integer(c_int64_t), intent(in) :: words(*)
            integer(c_size_t), value :: count
            real(c_float), intent(inout) :: sums(*)
        end function

        integer(c_int) function latsum_exact_sum(backend, x, words, count) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x
            integer(c_int64_t), intent(inout) :: words(*)
            integer(c_size_t), value :: count
        end function

        integer(c_int) function latsum_exact_slice_sum(backend, x, axis, words, count) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x
            integer(c_size_t), value :: axis, count
            integer(c_int64_t), intent(inout) :: words(*)
        end function

        integer(c_int) function latsum_exact_norm2(backend, x, words) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x
            integer(c_int64_t), intent(inout) :: words(*)
        end function

        integer(c_int) function latsum_exact_inner_product(backend, x, y, words) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x, y
            integer(c_int64_t), intent(inout) :: words(*)
        end function

        integer(c_int) function latsum_exact_block_inner_product(backend, left, rows, right, columns, words, count) &
                bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: left(*), right(*)
            integer(c_size_t), value :: rows, columns, count
            integer(c_int64_t), intent(inout) :: words(*)
        end function

        integer(c_int) function latsum_exact_axpy_norm2(backend, y, a_re, a_im, x, words) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: y, x
            real(c_double), value :: a_re, a_im
            integer(c_int64_t), intent(inout) :: words(*)
        end function

        integer(c_int) function latsum_assign(backend, y, x) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: y, x
        end function

        integer(c_int) function latsum_scale(backend, y, a) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: y
            type(latsum_scalar), value :: a
        end function

        integer(c_int) function latsum_axpy(backend, y, a, x) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: y, x
            type(latsum_scalar), value :: a
        end function

        integer(c_int) function latsum_axpby(backend, y, a, x, b) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: y, x
            type(latsum_scalar), value :: a, b
        end function

        integer(c_int) function latsum_axpy_vnorm2(backend, y, a, x, output) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: y, x
            type(latsum_scalar), value :: a
            type(latsum_output), value :: output
        end function

        integer(c_int) function latsum_assign_axpby_norm2(backend, z, a, x, b, y, output) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: z, x, y
            type(latsum_scalar), value :: a, b
            type(latsum_output), value :: output
        end function

        integer(c_int) function latsum_cg_update(backend, alpha, x, p, r, q, output) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_scalar), value :: alpha
            type(latsum_field), intent(in) :: x, p, r, q
            type(latsum_output), value :: output
        end function

        integer(c_int) function latsum_fingerprint(backend, x, fingerprint) bind(c)
            import
            type(c_ptr), value :: backend
            type(latsum_field), intent(in) :: x
            integer(c_int32_t), intent(inout) :: fingerprint(*)
        end function

        integer(c_int) function latsum_fingerprint_text(fingerprint, text) bind(c)
            import
            integer(c_int32_t), intent(in) :: fingerprint(*)
            character(kind=c_char), intent(inout) :: text(*)
        end function

        integer(c_int) function latsum_difference(x_backend, x, y_backend, y, report) bind(c)
            import
            type(c_ptr), value :: x_backend, y_backend
            type(latsum_field), intent(in) :: x, y
            type(latsum_difference_report), intent(inout) :: report
        end function

        integer(c_int) function latsum_logbook_record(path, detail) bind(c)
            import
            character(kind=c_char), intent(in) :: path(*)
            integer(c_int32_t), value :: detail
        end function

        integer(c_int) function latsum_logbook_replay(path) bind(c)
            import
            character(kind=c_char), intent(in) :: path(*)
        end function

        integer(c_int) function latsum_logbook_finish() bind(c)
            import
        end function

        integer(c_int32_t) function latsum_logbook_detail() bind(c)
            import
        end function

        integer(c_int) function latsum_logbook_step(name) bind(c)
            import
            character(kind=c_char), intent(in) :: name(*)
        end function

        integer(c_int) function latsum_logbook_note(operation, results, count, operands, fingerprints) bind(c)
            import
            character(kind=c_char), intent(in) :: operation(*), operands(*)
            real(c_double), intent(in) :: results(*)
            integer(c_size_t), value :: count
            integer(c_int32_t), intent(in) :: fingerprints(*)
        end function

        subroutine latsum_logbook_pause() bind(c)
        end subroutine

        subroutine latsum_logbook_resume() bind(c)
        end subroutine
    end interface

contains

    ! The text of `latsum_last_error`.
    function latsum_error_message() result(message)
        character(:), allocatable :: message
        character(kind=c_char), pointer :: text(:)
        interface
            integer(c_size_t) function strlen(text) bind(c)
                import
                type(c_ptr), value :: text
            end function
        end interface
        call c_f_pointer(latsum_last_error(), text, [strlen(latsum_last_error())])
        allocate (character(size(text)) :: message)
        message(:) = transfer(text, message)
    end function

    ! As in latsum_openmp.h. If this file is compiled without OpenMP, the back end has one thread.
    integer(c_int) function latsum_cpu_new_openmp(backend)
        type(c_ptr), intent(inout) :: backend
        type(latsum_threads) :: threads
        threads = latsum_threads(c_null_ptr, c_funloc(count_threads), c_funloc(broadcast))
        latsum_cpu_new_openmp = latsum_cpu_new_on_threads(threads, backend)
    end function

    recursive integer(c_size_t) function count_threads(context) bind(c, name="")
        type(c_ptr), value :: context
        count_threads = 1
!$      if (omp_get_level() == 0) count_threads = omp_get_max_threads()
    end function

    recursive subroutine broadcast(context, shares, work, job) bind(c, name="")
        type(c_ptr), value :: context, job
        integer(c_size_t), value :: shares
        type(c_funptr), value :: work
        abstract interface
            subroutine latsum_work(job, share) bind(c)
                import
                type(c_ptr), value :: job
                integer(c_size_t), value :: share
            end subroutine
        end interface
        procedure(latsum_work), pointer :: do_share
        integer(c_size_t) :: share
        call c_f_procpointer(work, do_share)
        !$omp parallel do schedule(static, 1)
        do share = 0, shares - 1
            call do_share(job, share)
        end do
    end subroutine

end module
