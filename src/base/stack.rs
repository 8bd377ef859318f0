//! Stacks for code that holds large site objects, which Rust keeps by value.
//!
//! A 256 × 256 complex matrix of AVX-512 vectors takes 8 MiB, and a thread's whole stack has 2.

use super::host_memory;
use crate::error::{Error, Result};

/// The most reals in an object that a site function or a loop takes or returns.
const MOST_OBJECT_REALS: usize = 1 << 20;

/// A real on the widest lanes.
const VECTOR_BYTES: usize = 64;

/// How many copies of its largest object a body gets room for. Only those that it makes cost memory.
const COPIES: usize = 64;

/// Any thread is taken to have this much left.
const SMALL: usize = 128 << 10;

/// How much stack some work needs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stack(usize);

impl Stack {
    /// For a body on lanes, whose largest object has this many reals.
    pub(crate) fn for_body(reals: usize) -> Result<Self> {
        if reals > MOST_OBJECT_REALS {
            return Err(Error::ObjectSize { reals, most: MOST_OBJECT_REALS });
        }
        Ok(Self(reals * VECTOR_BYTES * COPIES))
    }

    /// For plain code that handles an `S`.
    pub(crate) const fn for_object<S>() -> Self {
        Self(size_of::<S>().saturating_mul(COPIES))
    }

    /// Whether any thread has enough.
    #[inline]
    pub(crate) const fn is_small(self) -> bool {
        self.0 <= SMALL
    }

    /// Runs `work` on this thread: on a new stack, if too little is left of its own.
    #[inline]
    pub(crate) fn run<R>(self, work: impl FnOnce() -> R) -> Result<R> {
        let (mut work, mut result) = (Some(work), None);
        self.enter(&mut || result = work.take().map(|work| work()))?;
        Ok(result.expect("the work has run"))
    }

    /// Work that is inlined into its caller would take its frame before the stack is changed.
    #[inline(never)]
    fn enter(self, work: &mut dyn FnMut()) -> Result<()> {
        let work = std::hint::black_box(work);
        if self.is_small() || stacker::remaining_stack().is_some_and(|left| left >= self.0) {
            work();
        } else {
            host_memory::check_address_space(self.0)?;
            stacker::grow(self.0, work);
        }
        Ok(())
    }
}
