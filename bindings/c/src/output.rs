//! Where the sums of a call go.

use std::ptr::{null, null_mut};

use latsum::ExactSum;
use latsum::internal::Flat;
use latsum_erased::{Array, Failure, Operation, Started};

use crate::pointers::{Room, input};
use crate::{Backend, Deferred, Field, Words, array, device};

/// Where the real sums of a call go. One of the next four functions makes it, and sets one pointer.
#[repr(C)]
pub struct Output {
    /// Room for `count` sums, each rounded once.
    pub sums: *mut f64,
    /// Room for the words of `count` unrounded sums, which ranks can add.
    pub words: *mut i64,
    /// It keeps the rounded sums in the back end's memory, and the call does not wait for them.
    pub deferred: *mut Deferred,
    /// It has a site for each bin of a partition or an index, in the back end's memory.
    pub field: *const Field,
    /// How many sums there is room for. It must be how many the call gives.
    pub count: usize,
}

const NOWHERE: Output =
    Output { sums: null_mut(), words: null_mut(), deferred: null_mut(), field: null(), count: 0 };

/// To `count` doubles.
#[unsafe(no_mangle)]
pub extern "C" fn latsum_to_doubles(sums: *mut f64, count: usize) -> Output {
    Output { sums, count, ..NOWHERE }
}

/// To `count * LATSUM_EXACT_WORDS` words.
#[unsafe(no_mangle)]
pub extern "C" fn latsum_to_words(words: *mut i64, count: usize) -> Output {
    Output { words, count, ..NOWHERE }
}

/// To a deferred result, in place of what that held. It may be a factor of the same call.
#[unsafe(no_mangle)]
pub extern "C" fn latsum_to_deferred(deferred: *mut Deferred) -> Output {
    Output { deferred, ..NOWHERE }
}

/// To a field of any order, for a call that has bins. A float is the double, rounded again.
#[unsafe(no_mangle)]
pub extern "C" fn latsum_to_field(field: *const Field) -> Output {
    Output { field, ..NOWHERE }
}

/// An output whose pointer has been checked.
pub(crate) enum Destination {
    Doubles(Room<f64>),
    Words(Room<Words>),
    Deferred(*mut Deferred),
}

impl Output {
    /// The field, if that is its one pointer.
    ///
    /// # Safety
    /// As for `checked`.
    pub(crate) unsafe fn field(&self) -> Result<Option<Array>, Failure> {
        let is_alone = self.sums.is_null() && self.words.is_null() && self.deferred.is_null();
        // SAFETY: the caller's promise.
        (is_alone && !self.field.is_null())
            .then(|| unsafe { array("the output", self.field) })
            .transpose()
    }

    /// # Safety
    /// Its pointers must be valid or null.
    pub(crate) unsafe fn checked(self) -> Result<Destination, Failure> {
        let Self { sums, words, deferred, field, count } = self;
        // SAFETY: the caller's promise.
        unsafe {
            match [sums.is_null(), words.is_null(), deferred.is_null()] {
                _ if !field.is_null() => Err(Failure::Argument(format!(
                    "the output is the field at {field:p}, which needs a call that has bins, and no other pointer"
                ))),
                [_, true, true] => Destination::doubles("the output", sums, count),
                [true, false, true] => Destination::words(words, count),
                [true, true, false] => {
                    input("deferred", deferred, 1).map(|_| Destination::Deferred(deferred))
                }
                _ => Err(Failure::Argument(format!(
                    "an output needs one pointer, but has {sums:p}, {words:p} and {deferred:p}"
                ))),
            }
        }
    }
}

impl Destination {
    /// # Safety
    /// As for [`Room::new`].
    pub(crate) unsafe fn doubles(
        name: &'static str,
        sums: *mut f64,
        count: usize,
    ) -> Result<Self, Failure> {
        // SAFETY: the caller's promise.
        unsafe { Room::new(name, sums, count) }.map(Self::Doubles)
    }

    /// # Safety
    /// Likewise.
    pub(crate) unsafe fn words(words: *mut i64, count: usize) -> Result<Self, Failure> {
        // SAFETY: the caller's promise.
        unsafe { Room::new("words", words.cast(), count) }.map(Self::Words)
    }

    /// An update must know before it writes that its sum will fit.
    pub(crate) fn for_one_sum(self) -> Result<Self, Failure> {
        match &self {
            Self::Doubles(room) => room.check_fits(1),
            Self::Words(room) => room.check_fits(1),
            Self::Deferred(_) => Ok(()),
        }
        .map(|()| self)
    }

    /// `start` is told whether the sums are wanted exact.
    pub(crate) fn fill(
        self,
        start: impl FnOnce(bool) -> Result<Started, Failure>,
    ) -> Result<(), Failure> {
        let started = start(matches!(self, Self::Words(_)))?;
        match self {
            Self::Doubles(room) => room.fill(started.wait()?.rounded()),
            Self::Words(room) => {
                room.fill_from(started.wait()?.exact().iter().map(ExactSum::to_words))
            }
            Self::Deferred(deferred) => {
                // SAFETY: `checked` was promised a valid one, and any factor in it has been passed on.
                unsafe { (*deferred).0 = Some(started) };
                Ok(())
            }
        }
    }
}

/// # Safety
/// The pointer must be valid or null, and the operation's arrays must be memory of that back end.
pub(crate) unsafe fn reduce(
    backend: *const Backend,
    operation: Operation<'_>,
    to: Destination,
) -> Result<(), Failure> {
    // SAFETY: the caller's promise.
    to.fill(|is_exact| unsafe { device(backend)?.start(operation, Flat::new(is_exact)) })
}
