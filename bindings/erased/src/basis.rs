//! The operations on a basis.

use latsum::{Complex, FixedSite, Real, ShapeError, Site, basis};

use crate::array::{Borrower, by_entry};
use crate::operation::common_entry;
use crate::{Array, Entry, Failure};

/// Each is the function of that name in `latsum::basis`.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "latsum documents them")]
pub enum Basis<'a> {
    Axpy {
        y: &'a Array,
        a: Factors<'a>,
        x: &'a [Array],
    },
    /// The rows of `q` lie one after the other.
    Rotate {
        basis: &'a [Array],
        q: Factors<'a>,
    },
    Project {
        coarse: &'a Array,
        fine: &'a Array,
        basis: &'a [Array],
    },
    Promote {
        fine: &'a Array,
        coarse: &'a Array,
        basis: &'a [Array],
    },
    Orthonormalize {
        basis: &'a [Array],
        blocks: &'a [usize],
    },
}

/// Real numbers, or complex ones as `re` and `im`.
#[derive(Clone, Copy)]
pub struct Factors<'a> {
    /// Their reals.
    pub reals: &'a [f64],
    /// Whether they come in pairs.
    pub is_complex: bool,
}

/// Evaluates `$body` with the factors as a list of the type that they have. Real sites of `$E` get no complex code.
macro_rules! by_kind {
    ($E:ty, $factors:ident => $body:expr) => {
        if !$factors.is_complex {
            let $factors = $factors.reals;
            $body
        } else if const { <$E>::REALS == 2 } {
            let $factors: &Vec<_> = &$factors
                .reals
                .chunks_exact(2)
                .map(|parts| Complex::new(parts[0], parts[1]))
                .collect();
            $body
        } else {
            Err(ShapeError::complex_factor::<$E>().into())
        }
    };
}

impl Basis<'_> {
    /// Those of the single fine field, if there is one, and of the basis.
    pub(crate) fn entries(self) -> Result<(Option<Entry>, Option<Entry>), Failure> {
        Ok(match self {
            Self::Axpy { y: fine, x: basis, .. }
            | Self::Project { fine, basis, .. }
            | Self::Promote { fine, basis, .. } => (Some(fine.entry), common_entry(basis)?),
            Self::Rotate { basis, .. } | Self::Orthonormalize { basis, .. } => {
                (common_entry(basis)?, None)
            }
        })
    }

    /// # Safety
    /// As for `Operation::run`.
    pub(crate) unsafe fn run<E, F, B: Borrower>(self, backend: &B) -> Result<(), Failure>
    where
        E: FixedSite<Scalar: Real>,
        F: FixedSite<Scalar: Real>,
        Vec<E>: Site<Form = <Vec<F> as Site>::Form>,
    {
        // SAFETY: the caller's promise. What is written is first checked to overlap nothing else.
        unsafe {
            let read = |written: &Array, basis: &[Array]| {
                let apart = |array: &Array| {
                    written.check_apart_from(array).and_then(|()| array.view::<Vec<F>, B>(backend))
                };
                basis.iter().map(apart).collect::<Result<Vec<_>, _>>()
            };
            let written = |basis: &[Array]| {
                let apart = |(k, array): (usize, &Array)| {
                    basis[..k].iter().try_for_each(|earlier| array.check_apart_from(earlier))?;
                    array.view_mut::<Vec<E>, B>(backend)
                };
                basis.iter().enumerate().map(apart).collect::<Result<Vec<_>, _>>()
            };
            Ok(match self {
                Self::Axpy { y, a, x } => {
                    let (x, mut y) = (read(y, x)?, y.view_mut::<Vec<E>, B>(backend)?);
                    by_kind!(E, a => basis::axpy(&mut y, a, &x))
                }
                Self::Rotate { basis, q } => {
                    let mut basis = written(basis)?;
                    by_kind!(E, q => {
                        let rows: Vec<_> = q.chunks(basis.len().max(1)).collect();
                        basis::rotate(&mut basis, &rows)
                    })
                }
                Self::Project { coarse, fine, basis } => {
                    coarse.check_apart_from(fine)?;
                    let (basis, fine) = (read(coarse, basis)?, fine.view::<Vec<E>, B>(backend)?);
                    by_entry!(coarse.entry, C => basis::project(&mut coarse.view_mut::<Vec<C>, B>(backend)?, &fine, &basis))
                }
                Self::Promote { fine, coarse, basis } => {
                    fine.check_apart_from(coarse)?;
                    let (basis, mut fine) =
                        (read(fine, basis)?, fine.view_mut::<Vec<E>, B>(backend)?);
                    by_entry!(coarse.entry, C => basis::promote(&mut fine, &coarse.view::<Vec<C>, B>(backend)?, &basis))
                }
                Self::Orthonormalize { basis, blocks } => {
                    basis::orthonormalize(&mut written(basis)?, blocks)
                }
            }?)
        }
    }
}
