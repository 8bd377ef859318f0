"""Results for each slice along an axis of the lattice, as correlators need them. They are NumPy arrays."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, overload

from numpy.typing import NDArray

from . import _native
from ._exact import ExactSum
from ._libraries import Array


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
    return _native.by_slice("sum", (a,), axis, None, site_axes, bool(exact))


def slice_norm2(a: Array, axis: int, *, site_axes: int = 0, exact: bool = False) -> Any:
    """`norm2` for each index along an axis of the lattice.

    >>> slice_norm2([[1.0, 2.0], [3.0, 4.0]], 0)
    array([ 5., 25.])
    """
    return _native.by_slice("norm2", (a,), axis, None, site_axes, bool(exact))


def slice_inner_product(
    a: Array, b: Array, axis: int, *, site_axes: int = 0, exact: bool = False
) -> Any:
    """`inner_product` for each index along an axis of the lattice."""
    return _native.by_slice("inner_product", (a, b), axis, None, site_axes, bool(exact))


def slice_momentum_sums(
    a: Array,
    axis: int,
    momenta: Iterable[Sequence[int]],
    *,
    site_axes: int = 0,
    exact: bool = False,
) -> Any:
    """The sum of `exp(-i p.x) * a` over each slice, in the shape `(momenta, length, *site_shape)`.

    A momentum is an integer n for each other axis of the lattice, and stands for p = 2 pi n / L.

    >>> slice_momentum_sums([[3.0, 1.0]], 0, [[0], [1]]).ravel()
    array([4.+0.j, 2.+0.j])
    """
    return _native.by_slice("sum", (a,), axis, [list(n) for n in momenta], site_axes, bool(exact))
