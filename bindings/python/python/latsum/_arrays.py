"""From the arrays of a call to fields in their own memory.

No result depends on the order of the sites. So the lattice's axes are taken in the order in which
they lie in memory, and are merged into one direction, or into three around a sliced axis.
"""

import operator
from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._tensors import Tensor, current, tensor

# The place of a sliced axis among the three directions.
_SLICED = 1


class Operand(NamedTuple):
    """A field, as the native module takes it."""

    address: int
    bytes: int
    is_complex: bool
    is_double: bool
    extents: list[int]
    entries: int
    is_site_major: bool


class Fields:
    """Arrays of one shape on one device, in one dtype and one order of sites."""

    def __init__(self, arrays: Sequence[Any], site_axes: int) -> None:
        tensors = [tensor(array) for array in arrays]
        _check_alike(tensors)
        shape, site_axes = tensors[0].shape, operator.index(site_axes)
        if not 0 <= site_axes <= len(shape):
            raise ValueError(f"an array of shape {shape} cannot have {site_axes} site axes")
        lattice_axes = len(shape) - site_axes
        self.lattice_shape, self.site_shape = shape[:lattice_axes], shape[lattice_axes:]
        common = np.result_type(*{each.dtype for each in tensors})
        self.is_complex = common.kind == "c"
        self.size = prod(shape) * common.itemsize

        # Slowest first. Copies are in C's order, so the others must then be too.
        self._site = list(range(lattice_axes, len(shape)))
        self._lattice = in_order = list(range(lattice_axes))
        if (strides := tensors[0].strides) is not None:
            self._lattice = sorted(in_order, key=lambda axis: -strides[axis])
        if not all(map(self._fits, tensors)):
            self._lattice = in_order
            tensors = [each if self._fits(each) else self._copy(each) for each in tensors]
        self._tensors = [each if each.dtype == common else each.widened() for each in tensors]

    def _fits(self, array: Tensor) -> bool:
        orders = self._lattice + self._site, self._site + self._lattice
        is_dense = any(_runs_through(array, axes) for axes in orders)
        return is_dense and array.is_native and (array.dtype.kind == "c") == self.is_complex

    def _copy(self, array: Tensor) -> Tensor:
        """It keeps its precision, so that its library only moves the numbers."""
        dtype = np.promote_types(array.dtype, np.complex64) if self.is_complex else array.dtype
        copy = array.dense(dtype)
        if not self._fits(copy):
            raise TypeError(f"give this {type(array.array).__name__} as {dtype}, without gaps")
        return copy

    def reduce(
        self,
        name: str,
        exact: bool,
        *,
        axis: int | None = None,
        block: tuple[range, range] | None = None,
    ) -> bytes:
        """Runs a reduction: by slices along `axis`, or of a block's rows with its columns."""
        lengths = [self.lattice_shape[axis] for axis in self._lattice]
        extents, number, tensors = [prod(lengths)], 0, self._tensors
        if axis is not None:
            place, number = self._lattice.index(axis), _SLICED
            extents = [prod(lengths[place + 1 :]), lengths[place], prod(lengths[:place])]
        if block is not None:
            number, tensors = len(block[0]), [tensors[k] for side in block for k in side]
        operands = [
            Operand(
                address=each.address,
                bytes=self.size,
                is_complex=self.is_complex,
                is_double=each.dtype.char in "dD",
                extents=extents,
                entries=prod(self.site_shape),
                is_site_major=_runs_through(each, self._lattice + self._site),
            )
            for each in tensors
        ]
        first = self._tensors[0]
        with current(first.array):
            return _native.reduce(name, operands, first.gpu, number, bool(exact))


def _runs_through(array: Tensor, axes: list[int]) -> bool:
    """Whether the array has no gaps, and these axes from the slowest to the fastest."""
    if 0 in array.shape:
        return True
    long = [axis for axis in axes if array.shape[axis] > 1]
    if array.strides is None:
        return long == sorted(long)
    step = array.dtype.itemsize
    for axis in reversed(long):
        if array.strides[axis] != step:
            return False
        step *= array.shape[axis]
    return True


def _check_alike(tensors: list[Tensor]) -> None:
    first = tensors[0]
    for other in tensors[1:]:
        if other.shape != first.shape:
            raise ValueError(f"the shapes {first.shape} and {other.shape} differ")
        if other.gpu != first.gpu:
            one, two = ("the host" if t.gpu is None else f"GPU {t.gpu}" for t in (first, other))
            raise ValueError(f"one array is on {one}, and another on {two}")
