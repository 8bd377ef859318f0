//! Operations on arrays whose type and back end are known only at run time, for the C and Python
//! bindings. It turns each array into a view, and calls latsum on that.

mod array;
mod basis;
mod binned;
mod factor;
mod operation;
mod overlap;

use latsum::internal::{self, Flat, Operator, Sums};
use latsum::{Backend, Complex, Cpu, Cuda, Difference, Extremum, Fingerprint, Lattice, logbook};

use self::array::by_entry;
pub use self::array::{Array, Borrower, Entry};
pub use self::basis::{Basis, Factors};
pub use self::binned::Binned;
pub use self::factor::Factor;
pub use self::operation::Operation;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// An argument that latsum's types would have ruled out.
    #[error("{0}")]
    Argument(String),
    /// latsum's own error.
    #[error(transparent)]
    Latsum(#[from] latsum::Error),
}

impl From<latsum::ShapeError> for Failure {
    fn from(error: latsum::ShapeError) -> Self {
        Self::Latsum(error.into())
    }
}

/// Either back end.
#[derive(Clone)]
pub enum Device {
    /// For host memory.
    Cpu(Cpu),
    /// For device and managed memory.
    Cuda(Cuda),
}

/// The sums of an operation, which may still be on their way.
#[expect(missing_docs, reason = "they are those of `Device`")]
pub enum Started {
    Cpu(internal::Started<Cpu>),
    Cuda(internal::Started<Cuda>),
}

/// Evaluates `$body` with what either variant holds.
macro_rules! either {
    ($Type:ident: $value:expr, |$inner:ident| $body:expr) => {
        match $value {
            $Type::Cpu($inner) => $body,
            $Type::Cuda($inner) => $body,
        }
    };
}

impl Started {
    /// Waits for them.
    pub fn wait(self) -> Result<Sums, Failure> {
        Ok(either!(Started: self, |sums| sums.wait())?)
    }

    /// The same, and they can still be factors.
    pub fn wait_for_copy(&self) -> Result<Sums, Failure> {
        Ok(either!(Started: self, |sums| sums.wait_for_copy())?)
    }
}

/// What [`Device::extremum`] looks for.
#[derive(Clone, Copy, PartialEq)]
#[expect(missing_docs, reason = "latsum documents them")]
pub enum Sought {
    Minimum,
    Maximum,
    MaxSiteNorm2,
}

impl Device {
    /// Starts an operation, whose sums are wanted as `flat` says.
    ///
    /// # Safety
    /// Each array must be memory of this device. Until the work is done, nothing else may write it, nor
    /// read it if the operation writes it, except in the order of a GPU's stream.
    pub unsafe fn start(&self, operation: Operation<'_>, flat: Flat) -> Result<Started, Failure> {
        use Entry::{Complex32, Complex64, F32, F64};
        let entries = operation.entries()?;
        let start = || {
            // SAFETY: the caller's promise.
            either!(Device: self, |backend| unsafe {
                match entries {
                    [F32, F32] => operation.run::<f32, f32, _>(backend, flat),
                    [F32, F64] => operation.run::<f32, f64, _>(backend, flat),
                    [F64, F32] => operation.run::<f64, f32, _>(backend, flat),
                    [F64, F64] => operation.run::<f64, f64, _>(backend, flat),
                    [Complex32, Complex32] => operation.run::<Complex<f32>, Complex<f32>, _>(backend, flat),
                    [Complex32, Complex64] => operation.run::<Complex<f32>, Complex<f64>, _>(backend, flat),
                    [Complex64, Complex32] => operation.run::<Complex<f64>, Complex<f32>, _>(backend, flat),
                    [Complex64, Complex64] => operation.run::<Complex<f64>, Complex<f64>, _>(backend, flat),
                    [one, other] => Err(Failure::Argument(format!("one call cannot mix {one} and {other} fields"))),
                }
                .map(Borrower::erased)
            })
        };
        // A program that has its own MPI adds up unrounded sums, which are logged when it rounds them.
        if flat.is_exact { logbook::without_results(start) } else { start() }
    }

    /// Waits for all the work that is queued.
    pub fn synchronize(&self) -> Result<(), Failure> {
        Ok(either!(Device: self, |backend| backend.synchronize())?)
    }

    /// Arithmetic on two factors.
    pub fn compute(
        &self,
        (a, operator, b): (Factor<'_>, Operator, Factor<'_>),
        flat: Flat,
    ) -> Result<Started, Failure> {
        either!(Device: self, |backend| {
            Ok(Borrower::erased(flat.compute(backend, (&a.on()?, operator, &b.on()?))?))
        })
    }

    /// # Safety
    /// As for [`start`](Self::start).
    pub unsafe fn fingerprint(&self, x: &Array) -> Result<Fingerprint, Failure> {
        // SAFETY: the caller's promise.
        either!(Device: self, |backend| unsafe {
            Ok(by_entry!(x.entry, E => x.view::<Vec<E>, _>(backend)?.fingerprint())?)
        })
    }

    /// `y` is in the memory of the `other` device.
    ///
    /// # Safety
    /// As for [`start`](Self::start).
    pub unsafe fn difference(
        &self,
        x: &Array,
        other: &Self,
        y: &Array,
    ) -> Result<Option<Difference>, Failure> {
        // SAFETY: the caller's promise.
        either!(Device: self, |backend| either!(Device: other, |other| unsafe {
            by_entry!(x.entry, E => {
                let x = x.view::<Vec<E>, _>(backend)?;
                Ok(by_entry!(y.entry, F => x.difference(&y.view::<Vec<F>, _>(other)?))?)
            })
        }))
    }

    /// `None` for a lattice without sites.
    ///
    /// # Safety
    /// As for [`start`](Self::start).
    pub unsafe fn extremum(&self, sought: Sought, x: &Array) -> Result<Option<Extremum>, Failure> {
        // SAFETY: the caller's promise.
        either!(Device: self, |backend| unsafe {
            Ok(match (sought, x.entry) {
                (Sought::MaxSiteNorm2, entry) => by_entry!(entry, E => x.view::<Vec<E>, _>(backend)?.max_site_norm2()),
                (_, entry) if x.entries != 1 || !matches!(entry, Entry::F32 | Entry::F64) => {
                    return Err(Failure::Argument(format!(
                        "{} needs one real on each site, but has {} of type {entry}",
                        x.name, x.entries
                    )));
                }
                (Sought::Minimum, Entry::F32) => x.view::<f32, _>(backend)?.minimum(),
                (Sought::Minimum, _) => x.view::<f64, _>(backend)?.minimum(),
                (Sought::Maximum, Entry::F32) => x.view::<f32, _>(backend)?.maximum(),
                (Sought::Maximum, _) => x.view::<f64, _>(backend)?.maximum(),
            }?)
        })
    }
}
