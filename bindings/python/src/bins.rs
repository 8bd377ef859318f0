//! The reductions that have results along axes, in blocks, or in bins that an index names. Those go to
//! an array of the caller's library.

use latsum::internal::Flat;
use latsum::{Error, Geometry, Partition, Shape};
use latsum_erased::{Array, Binned, Failure, Operation};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::{Order, PerAxis, Role, Tensor, Use, product, site_major, tuple, unravel};
use crate::call::{Call, Fields};
use crate::logbook::Logged;
use crate::package::ask;
use crate::reductions::outcome;
use crate::results::Kind;

/// The results of a call.
struct Bins<'a> {
    kind: Kind,
    /// As the caller sees the bins, and then the results of one.
    shape: PerAxis<usize>,
    site: &'a [usize],
    /// As latsum sees them.
    extents: PerAxis<usize>,
    /// Whether a GPU need not be waited for.
    is_queued: bool,
}

impl Bins<'_> {
    /// `explain` puts a failure in the caller's terms.
    fn fill<'py>(
        mut self,
        call: &mut Call<'py>,
        reduction: Binned<'_>,
        explain: impl Fn(&mut Failure),
    ) -> PyResult<Bound<'py, PyAny>> {
        self.shape.extend_from_slice(self.site);
        let (py, &Self { kind, ref shape, is_queued, .. }) = (call.py, &self);
        let run = |call: &Call<'_>, to| {
            let flat =
                Flat { is_exact: kind.is_exact, is_queued: is_queued && Option::is_some(&to) };
            call.try_run(Operation::Binned(reduction, to), flat).map_err(|mut failure| {
                explain(&mut failure);
                call.raised(failure)
            })
        };
        // A library that keeps its stream to itself cannot have its arrays written either.
        let first = &call.tensors[0];
        if kind.is_exact
            || (first.gpu.is_some() && first.stream.is_none())
            || (shape.is_empty() && first.is_of_numpy())
        {
            return kind.all(py, shape, &run(call, None)?);
        }
        let array = ask(py, "empty", (&first.array, PyTuple::new(py, shape)?, kind.dtype()))?;
        let tensor = Tensor::of(&array, Use::Written)?;
        let geometry =
            Geometry::new(if self.extents.is_empty() { &[1] } else { &self.extents[..] });
        let to = site_major(
            (tensor.address, tensor.len() * tensor.item_bytes),
            (tensor.entry, product(self.site)),
            Shape::from(geometry.map_err(|error| call.raised(error))?),
        );
        call.add(tensor)?;
        run(call, Some(&to)).map(|_| array)
    }
}

fn reduction<'a>(name: &str, arrays: &'a [Array], partition: &'a Partition) -> Binned<'a> {
    match (name, arrays) {
        ("sum", [x]) => Binned::SumBy(x, partition),
        ("norm2", [x]) => Binned::Norm2By(x, partition),
        ("inner_product", [x, y]) => Binned::InnerProductBy(x, y, partition),
        _ => unreachable!("the package makes no call {name} of {} arrays", arrays.len()),
    }
}

/// Sums over these axes of the lattice, or else over all.
#[pyfunction]
pub(crate) fn by_axes<'py>(
    name: &str,
    arrays: &Bound<'py, PyTuple>,
    axes: Option<Vec<isize>>,
    keepdims: bool,
    site_axes: isize,
    exact: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let logged = Logged::of(name, arrays, site_axes, exact)?;
    let mut call = Call::of(arrays, 0)?;
    let fields = Fields::all(&mut call, site_axes)?;
    let mut roles = fields.roles(if axes.is_some() { Role::Kept } else { Role::Free });
    for &axis in axes.iter().flatten() {
        if std::mem::replace(&mut roles[fields.axis(axis)?], Role::Free) == Role::Free {
            let axes = axes.unwrap_or_default();
            return Err(PyValueError::new_err(format!("the axes {axes:?} name one twice")));
        }
    }
    let (directions, arrays) = fields.laid_out(&mut call, Order::Any, &roles)?;
    let mut kept: PerAxis<_> =
        (0..directions.all.len()).filter(|&d| directions.all[d].role == Role::Kept).collect();
    kept.sort_by_key(|&d| !directions.all[d].axis);
    let len = |(&role, &len)| if role == Role::Kept { Some(len) } else { keepdims.then_some(1) };
    let (kind, site) = outcome(name, &fields, exact);
    let shape = roles.iter().zip(fields.lattice()).filter_map(len).collect();
    let extents = kept.iter().map(|&d| directions.all[d].extent).collect();
    let bins = Bins { kind, shape, site, extents, is_queued: true };
    logged.end(bins.fill(&mut call, reduction(name, &arrays, &Partition::axes(kept)), |_| {})?)
}

#[pyfunction]
pub(crate) fn by_blocks<'py>(
    name: &str,
    arrays: &Bound<'py, PyTuple>,
    blocks: Vec<isize>,
    site_axes: isize,
    exact: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let logged = Logged::of(name, arrays, site_axes, exact)?;
    let mut call = Call::of(arrays, 0)?;
    let fields = Fields::all(&mut call, site_axes)?;
    let (sizes, arrays) = (fields.blocks(&blocks)?, fields.axis_by_axis(&mut call)?);
    let (kind, site) = outcome(name, &fields, exact);
    let shape: PerAxis<_> =
        fields.lattice().iter().zip(sizes.iter().rev()).map(|(len, size)| len / size).collect();
    let extents = shape.iter().rev().copied().collect();
    let bins = Bins { kind, shape, site, extents, is_queued: true };
    logged.end(bins.fill(&mut call, reduction(name, &arrays, &Partition::blocks(sizes)), |_| {})?)
}

/// To `check` the index is to wait for a GPU.
#[pyfunction]
pub(crate) fn by_index<'py>(
    array: Bound<'py, PyAny>,
    index: &Bound<'py, PyAny>,
    bins: isize,
    site_axes: isize,
    check: bool,
    exact: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let logged = Logged::begin("indexed_sum", exact).read(&["a"], [&array], site_axes)?;
    let mut call = Call::of([array], 0)?;
    let fields = Fields::all(&mut call, site_axes)?;
    call.add(Tensor::of(index, Use::Index)?)?;
    if call.tensors[1].shape[..] != *fields.lattice() {
        let (index, lattice) = (tuple(&call.tensors[1].shape), tuple(fields.lattice()));
        return Err(PyValueError::new_err(format!(
            "the index has the shape {index}, and the lattice {lattice}"
        )));
    }
    let bins = usize::try_from(bins)
        .map_err(|_| PyValueError::new_err(format!("there cannot be {bins} bins")))?;
    let directions = fields.directions(&mut call, 0..2, Order::OfC, &fields.roles(Role::Free))?;
    let array = |number: usize| {
        let array = directions
            .geometry()
            .and_then(|sites| directions.array(&call.tensors[number], sites.into()));
        array.map_err(|failure| call.raised(failure))
    };
    let (x, index, (kind, site)) = (&array(0)?, &array(1)?, outcome("sum", &fields, exact));
    let explain = |failure: &mut Failure| {
        if let Failure::Latsum(Error::Bin { place, .. }) = failure {
            let position = directions.position(place.iter().map(|&x| x as usize));
            *place = unravel(position, fields.lattice()).into_iter().map(|k| k as i64).collect();
        }
    };
    let (shape, extents) = (PerAxis::from_elem(bins, 1), PerAxis::from_elem(bins, 1));
    let results = Bins { kind, shape, site, extents, is_queued: !check };
    logged.end(results.fill(&mut call, Binned::IndexedSum { x, index, bins }, explain)?)
}
