//! Results that stay in a back end's memory.

use latsum_erased::{Failure, Started};

use crate::pointers::{Room, input};
use crate::{Status, guard};

/// The rounded sums of the last call that had it as its output. They can be factors of later calls on the
/// same back end, and on a GPU nothing then waits. While it is one call's output, no other may use it.
pub struct Deferred(pub(crate) Option<Started>);

/// # Safety
/// Unless it is null, the pointer must be one that was made here and not yet freed.
pub(crate) unsafe fn started<'a>(
    name: &str,
    deferred: *const Deferred,
) -> Result<&'a Started, Failure> {
    let empty = || {
        Failure::Argument(format!("{name} holds no sums, as it has not been the output of a call"))
    };
    // SAFETY: the caller's promise.
    unsafe { input(name, deferred, 1) }?[0].0.as_ref().ok_or_else(empty)
}

/// Makes one that holds no sums yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_deferred_new(deferred: *mut *mut Deferred) -> Status {
    guard(|| {
        // SAFETY: the caller's promise.
        unsafe { Room::new("deferred", deferred, 1) }?
            .fill(&[Box::into_raw(Box::new(Deferred(None)))])
    })
}

/// Waits for its `count` sums, but not for work that was queued after them. It keeps them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_deferred_wait(
    deferred: *const Deferred,
    sums: *mut f64,
    count: usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        Room::new("sums", sums, count)?
            .fill(started("deferred", deferred)?.wait_for_copy()?.rounded())
    })
}

/// Frees one, or does nothing with null. Work that is queued may still need it, and is not harmed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_deferred_free(deferred: *mut Deferred) {
    guard(|| {
        // SAFETY: it came from `Box::into_raw`, by the caller's promise.
        drop((!deferred.is_null()).then(|| unsafe { Box::from_raw(deferred) }));
        Ok(())
    });
}
