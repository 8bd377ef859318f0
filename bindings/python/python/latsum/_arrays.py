"""From the arrays of a call to fields in their own memory.

No result depends on the order of the sites. So the lattice's axes are taken in the order in which
they lie in memory, and are merged into as few directions as a call needs.
"""

import operator
from collections.abc import Iterable, Sequence
from math import prod
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._tensors import Tensor, check_writable, current, tensor

MOST_DIRECTIONS = 6


class _SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


Array: TypeAlias = ArrayLike | _SupportsDLPack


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
    """Arrays of one shape on one device, in one dtype and one order of sites.

    The first few may be `written`, and are then never copied. With `in_order`, the order is C's.
    """

    def __init__(
        self, arrays: Sequence[Any], site_axes: int, *, written: int = 0, in_order: bool = False
    ) -> None:
        for array in arrays[:written]:
            check_writable(array)
        self._tensors = tensors = [tensor(array) for array in arrays]
        shape, site_axes = tensors[0].shape, operator.index(site_axes)
        for other in tensors[1:]:
            if other.shape != shape:
                raise ValueError(f"the shapes {shape} and {other.shape} differ")
            self.check_device(other)
        if not 0 <= site_axes <= len(shape):
            raise ValueError(f"an array of shape {shape} cannot have {site_axes} site axes")
        lattice_axes = len(shape) - site_axes
        self.lattice_shape, self.site_shape = shape[:lattice_axes], shape[lattice_axes:]
        common = np.result_type(*{each.dtype for each in tensors})
        self.is_complex, self.is_on_gpu = common.kind == "c", tensors[0].gpu is not None
        self.size = prod(shape) * common.itemsize

        # Slowest first. Copies are in C's order, so the others must then be too.
        self._site = list(range(lattice_axes, len(shape)))
        self.memory_order = c_order = list(range(lattice_axes))
        if (strides := tensors[0].strides) is not None and not in_order:
            self.memory_order = sorted(c_order, key=lambda axis: -strides[axis])
        if not all(map(self._fits, tensors)):
            self.memory_order = c_order
        for each in tensors[:written]:
            if each.dtype != common or not self._fits(each):
                raise TypeError(
                    f"an array that is set in place must be of {common}, in C's order and without "
                    f"gaps, but this one is of {each.dtype} with the strides {each.strides}"
                )
        tensors = [each if self._fits(each) else self._copy(each) for each in tensors]
        self._tensors = [each if each.dtype == common else each.widened() for each in tensors]

    def _fits(self, array: Tensor) -> bool:
        orders = self.memory_order + self._site, self._site + self.memory_order
        is_dense = any(array.runs_through(axes) for axes in orders)
        return is_dense and array.is_native and (array.dtype.kind == "c") == self.is_complex

    def _copy(self, array: Tensor) -> Tensor:
        """It keeps its precision, so that its library only moves the numbers."""
        return array.dense(
            np.promote_types(array.dtype, np.complex64) if self.is_complex else array.dtype
        )

    @property
    def line(self) -> list[int]:
        """The extents of the lattice as one direction."""
        return [prod(self.lattice_shape)]

    @property
    def extents(self) -> list[int]:
        """Those with a direction for each axis, fastest first."""
        return [self.lattice_shape[axis] for axis in reversed(self.memory_order)] or [1]

    def axis(self, given: int) -> int:
        """An axis of the lattice. A negative one counts from its last."""
        axis, lattice = operator.index(given), self.lattice_shape
        if not -len(lattice) <= axis < len(lattice):
            raise ValueError(f"there is no axis {axis} on a lattice of shape {lattice}")
        return axis % len(lattice)

    def check_blocks(self, sizes: list[int]) -> list[int]:
        """Gives them back if they tile the lattice."""
        lattice = self.lattice_shape
        pairs = zip(lattice, sizes, strict=False)
        if len(sizes) != len(lattice) or any(size < 1 or n % size for n, size in pairs):
            able = [[k for k in range(1, min(n, 1024) + 1) if n % k == 0] for n in lattice]
            raise ValueError(f"blocks of {sizes} do not divide {lattice}; these sizes do: {able}")
        return sizes or [1]

    def check_device(self, other: Tensor) -> None:
        first = self._tensors[0]
        if other.gpu != first.gpu:
            one, two = ("the host" if t.gpu is None else f"GPU {t.gpu}" for t in (first, other))
            raise ValueError(f"one array is on {one}, and another on {two}")

    def check_device_of(self, other: "Fields") -> None:
        self.check_device(other._tensors[0])

    def operands(self, extents: list[int], chosen: Iterable[int] | None = None) -> list[Operand]:
        """The arrays, or those with these numbers, on a lattice of these extents."""
        return [
            Operand(
                address=each.address,
                bytes=self.size,
                is_complex=self.is_complex,
                is_double=each.dtype.char in "dD",
                extents=extents,
                entries=prod(self.site_shape),
                is_site_major=each.runs_through(self.memory_order + self._site),
            )
            for each in (self._tensors if chosen is None else (self._tensors[k] for k in chosen))
        ]

    def run(
        self,
        name: str,
        operands: list[Operand],
        numbers: Sequence[int],
        *,
        factors: bytes = b"",
        exact: bool = False,
    ) -> bytes:
        """Runs an operation of the native module, on the arrays' device."""
        first = self._tensors[0]
        with current(first.array):
            return _native.reduce(name, operands, first.gpu, numbers, factors, bool(exact))

    def reduce(self, name: str, exact: bool) -> bytes:
        """The same for a reduction over the whole lattice."""
        return self.run(name, self.operands(self.line), (), exact=exact)
