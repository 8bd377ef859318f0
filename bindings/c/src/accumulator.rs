//! An exact sum for a loop of the caller's own.

use latsum::ExactSum;
use latsum_erased::Failure;

use crate::pointers::input;
use crate::{Destination, Output, Status, guard, note_sums};

/// An exact sum that a loop adds to. Start from zeros, and give each thread its own. It needs no back end
/// and no freeing, and may be copied; but store and send its words, as its members may change.
#[repr(C)]
pub struct Accumulator {
    /// latsum's own.
    pub state: [i64; 80],
}

const _: () = assert!(
    size_of::<ExactSum>() <= size_of::<Accumulator>()
        && align_of::<ExactSum>() <= align_of::<Accumulator>()
);

/// A call is a few nanoseconds, and `guard` would be most of that.
///
/// # Safety
/// The pointer must be valid or null.
#[inline(always)]
unsafe fn add(accumulator: *mut Accumulator, add: impl FnOnce(&mut ExactSum)) -> Status {
    if accumulator.is_null() || !accumulator.is_aligned() {
        // SAFETY: it fails before it reads.
        return guard(|| unsafe { input("accumulator", accumulator, 1) }.map(drop));
    }
    // SAFETY: the caller's promise. An `ExactSum` is integers, and zeros are a sum of 0.
    add(unsafe { &mut *accumulator.cast() });
    Status::LatsumOk
}

/// Adds a term.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_accumulate(accumulator: *mut Accumulator, term: f64) -> Status {
    // SAFETY: the caller's promise.
    unsafe { add(accumulator, |sum| *sum += term) }
}

/// Adds `a * b` with no rounding, as `latsum_vdot` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_accumulate_product(
    accumulator: *mut Accumulator,
    a: f64,
    b: f64,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { add(accumulator, |sum| sum.add_product(a, b)) }
}

/// Gives the sums of `count` accumulators, as doubles or as words. They stay as they are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_accumulated(
    accumulators: *const Accumulator,
    count: usize,
    output: Output,
) -> Status {
    // SAFETY: the caller's promise, and as in `add`.
    guard(|| unsafe {
        let sums = input("accumulators", accumulators, count)?.iter();
        let sums = sums.map(|accumulator| &*std::ptr::from_ref(accumulator).cast::<ExactSum>());
        match output.checked()? {
            Destination::Doubles(room) => {
                room.check_fits(count)?;
                note_sums("round", sums.clone().map(ExactSum::to_f64))?;
                room.fill_from(sums.map(ExactSum::to_f64))
            }
            Destination::Words(room) => room.fill_from(sums.map(ExactSum::to_words)),
            Destination::Deferred(_) => {
                Err(Failure::Argument("an accumulator's sum cannot be deferred".into()))
            }
        }
    })
}
