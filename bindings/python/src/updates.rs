//! The operations that set an array in place.

use latsum::internal::Flat;
use latsum::{Complex64, Seed};
use latsum_erased::{Factor, Operation};
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyFloat, PyTuple};
use smallvec::SmallVec;

use crate::call::{Call, Fields, Whole};
use crate::logbook::Logged;
use crate::package::ask;
use crate::results::Kind;

fn factor(given: Bound<'_, PyAny>) -> PyResult<Factor<'static>> {
    let is_plain = given.is_instance_of::<PyFloat>() || given.is_instance_of::<PyComplex>();
    let number = if is_plain { given } else { ask(given.py(), "factor", (&given,))? };
    Ok(match number.cast::<PyComplex>() {
        Ok(z) => {
            Factor { is_complex: true, value: Complex64::new(z.real(), z.imag()), deferred: None }
        }
        Err(_) => Factor { value: number.extract::<f64>()?.into(), ..Factor::ONE },
    })
}

/// The arrays that are set come first. It gives a norm, if the update has one.
#[pyfunction]
pub(crate) fn update<'py>(
    name: &str,
    arrays: &Bound<'py, PyTuple>,
    factors: &Bound<'py, PyTuple>,
    site_axes: isize,
    exact: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let names: &[_] = match name {
        "assign" | "assign_axpby_norm2" => &["", "x", "y"],
        "cg_update" => &["x", "r", "p", "q"],
        _ => &["y", "x"],
    };
    let logged = Logged::begin(name, exact).read(names, arrays, site_axes)?;
    let factors: SmallVec<[Factor<'_>; 2]> = factors.iter().map(factor).collect::<PyResult<_>>()?;
    let mut call = Call::of(arrays, if name == "cg_update" { 2 } else { 1 })?;
    let fields = Fields::all(&mut call, site_axes)?;
    fields.check_can_take(&call, factors.iter().any(|factor| factor.is_complex))?;
    match name {
        "cg_update" => call.check_one_dtype(1..4, "r, p and q")?,
        "assign_axpby_norm2" => call.check_one_dtype([0, 2], "z and y")?,
        _ => {}
    }
    let arrays = fields.in_any_order(&mut call)?;
    let (a, b) = (factors.first().copied(), factors.get(1).copied().unwrap_or(Factor::ONE));
    let (operation, has_norm) = match (name, &arrays[..], a) {
        ("assign", [y, x], _) => (Operation::Assign { y, x }, false),
        ("scale", [y], Some(a)) => (Operation::Scale { y, a }, false),
        ("axpby", [y, x], Some(a)) => (Operation::Axpby { y, a, x, b }, false),
        ("axpby_norm2", [y, x], Some(a)) => (Operation::AxpbyNorm2 { z: y, a, x, b, y }, true),
        ("assign_axpby_norm2", [z, x, y], Some(a)) => {
            (Operation::AxpbyNorm2 { z, a, x, b, y }, true)
        }
        ("axpy_vnorm2", [y, x], Some(a)) => (Operation::AxpyVnorm2 { y, a, x }, true),
        ("cg_update", [x, r, p, q], Some(alpha)) => {
            (Operation::CgUpdate { alpha, x, p, r, q }, true)
        }
        _ => unreachable!("the package makes no call {name} of {} arrays", arrays.len()),
    };
    let sums = call.run(operation, Flat::new(exact))?;
    call.note_writes()?;
    let kind = Kind { is_complex: false, is_exact: exact, is_product: false };
    logged.end(if has_norm {
        kind.all(call.py, &[], &sums)?
    } else {
        call.py.None().into_bound(call.py)
    })
}

/// `seed` is followed by its stream and its draw.
#[pyfunction]
pub(crate) fn randomise(
    array: Bound<'_, PyAny>,
    is_gaussian: bool,
    seed: [u64; 3],
    whole: Option<Whole>,
    site_axes: isize,
) -> PyResult<()> {
    let mut call = Call::of([array], 1)?;
    let (_, y) = &Fields::all(&mut call, site_axes)?.in_box(&mut call, whole)?;
    let seed = Seed::new(seed[0]).with_stream(seed[1]).with_draw(seed[2]);
    call.run(Operation::Randomise { y, seed, is_gaussian }, Flat::default()).map(drop)
}
