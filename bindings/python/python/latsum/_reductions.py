"""The reductions."""

import operator
from collections.abc import Iterable
from itertools import product
from math import isqrt
from typing import Any, Literal, Protocol, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import Fields
from ._exact import ExactSum, numbers, restored


class _SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


Array: TypeAlias = ArrayLike | _SupportsDLPack

# Python hears Ctrl-C only between native calls. So a block product is cut into squares that take a
# fraction of a second, each a whole number of the library's passes.
_BYTES_PER_CALL = 1 << 29
_FIELDS_PER_PASS = 8
_MOST_PASSES_PER_SIDE = 32


@overload
def sum(a: Array, *, site_axes: int = 0, exact: Literal[False] = False) -> Any: ...
@overload
def sum(a: Array, *, site_axes: int = 0, exact: Literal[True]) -> ExactSum: ...
@overload
def sum(a: Array, *, site_axes: int = 0, exact: bool) -> Any: ...
def sum(a: Array, *, site_axes: int = 0, exact: bool = False) -> Any:
    """The sum over sites of each component, exact and rounded once.

    It is a float or a complex if `site_axes` is 0, and else an array in the shape of a site. It is
    in double precision, whatever the array's. With `exact`, it is not rounded.

    >>> sum([[1.0, 10.0], [2.0, 20.0]], site_axes=1)
    array([ 3., 30.])
    """
    fields = Fields([a], site_axes)
    return _result(fields.reduce("sum", exact), fields.site_shape, fields.is_complex, exact)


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
    fields, axis = Fields([a], site_axes), operator.index(axis)
    lattice = fields.lattice_shape
    if not -len(lattice) <= axis < len(lattice):
        raise ValueError(f"there is no axis {axis} on a lattice of shape {lattice}")
    sums = fields.reduce("slice_sum", exact, axis=axis % len(lattice))
    return _result(sums, (lattice[axis], *fields.site_shape), fields.is_complex, exact)


@overload
def norm2(a: Array, *, site_axes: int = 0, exact: Literal[False] = False) -> float: ...
@overload
def norm2(a: Array, *, site_axes: int = 0, exact: Literal[True]) -> ExactSum: ...
@overload
def norm2(a: Array, *, site_axes: int = 0, exact: bool) -> Any: ...
def norm2(a: Array, *, site_axes: int = 0, exact: bool = False) -> Any:
    """The squared norm.

    A site's own norm is computed in double precision in a fixed order, and the sum over sites is
    exact. So the bits depend on `site_axes`, and on nothing but that and the numbers.

    >>> norm2([3.0 + 4.0j])
    25.0
    """
    return _result(Fields([a], site_axes).reduce("norm2", exact), (), False, exact)


@overload
def inner_product(
    a: Array, b: Array, *, site_axes: int = 0, exact: Literal[False] = False
) -> Any: ...
@overload
def inner_product(a: Array, b: Array, *, site_axes: int = 0, exact: Literal[True]) -> ExactSum: ...
@overload
def inner_product(a: Array, b: Array, *, site_axes: int = 0, exact: bool) -> Any: ...
def inner_product(a: Array, b: Array, *, site_axes: int = 0, exact: bool = False) -> Any:
    """The sum of `conj(a) * b`, computed as `norm2` is. It is a float if both are real.

    The arrays need one shape and one device. Different dtypes are promoted, in a copy.

    >>> inner_product([1.0j], [2.0])
    -2j
    """
    return _product("inner_product", Fields([a, b], site_axes), exact)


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
    return _product("vdot", Fields([a, b], 0), exact)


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

    Each side is a list of arrays, or an array whose first axis counts them. It reads an array once
    for every eight on the other side.

    >>> block_inner_product([[1.0, 2.0]], [[1.0, 0.0], [1.0, 1.0]])
    array([[1., 3.]])
    """
    rows, columns = list(left), list(right)
    shape = len(rows), len(columns)
    if not rows and not columns:
        return _result(b"", shape, False, exact)
    fields, sums = Fields(rows + columns, site_axes), None
    passes = isqrt(_BYTES_PER_CALL // max(fields.size, 1)) // _FIELDS_PER_PASS
    side = _FIELDS_PER_PASS * min(max(passes, 1), _MOST_PASSES_PER_SIDE)
    left_numbers, right_numbers = range(len(rows)), range(len(rows), len(rows + columns))
    for top, first in product(range(0, len(rows), side), range(0, len(columns), side)):
        block = left_numbers[top : top + side], right_numbers[first : first + side]
        found = fields.reduce("block_inner_product", exact, block=block)
        square = _parts(fields, found, (len(block[0]), len(block[1])))
        if sums is None:
            sums = np.empty(shape + square.shape[2:], np.uint8)
        sums[top : top + side, first : first + side] = square
    return _result(b"" if sums is None else sums.tobytes(), shape, fields.is_complex, exact)


def _product(name: str, fields: Fields, exact: bool) -> Any:
    sums = _parts(fields, fields.reduce(name, exact), ())
    return _result(sums.tobytes(), (), fields.is_complex, exact)


def _parts(fields: Fields, products: bytes, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """The bytes of each product's parts. That of real fields comes with an imaginary zero."""
    return np.frombuffer(products, np.uint8).reshape(*shape, 2, -1)[..., : 1 + fields.is_complex, :]


def _result(sums: bytes, shape: tuple[int, ...], is_complex: bool, exact: bool) -> Any:
    return restored(shape, is_complex, sums) if exact else numbers(sums, shape, is_complex)
