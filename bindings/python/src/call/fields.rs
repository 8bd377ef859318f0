//! Arrays of one shape, as the fields of a call.

use std::ops::Range;

use latsum::{Geometry, Shape};
use latsum_erased::{Array, Entry};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use super::Call;
use crate::arrays::{Directions, Order, PerAxis, Role, Use, tuple};

/// For an array that is only a box: the whole length of each axis of the lattice, and the box's first index.
pub(crate) type Whole = Vec<[usize; 2]>;

pub(crate) struct Fields {
    /// Their numbers among the call's arrays.
    pub(crate) numbers: Range<usize>,
    shape: PerAxis<usize>,
    lattice_axes: usize,
    pub(crate) is_complex: bool,
}

impl Fields {
    /// All the arrays of a call.
    pub(crate) fn all(call: &mut Call<'_>, site_axes: isize) -> PyResult<Self> {
        Self::new(call, 0..call.tensors.len(), site_axes)
    }

    /// Real arrays are copied if another is complex.
    pub(crate) fn new(
        call: &mut Call<'_>,
        numbers: Range<usize>,
        site_axes: isize,
    ) -> PyResult<Self> {
        let tensors = &call.tensors[numbers.clone()];
        let shape = tensors[0].shape.clone();
        if let Some(other) = tensors.iter().find(|other| other.shape != shape) {
            let (one, other) = (tuple(&shape), tuple(&other.shape));
            return Err(PyValueError::new_err(format!("the shapes {one} and {other} differ")));
        }
        let lattice_axes =
            usize::try_from(site_axes).ok().and_then(|axes| shape.len().checked_sub(axes));
        let lattice_axes = lattice_axes.ok_or_else(|| {
            let shape = tuple(&shape);
            PyValueError::new_err(format!(
                "an array of shape {shape} cannot have {site_axes} site axes"
            ))
        })?;
        let is_complex = tensors.iter().any(|tensor| tensor.entry.is_complex());
        for number in numbers.clone().filter(|_| is_complex) {
            match &call.tensors[number] {
                own if own.entry.is_complex() => {}
                own if own.usage == Use::Written => {
                    let problem =
                        format!("complex numbers cannot be stored in an array of {}", own.dtype());
                    return Err(PyTypeError::new_err(problem));
                }
                own => call.copy(number, Entry::new(true, own.entry.is_double()), &[])?,
            }
        }
        Ok(Self { numbers, shape, lattice_axes, is_complex })
    }

    pub(crate) fn lattice(&self) -> &[usize] {
        &self.shape[..self.lattice_axes]
    }

    pub(crate) fn site(&self) -> &[usize] {
        &self.shape[self.lattice_axes..]
    }

    /// An axis of the lattice. A negative one counts from its last.
    pub(crate) fn axis(&self, given: isize) -> PyResult<usize> {
        let axis = given.saturating_add(if given < 0 { self.lattice_axes as isize } else { 0 });
        usize::try_from(axis).ok().filter(|&axis| axis < self.lattice_axes).ok_or_else(|| {
            let lattice = tuple(self.lattice());
            PyValueError::new_err(format!(
                "there is no axis {given} on a lattice of shape {lattice}"
            ))
        })
    }

    /// Refuses complex factors or coefficients for real arrays.
    pub(crate) fn check_can_take(&self, call: &Call<'_>, is_complex: bool) -> PyResult<()> {
        if !is_complex || self.is_complex {
            return Ok(());
        }
        let dtype = call.tensors[self.numbers.start].dtype();
        Err(PyTypeError::new_err(format!("an array of {dtype} cannot take a complex factor")))
    }

    /// The same role for each axis of the lattice.
    pub(crate) fn roles(&self, role: Role) -> PerAxis<Role> {
        PerAxis::from_elem(role, self.lattice_axes)
    }

    /// Checks that blocks of these sizes tile the lattice, and gives them for its directions.
    pub(crate) fn blocks(&self, sizes: &[isize]) -> PyResult<Vec<usize>> {
        let divides =
            |(&len, &size): (&usize, &isize)| size > 0 && len.is_multiple_of(size as usize);
        if sizes.len() == self.lattice_axes && self.lattice().iter().zip(sizes).all(divides) {
            return Ok(sizes
                .iter()
                .rev()
                .map(|&size| size as usize)
                .chain(sizes.is_empty().then_some(1))
                .collect());
        }
        let divisors =
            |&len: &usize| (1..=len.min(1024)).filter(|&k| len.is_multiple_of(k)).collect();
        let (lattice, able): (_, Vec<Vec<_>>) =
            (tuple(self.lattice()), self.lattice().iter().map(divisors).collect());
        Err(PyValueError::new_err(format!(
            "blocks of {sizes:?} do not divide {lattice}; these sizes do: {able:?}"
        )))
    }

    /// Gives momenta for the directions of a lattice in C's order.
    pub(crate) fn momenta(&self, mut momenta: Vec<Vec<i64>>) -> PyResult<Vec<Vec<i64>>> {
        let others = self.lattice_axes - 1;
        if let Some(wrong) = momenta.iter().find(|momentum| momentum.len() != others) {
            return Err(PyValueError::new_err(format!(
                "a momentum needs {others} components, but is {wrong:?}"
            )));
        }
        momenta.iter_mut().for_each(|momentum| momentum.reverse());
        Ok(momenta)
    }

    /// The fields, for work that does not ask which site is which.
    pub(crate) fn in_any_order(&self, call: &mut Call<'_>) -> PyResult<Vec<Array>> {
        self.laid_out(call, Order::Any, &self.roles(Role::Free)).map(|(_, arrays)| arrays)
    }

    /// The same with a direction for each axis, and the last one first.
    pub(crate) fn axis_by_axis(&self, call: &mut Call<'_>) -> PyResult<Vec<Array>> {
        self.laid_out(call, Order::OfC, &self.roles(Role::Alone)).map(|(_, arrays)| arrays)
    }

    /// The first field, with each site at its place in C's order.
    pub(crate) fn in_box(
        &self,
        call: &mut Call<'_>,
        whole: Option<Whole>,
    ) -> PyResult<(Directions, Array)> {
        let roles = self.roles(if whole.is_some() { Role::Alone } else { Role::Free });
        let directions = self.directions(call, self.numbers.clone(), Order::OfC, &roles)?;
        let shape = match whole {
            Some(whole) => {
                let range = |(&[_, first], len): (&[usize; 2], &usize)| first..first + len;
                let ranges: Vec<_> = whole.iter().zip(self.lattice()).rev().map(range).collect();
                let extents: Vec<_> = whole.iter().rev().map(|axis| axis[0]).collect();
                let lattice = Geometry::new(extents).map_err(Into::into);
                lattice.map(|lattice| Shape::from(lattice).with_box(ranges))
            }
            None => directions.geometry().map(Shape::from),
        };
        let shape = shape.map_err(|error| call.raised(error))?;
        let array = directions.array(&call.tensors[self.numbers.start], shape);
        Ok((directions, array.map_err(|failure| call.raised(failure))?))
    }

    pub(crate) fn laid_out(
        &self,
        call: &mut Call<'_>,
        order: Order,
        roles: &[Role],
    ) -> PyResult<(Directions, Vec<Array>)> {
        let directions = self.directions(call, self.numbers.clone(), order, roles)?;
        let shape = Shape::from(directions.geometry().map_err(|failure| call.raised(failure))?);
        let mut arrays = Vec::with_capacity(self.numbers.len());
        for tensor in &call.tensors[self.numbers.clone()] {
            arrays.push(
                directions.array(tensor, shape.clone()).map_err(|failure| call.raised(failure))?,
            );
        }
        Ok((directions, arrays))
    }

    /// For some arrays on this lattice. They are copied if they would need too many directions.
    pub(crate) fn directions(
        &self,
        call: &mut Call<'_>,
        numbers: Range<usize>,
        order: Order,
        roles: &[Role],
    ) -> PyResult<Directions> {
        let merged = |call: &Call<'_>, axes: &[usize]| {
            Directions::merging(
                call.tensors[numbers.clone()].iter().map(|own| &own.memory),
                axes,
                roles,
            )
        };
        let mut axes: PerAxis<_> = (0..self.lattice_axes).rev().collect();
        if order == Order::Any {
            // An axis that is broadcast goes last.
            let strides = &call.tensors[numbers.start].strides;
            axes.sort_by_key(|&axis| strides[axis].unsigned_abs().wrapping_sub(1));
        }
        let mut directions = merged(call, &axes);
        if !directions.fit() && roles.iter().filter(|&&role| role == Role::Alone).count() <= 1 {
            if call.tensors[numbers.start].usage != Use::Written {
                axes.sort_by_key(|&axis| (roles[axis] as u8, !axis));
            }
            for number in numbers.clone() {
                if call.tensors[number].usage != Use::Written {
                    call.copy(number, call.tensors[number].entry, &axes)?;
                }
            }
            directions = merged(call, &axes);
        }
        if directions.fit() {
            return Ok(directions);
        }
        Err(PyValueError::new_err(format!(
            "this call needs {} directions for a lattice of shape {}, and the limit is {}",
            directions.all.len(),
            tuple(self.lattice()),
            Geometry::MAX_DIMENSIONS
        )))
    }
}
