//! Reductions that have results in many bins.

use latsum::internal::Flat;
use latsum_erased::{Binned, Failure, Operation};

use crate::pointers::input;
use crate::{Backend, Field, Output, Status, array, device, guard, index_array, reduce};

/// Sorts the sites of a field into bins. One of the next two functions makes it, and it keeps their pointer.
#[repr(C)]
pub struct Partition {
    /// The axes, or the sizes.
    pub numbers: *const usize,
    /// How many there are.
    pub count: usize,
    /// Not 0 for blocks.
    pub is_blocks: u32,
}

/// Keeps these axes, and sums over the others. The bins are the sites of the whole lattice of those axes, with the
/// first running fastest.
#[unsafe(no_mangle)]
pub extern "C" fn latsum_axes(axes: *const usize, count: usize) -> Partition {
    Partition { numbers: axes, count, is_blocks: 0 }
}

/// Blocks with this size along each direction. The bins are the blocks of the field's box, which must be made of whole ones.
#[unsafe(no_mangle)]
pub extern "C" fn latsum_blocks(sizes: *const usize, count: usize) -> Partition {
    Partition { numbers: sizes, count, is_blocks: 1 }
}

impl Partition {
    /// # Safety
    /// Its pointer must be valid or null.
    unsafe fn checked(self) -> Result<latsum::Partition, Failure> {
        // SAFETY: the caller's promise.
        let numbers = unsafe { input("the partition", self.numbers, self.count) }?;
        Ok(if self.is_blocks == 0 {
            latsum::Partition::axes(numbers)
        } else {
            latsum::Partition::blocks(numbers)
        })
    }
}

/// # Safety
/// As for [`reduce`].
unsafe fn run(
    backend: *const Backend,
    reduction: Binned<'_>,
    output: Output,
) -> Result<(), Failure> {
    // SAFETY: the caller's promise.
    unsafe {
        match output.field()? {
            Some(to) => device(backend)?
                .start(Operation::Binned(reduction, Some(&to)), Flat::default())
                .map(drop),
            None => reduce(backend, Operation::Binned(reduction, None), output.checked()?),
        }
    }
}

/// `latsum_sum_d` of each bin, as `[bin][real]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_sum_by(
    backend: *const Backend,
    x: *const Field,
    partition: Partition,
    output: Output,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { run(backend, Binned::SumBy(&array("x", x)?, &partition.checked()?), output) })
}

/// `latsum_norm2` of each bin.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_norm2_by(
    backend: *const Backend,
    x: *const Field,
    partition: Partition,
    output: Output,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        run(backend, Binned::Norm2By(&array("x", x)?, &partition.checked()?), output)
    })
}

/// `latsum_inner_product` of each bin, as `[bin][re, im]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_inner_product_by(
    backend: *const Backend,
    x: *const Field,
    y: *const Field,
    partition: Partition,
    output: Output,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        run(
            backend,
            Binned::InnerProductBy(&array("x", x)?, &array("y", y)?, &partition.checked()?),
            output,
        )
    })
}

/// `latsum_sum_d` of the sites that have each index, as `[bin][real]`. `index` has one `LATSUM_INT32` or `LATSUM_INT64` on each
/// site of `x`. One that is negative, or is `bins` or more, is an error that names its site.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_indexed_sum(
    backend: *const Backend,
    x: *const Field,
    index: *const Field,
    bins: usize,
    output: Output,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        run(
            backend,
            Binned::IndexedSum { x: &array("x", x)?, index: &index_array(index)?, bins },
            output,
        )
    })
}
