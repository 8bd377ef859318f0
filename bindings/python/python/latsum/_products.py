"""Inner products of many arrays with many. The results are NumPy arrays."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._exact import ExactSum
from ._libraries import Array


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
    return _matrix(list(left), list(right), site_axes, exact)


def gram_matrix(fields: Iterable[Array], *, site_axes: int = 0, exact: bool = False) -> Any:
    """`block_inner_product(fields, fields)`, for less work.

    >>> gram_matrix([[1.0, 0.0], [1.0, 1.0]]).tolist()
    [[1.0, 1.0], [1.0, 2.0]]
    """
    return _matrix(list(fields), None, site_axes, exact)


def _matrix(rows: list[Array], columns: list[Array] | None, site_axes: int, exact: bool) -> Any:
    if rows or columns:
        return _native.block_products(rows, columns, None, site_axes, bool(exact))
    return ExactSum(np.zeros((0, 0))) if exact else np.zeros((0, 0))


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

    That is an all-to-all meson field, of the shape `(momenta, length, rows, columns)`. Momenta are as
    in `slice_momentum_sums`.

    >>> slice_block_inner_product([[[1.0, 1.0]]], [[[3.0, 1.0]]], 0, [[0], [1]]).ravel()
    array([4.+0.j, 2.+0.j])
    """
    rows, columns, slices = list(left), list(right), (axis, [list(n) for n in momenta])
    if not rows or not columns:
        raise ValueError(
            f"there are {len(rows)} arrays on the left, and {len(columns)} on the right"
        )
    return _native.block_products(rows, columns, slices, site_axes, bool(exact))
