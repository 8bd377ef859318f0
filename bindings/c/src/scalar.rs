//! The factors of updates, and arithmetic on them.

use std::ffi::c_char;
use std::ptr::null;

use latsum::Complex64;
use latsum::internal::{Flat, Operator};
use latsum_erased::{Factor, Failure};

use crate::{Backend, Deferred, Output, Status, device, guard, started};

/// A real or complex number that the host has, or that is deferred. One of the next four functions makes it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Scalar {
    /// The real part of one that the host has.
    pub re: f64,
    /// Its imaginary part.
    pub im: f64,
    /// What holds a deferred one.
    pub deferred: *const Deferred,
    /// Which of those sums is the real part. Any imaginary part is the next.
    pub sum: usize,
    /// 0 or 1. A complex factor is an error for real fields.
    pub is_complex: u32,
    /// 0 or 1.
    pub is_deferred: u32,
}

/// A real number.
#[unsafe(no_mangle)]
pub extern "C" fn latsum_real(re: f64) -> Scalar {
    Scalar { re, im: 0.0, deferred: null(), sum: 0, is_complex: 0, is_deferred: 0 }
}

/// A complex number.
#[unsafe(no_mangle)]
pub extern "C" fn latsum_complex(re: f64, im: f64) -> Scalar {
    Scalar { im, is_complex: 1, ..latsum_real(re) }
}

/// One of the sums that `deferred` holds when a call takes the scalar. The first is 0.
#[unsafe(no_mangle)]
pub extern "C" fn latsum_deferred_real(deferred: *const Deferred, sum: usize) -> Scalar {
    Scalar { deferred, sum, is_deferred: 1, ..latsum_real(0.0) }
}

/// The complex number that such a sum and the next make.
#[unsafe(no_mangle)]
pub extern "C" fn latsum_deferred_complex(deferred: *const Deferred, sum: usize) -> Scalar {
    Scalar { is_complex: 1, ..latsum_deferred_real(deferred, sum) }
}

impl Scalar {
    /// One that is complex only if its imaginary part is not zero.
    pub(crate) fn of_parts(re: f64, im: f64) -> Self {
        if im == 0.0 { latsum_real(re) } else { latsum_complex(re, im) }
    }

    /// # Safety
    /// As for [`started`].
    pub(crate) unsafe fn factor<'a>(self, name: &str) -> Result<Factor<'a>, Failure> {
        // SAFETY: the caller's promise.
        let sums =
            (self.is_deferred != 0).then(|| unsafe { started(name, self.deferred) }).transpose()?;
        let (is_complex, value) = (self.is_complex != 0, Complex64::new(self.re, self.im));
        Ok(Factor { is_complex, value, deferred: sums.map(|sums| (sums, self.sum)) })
    }
}

fn operator(symbol: c_char) -> Result<Operator, Failure> {
    match symbol.to_ne_bytes()[0] {
        b'+' => Ok(Operator::Add),
        b'-' => Ok(Operator::Subtract),
        b'*' => Ok(Operator::Multiply),
        b'/' => Ok(Operator::Divide),
        other => Err(Failure::Argument(format!(
            "op is '{}', but must be one of + - * /",
            other.escape_ascii()
        ))),
    }
}

/// `a op b` for an `op` of '+', '-', '*' or '/', on the back end. It gives one sum, or two if either number
/// is complex; both are then taken as complex. A zero result is +0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_compute(
    backend: *const Backend,
    a: Scalar,
    op: c_char,
    b: Scalar,
    output: Output,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let work = (a.factor("a")?, operator(op)?, b.factor("b")?);
        output.checked()?.fill(|is_exact| device(backend)?.compute(work, Flat::new(is_exact)))
    })
}
