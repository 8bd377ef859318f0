"""The reductions."""

import operator
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from math import isqrt, prod
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, Fields
from ._bins import Axes, Cells, by_axes, by_blocks, by_index
from ._exact import ExactSum, numbers, restored

# Python hears Ctrl-C only between native calls. So a block product is cut into squares that take a
# fraction of a second: this is the bytes of one array times the products, on the host and on a GPU.
_BYTES_PER_CALL = 1 << 32, 1 << 38
_LEAST_SIDE, _MOST_SIDE = 8, 256


@overload
def sum(
    a: Array,
    axis: Axes = None,
    *,
    blocks: Sequence[int] | None = None,
    site_axes: int = 0,
    exact: Literal[True],
) -> ExactSum: ...
@overload
def sum(
    a: Array,
    axis: Axes = None,
    *,
    blocks: Sequence[int] | None = None,
    site_axes: int = 0,
    exact: bool = False,
) -> Any: ...
def sum(
    a: Array,
    axis: Axes = None,
    *,
    blocks: Sequence[int] | None = None,
    site_axes: int = 0,
    exact: bool = False,
) -> Any:
    """The sum over sites of each component, exact and rounded once.

    It is a float or a complex if `site_axes` is 0, and else an array in the shape of a site. It is
    in double precision, whatever the array's. With `exact`, it is not rounded.

    `axis` names the axes of the lattice to sum over, as in NumPy, and the others are kept. A negative
    one counts from the lattice's last. Or else `blocks` has a size for each axis of the lattice, and
    each block of that shape gets a sum.

    >>> sum([[1.0, 10.0], [2.0, 20.0]], site_axes=1)
    array([ 3., 30.])
    >>> sum([[1e16, 1.0, -1e16], [1.0, 2.0, 3.0]], axis=1)
    array([1., 6.])
    >>> sum([1.0, 2.0, 3.0, 4.0], blocks=[2])
    array([3., 7.])
    """
    fields = Fields([a], site_axes, in_order=blocks is not None)
    cells = _cells("sum", fields, axis, blocks, exact)
    return _result(cells.tobytes(), cells.shape[:-1] + fields.site_shape, fields.is_complex, exact)


@overload
def indexed_sum(
    a: Array, index: Array, bins: int, *, site_axes: int = 0, exact: Literal[False] = False
) -> NDArray[Any]: ...
@overload
def indexed_sum(
    a: Array, index: Array, bins: int, *, site_axes: int = 0, exact: Literal[True]
) -> ExactSum: ...
@overload
def indexed_sum(a: Array, index: Array, bins: int, *, site_axes: int = 0, exact: bool) -> Any: ...
def indexed_sum(
    a: Array, index: Array, bins: int, *, site_axes: int = 0, exact: bool = False
) -> Any:
    """`sum` of the sites that have each index, in the shape `(bins, *site_shape)`.

    The index has an integer for each site. One outside `range(bins)` is a `ValueError` that names
    its place.

    >>> indexed_sum([1e16, 1.0, 5.0, -1e16], [2, 2, 0, 2], 3)
    array([5., 0., 1.])
    """
    fields, bins = Fields([a], site_axes, in_order=True), operator.index(bins)
    sums = by_index(fields, index, bins, exact)
    return _result(sums, (bins, *fields.site_shape), fields.is_complex, exact)


@overload
def slice_sum(
    a: Array, axis: int, *, site_axes: int = 0, exact: Literal[False] = False
) -> NDArray[Any]: ...
@overload
def slice_sum(a: Array, axis: int, *, site_axes: int = 0, exact: Literal[True]) -> ExactSum: ...
@overload
def slice_sum(a: Array, axis: int, *, site_axes: int = 0, exact: bool) -> Any: ...
def slice_sum(a: Array, axis: int, *, site_axes: int = 0, exact: bool = False) -> Any:
    """`sum` for each index along an axis of the lattice, in the shape `(length, *site_shape)`.

    A negative axis counts from the lattice's last.

    >>> slice_sum([[1.0, 10.0], [2.0, 20.0]], 0)
    array([11., 22.])
    """
    fields = Fields([a], site_axes)
    place = fields.memory_order.index(fields.axis(axis))
    lengths = [fields.lattice_shape[each] for each in fields.memory_order]
    extents = [prod(lengths[place + 1 :]), lengths[place], prod(lengths[:place])]
    sums = fields.run("sum", fields.operands(extents), [1], exact=exact)
    return _result(sums, (lengths[place], *fields.site_shape), fields.is_complex, exact)


@overload
def norm2(
    a: Array,
    axis: None = None,
    *,
    blocks: None = None,
    site_axes: int = 0,
    exact: Literal[False] = False,
) -> float: ...
@overload
def norm2(
    a: Array,
    axis: Axes = None,
    *,
    blocks: Sequence[int] | None = None,
    site_axes: int = 0,
    exact: Literal[True],
) -> ExactSum: ...
@overload
def norm2(
    a: Array,
    axis: Axes = None,
    *,
    blocks: Sequence[int] | None = None,
    site_axes: int = 0,
    exact: bool = False,
) -> Any: ...
def norm2(
    a: Array,
    axis: Axes = None,
    *,
    blocks: Sequence[int] | None = None,
    site_axes: int = 0,
    exact: bool = False,
) -> Any:
    """The squared norm.

    A site's own norm is computed in double precision in a fixed order, and the sum over sites is
    exact. So the bits depend on `site_axes`, and on nothing but that and the numbers. `axis` and
    `blocks` are as in `sum`.

    >>> norm2([3.0 + 4.0j])
    25.0
    """
    fields = Fields([a], site_axes, in_order=blocks is not None)
    cells = _cells("norm2", fields, axis, blocks, exact)
    return _result(cells.tobytes(), cells.shape[:-1], False, exact)


@overload
def inner_product(
    a: Array,
    b: Array,
    axis: Axes = None,
    *,
    blocks: Sequence[int] | None = None,
    site_axes: int = 0,
    exact: Literal[True],
) -> ExactSum: ...
@overload
def inner_product(
    a: Array,
    b: Array,
    axis: Axes = None,
    *,
    blocks: Sequence[int] | None = None,
    site_axes: int = 0,
    exact: bool = False,
) -> Any: ...
def inner_product(
    a: Array,
    b: Array,
    axis: Axes = None,
    *,
    blocks: Sequence[int] | None = None,
    site_axes: int = 0,
    exact: bool = False,
) -> Any:
    """The sum of `conj(a) * b`, computed as `norm2` is. It is a float if both are real.

    The arrays need one shape and one device. Different dtypes are promoted, in a copy. `axis` and
    `blocks` are as in `sum`.

    >>> inner_product([1.0j], [2.0])
    -2j
    """
    fields = Fields([a, b], site_axes, in_order=blocks is not None)
    return _products(fields, _cells("inner_product", fields, axis, blocks, exact), exact)


@overload
def vdot(a: Array, b: Array, *, exact: Literal[False] = False) -> Any: ...
@overload
def vdot(a: Array, b: Array, *, exact: Literal[True]) -> ExactSum: ...
@overload
def vdot(a: Array, b: Array, *, exact: bool) -> Any: ...
def vdot(a: Array, b: Array, *, exact: bool = False) -> Any:
    """The true sum of `conj(a) * b` over all entries, rounded once. It is a float if both are real.

    No product is rounded, so the bits depend on the numbers alone. The arrays are taken as by
    `inner_product`.

    >>> vdot([1 + 2**-30, 1 + 2**-29], [1 + 2**-30, -1.0]) == 2**-60
    True
    """
    fields = Fields([a, b], 0)
    return _products(fields, _cells("vdot", fields, None, None, exact), exact)


@overload
def vnorm2(a: Array, *, exact: Literal[False] = False) -> float: ...
@overload
def vnorm2(a: Array, *, exact: Literal[True]) -> ExactSum: ...
@overload
def vnorm2(a: Array, *, exact: bool) -> Any: ...
def vnorm2(a: Array, *, exact: bool = False) -> Any:
    """`vdot(a, a).real`, for half the work.

    >>> vnorm2([3.0 + 4.0j])
    25.0
    """
    return _result(Fields([a], 0).reduce("vnorm2", exact), (), False, exact)


@overload
def block_inner_product(
    left: Iterable[Array],
    right: Iterable[Array],
    *,
    site_axes: int = 0,
    exact: Literal[False] = False,
) -> NDArray[Any]: ...
@overload
def block_inner_product(
    left: Iterable[Array], right: Iterable[Array], *, site_axes: int = 0, exact: Literal[True]
) -> ExactSum: ...
@overload
def block_inner_product(
    left: Iterable[Array], right: Iterable[Array], *, site_axes: int = 0, exact: bool
) -> Any: ...
def block_inner_product(
    left: Iterable[Array], right: Iterable[Array], *, site_axes: int = 0, exact: bool = False
) -> Any:
    """The matrix of `inner_product(left[i], right[j])`, with the bits of those calls.

    Each side is a list of arrays, or an array whose first axis counts them.

    >>> block_inner_product([[1.0, 2.0]], [[1.0, 0.0], [1.0, 1.0]])
    array([[1., 3.]])
    """
    rows, columns = list(left), list(right)
    shape = len(rows), len(columns)
    if not rows and not columns:
        return _result(b"", shape, False, exact)
    fields = Fields(rows + columns, site_axes)

    def square(chosen: list[int], height: int) -> Cells:
        sums = fields.run(
            "block_inner_product", fields.operands(fields.line, chosen), [height], exact=exact
        )
        return np.frombuffer(sums, np.uint8).reshape(height, len(chosen) - height, -1)

    return _products(fields, _in_squares(fields, shape, 1, square), exact)


def slice_block_inner_product(
    left: Iterable[Array],
    right: Iterable[Array],
    axis: int,
    momenta: Iterable[Sequence[int]],
    *,
    site_axes: int = 0,
    exact: bool = False,
) -> Any:
    """The sum of `exp(-i p.x) * inner_product(left[i], right[j])` over each slice along an axis.

    That is an all-to-all meson field, of the shape `(momenta, length, rows, columns)`. A momentum is an
    integer n for each other axis of the lattice, and stands for p = 2 pi n / L.

    >>> slice_block_inner_product([[[1.0, 1.0]]], [[[3.0, 1.0]]], 0, [[0], [1]]).ravel()
    array([4.+0.j, 2.+0.j])
    """
    rows, columns = list(left), list(right)
    if not rows or not columns:
        raise ValueError(
            f"there are {len(rows)} arrays on the left, and {len(columns)} on the right"
        )
    fields = Fields(rows + columns, site_axes, in_order=True)
    axis, extents, listed = fields.axis(axis), fields.extents, list(momenta)
    others, components = fields.lattice_shape[:axis] + fields.lattice_shape[axis + 1 :], []
    for momentum in listed:
        if len(momentum) != len(others):
            raise ValueError(f"a momentum needs {len(others)} components, but is {momentum}")
        reduced = [
            operator.index(n) % max(extent, 1) for n, extent in zip(momentum, others, strict=True)
        ]
        components += reduced[::-1]
    slices, rest = fields.lattice_shape[axis], [len(extents) - 1 - axis, len(listed), *components]

    def square(chosen: list[int], height: int) -> Cells:
        sums = fields.run(
            "block_inner_product", fields.operands(extents, chosen), [height, *rest], exact=exact
        )
        shape = slices, len(listed), height, len(chosen) - height
        return (
            np.frombuffer(sums, np.uint8)
            .reshape(*shape, len(sums) // max(prod(shape), 1))
            .swapaxes(0, 1)
        )

    cells = _in_squares(fields, (len(rows), len(columns)), len(listed), square)
    return _result(cells.tobytes(), cells.shape[:-1], True, exact)


def _in_squares(
    fields: Fields, shape: tuple[int, int], momenta: int, square: Callable[[list[int], int], Cells]
) -> Cells:
    """Puts a block product together. `square` gets the numbers of some arrays, and how many are rows."""
    products = _BYTES_PER_CALL[fields.is_on_gpu] // max(fields.size * momenta, 1)
    side = min(max(isqrt(products) // _LEAST_SIDE * _LEAST_SIDE, _LEAST_SIDE), _MOST_SIDE)
    rows, columns, cells = range(shape[0]), range(shape[0], shape[0] + shape[1]), None
    for top, first in product(range(0, shape[0], side), range(0, shape[1], side)):
        own = rows[top : top + side]
        found = square([*own, *columns[first : first + side]], len(own))
        if cells is None:
            cells = np.empty(found.shape[:-3] + shape + found.shape[-1:], np.uint8)
        cells[..., top : top + side, first : first + side, :] = found
    return np.empty((*shape, 0), np.uint8) if cells is None else cells


def _cells(
    name: str, fields: Fields, axis: Axes, blocks: Sequence[int] | None, exact: bool
) -> Cells:
    if axis is not None and blocks is not None:
        raise ValueError(f"give the axes {axis} or the blocks {blocks}, but not both")
    if blocks is not None:
        return by_blocks(name, fields, blocks, exact)
    if axis is not None:
        return by_axes(name, fields, axis, exact)
    return np.frombuffer(fields.reduce(name, exact), np.uint8)


def _products(fields: Fields, cells: Cells, exact: bool) -> Any:
    """That of real fields comes with an imaginary zero."""
    parts = cells if fields.is_complex else cells[..., : cells.shape[-1] // 2]
    return _result(parts.tobytes(), cells.shape[:-1], fields.is_complex, exact)


def _result(sums: bytes, shape: tuple[int, ...], is_complex: bool, exact: bool) -> Any:
    return restored(shape, is_complex, sums) if exact else numbers(sums, shape, is_complex)
