! Projects one colour field out of another, and takes the correlator of what is left.
!
!     gfortran -fopenmp "$(pkg-config --variable=includedir latsum)/latsum.f90" correlator.f90 $(pkg-config --libs latsum)

program correlator
    use, intrinsic :: iso_c_binding
    use latsum
    implicit none

    integer(c_size_t), parameter :: L = 8, T = 4, ONE = 1, TWO = 2, TIME = 3
    complex(c_double), target :: psi(3, L, L, L, T)
    complex(c_float), target :: mode(3, L, L, L, T)
    real(c_double), target :: overlap(2), norm2, slices(T)
    real(c_double) :: largest
    integer(c_size_t) :: place(4), k
    type(latsum_field) :: psi_field, mode_field
    type(latsum_accumulator) :: total(1)
    type(c_ptr) :: cpu

    psi = reshape([(cmplx(mod(k * k, 101_c_size_t), mod(k, 13_c_size_t), c_double) / 8, k = 1, size(psi))], shape(psi))
    mode = reshape([(cmplx(mod(k, 7_c_size_t), -1, c_float), k = 1, size(mode))], shape(mode))
    psi_field = colour_field(c_loc(psi), c_sizeof(psi), LATSUM_COMPLEX_DOUBLE)
    mode_field = colour_field(c_loc(mode), c_sizeof(mode), LATSUM_COMPLEX_FLOAT)

    call check(latsum_cpu_new_openmp(cpu))
    call check(latsum_vnorm2(cpu, mode_field, latsum_to_doubles(c_loc(norm2), ONE)))
    call check(latsum_vdot(cpu, mode_field, psi_field, latsum_to_doubles(c_loc(overlap), TWO)))
    print '(a, 2f13.3)', 'overlap', overlap
    call check(latsum_axpy(cpu, psi_field, latsum_complex(-overlap(1) / norm2, -overlap(2) / norm2), mode_field))

    call check(latsum_slice_norm2(cpu, psi_field, TIME, latsum_to_doubles(c_loc(slices), T)))
    call check(latsum_max_site_norm2(cpu, psi_field, largest, place))
    print '(a, 4es24.16)', 'correlator', slices
    print '(a, f9.3, a, 4i2)', 'largest', largest, ' at', place

    ! A loop of your own can have an exact sum too.
    do k = 1, T
        call check(latsum_accumulate(total(1), slices(k)))
    end do
    call check(latsum_accumulated(total, ONE, latsum_to_doubles(c_loc(norm2), ONE)))
    print '(a, es24.16)', 'total', norm2

    if (latsum_scale(cpu, latsum_field(), latsum_real(2.0_c_double)) /= LATSUM_OK) print '(a)', latsum_error_message()
    call latsum_backend_free(cpu)

contains

    type(latsum_field) function colour_field(data, bytes, entry_type)
        type(c_ptr), intent(in) :: data
        integer(c_size_t), intent(in) :: bytes
        integer(c_int), intent(in) :: entry_type
        colour_field = latsum_field(data, bytes, entry_type, LATSUM_SITE_MAJOR, entries=3, dimensions=4)
        colour_field%extents(:4) = [L, L, L, T]
    end function

    subroutine check(status)
        integer(c_int), intent(in) :: status
        if (status /= LATSUM_OK) error stop latsum_error_message()
    end subroutine

end program
