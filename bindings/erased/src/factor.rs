//! The numbers that updates multiply by.

use latsum::Complex64;
use latsum::internal::AnyFactor;

use crate::array::Borrower;
use crate::{Failure, Started};

/// A number that the host has, or one among the rounded sums of an earlier operation.
#[derive(Clone, Copy)]
pub struct Factor<'a> {
    /// Whether it has an imaginary part.
    pub is_complex: bool,
    /// Its value, unless it is `deferred`.
    pub value: Complex64,
    /// With the place of its real part.
    pub deferred: Option<(&'a Started, usize)>,
}

impl<'a> Factor<'a> {
    /// The `b` that makes an `axpy` of an `axpby`, with the same bits.
    pub const ONE: Self = Self { is_complex: false, value: Complex64::ONE, deferred: None };

    pub(crate) fn on<B: Borrower>(self) -> Result<AnyFactor<'a, B>, Failure> {
        let Self { is_complex, value, deferred } = self;
        let own = |(started, first): (&'a Started, usize)| {
            let foreign = || Failure::Argument("a deferred factor is from another back end".into());
            let (own, last) =
                (B::own(started).ok_or_else(foreign)?, first.saturating_add(is_complex.into()));
            if last < own.sums() {
                return Ok((own, first));
            }
            Err(Failure::Argument(format!(
                "a factor needs sum {last} of a deferred result that has {}",
                own.sums()
            )))
        };
        Ok(AnyFactor { is_complex, value, deferred: deferred.map(own).transpose()? })
    }
}
