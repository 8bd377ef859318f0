//! Working memory that a thread keeps from call to call, so that a warm call allocates nothing.

use std::cell::Cell;
use std::thread::{self, LocalKey};

pub(crate) type Spare<T> = LocalKey<Cell<T>>;

/// A value that becomes its thread's spare when it is dropped.
#[derive(Default, derive_more::Deref, derive_more::DerefMut)]
pub(crate) struct Reused<T: Default + 'static> {
    #[deref]
    #[deref_mut]
    value: T,
    home: Option<&'static Spare<T>>,
}

impl<T: Default> Reused<T> {
    /// The value as its last user left it, or else the default.
    #[inline]
    pub(crate) fn take(spare: &'static Spare<T>) -> Self {
        // A thread that is ending may have lost its spare already.
        Self { value: spare.try_with(Cell::take).unwrap_or_default(), home: Some(spare) }
    }

    pub(crate) fn into_inner(mut self) -> T {
        self.home = None;
        std::mem::take(&mut self.value)
    }
}

/// One that is not kept.
impl<T: Default> From<T> for Reused<T> {
    fn from(value: T) -> Self {
        Self { value, home: None }
    }
}

impl<T: Default> Drop for Reused<T> {
    fn drop(&mut self) {
        // A panic may have left the value half changed.
        if let Some(home) = self.home.filter(|_| !thread::panicking()) {
            _ = home.try_with(|spare| spare.set(std::mem::take(&mut self.value)));
        }
    }
}
