"""Sums, norms and inner products: over the lattice, along its axes, in blocks and in bins."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, TypeAlias, overload

from . import _gradients, _native
from ._exact import ExactSum
from ._libraries import Array, handed_over
from ._lists import integers

Axes: TypeAlias = int | Sequence[int] | None
Blocks: TypeAlias = Sequence[int] | None


@overload
def sum(
    a: Array,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    blocks: Blocks = None,
    site_axes: int = 0,
    exact: Literal[True],
) -> ExactSum: ...
@overload
def sum(
    a: Array,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    blocks: Blocks = None,
    site_axes: int = 0,
    exact: bool = False,
) -> Any: ...
def sum(
    a: Array,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    blocks: Blocks = None,
    site_axes: int = 0,
    exact: bool = False,
) -> Any:
    """The sum over sites of each component, exact and rounded once.

    It is a float or a complex if `site_axes` is 0, and else an array in the shape of a site. It is
    in double precision, whatever the array's. With `exact`, it is not rounded.

    `axis` and `keepdims` are as in NumPy, for the axes of the lattice. A negative one counts from the
    lattice's last. Or else `blocks` has a size for each axis of the lattice, and each block of that
    shape gets a sum. With any of the three, the result is an array of the same library and device.

    >>> sum([[1.0, 10.0], [2.0, 20.0]], site_axes=1)
    array([ 3., 30.])
    >>> sum([[1e16, 1.0, -1e16], [1.0, 2.0, 3.0]], axis=1)
    array([1., 6.])
    >>> sum([1, 2, 3, 4], blocks=[2])
    array([3., 7.])
    """
    if axis is None and blocks is None and not keepdims:
        return _native.whole("sum", (a,), site_axes, bool(exact))
    return _in_bins("sum", (a,), axis, keepdims, blocks, site_axes, exact)


@overload
def norm2(
    a: Array,
    axis: None = None,
    *,
    keepdims: Literal[False] = False,
    blocks: None = None,
    site_axes: int = 0,
    exact: Literal[False] = False,
) -> float: ...
@overload
def norm2(
    a: Array,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    blocks: Blocks = None,
    site_axes: int = 0,
    exact: Literal[True],
) -> ExactSum: ...
@overload
def norm2(
    a: Array,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    blocks: Blocks = None,
    site_axes: int = 0,
    exact: bool = False,
) -> Any: ...
def norm2(
    a: Array,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    blocks: Blocks = None,
    site_axes: int = 0,
    exact: bool = False,
) -> Any:
    """The squared norm.

    A site's own norm is computed in double precision in a fixed order, and the sum over sites is
    exact. So the bits depend on `site_axes`, and on nothing but that and the numbers. The rest is as
    in `sum`.

    >>> norm2([3.0 + 4.0j])
    25.0
    """
    if axis is None and blocks is None and not keepdims:
        return _native.whole("norm2", (a,), site_axes, bool(exact))
    return _in_bins("norm2", (a,), axis, keepdims, blocks, site_axes, exact)


@overload
def inner_product(
    a: Array,
    b: Array,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    blocks: Blocks = None,
    site_axes: int = 0,
    exact: Literal[True],
) -> ExactSum: ...
@overload
def inner_product(
    a: Array,
    b: Array,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    blocks: Blocks = None,
    site_axes: int = 0,
    exact: bool = False,
) -> Any: ...
def inner_product(
    a: Array,
    b: Array,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    blocks: Blocks = None,
    site_axes: int = 0,
    exact: bool = False,
) -> Any:
    """The sum of `conj(a) * b`, computed as `norm2` is. It is real if both are.

    The arrays need one shape and one device.

    >>> inner_product([1.0j], [2.0])
    -2j
    """
    if axis is None and blocks is None and not keepdims:
        return _native.whole("inner_product", (a, b), site_axes, bool(exact))
    return _in_bins("inner_product", (a, b), axis, keepdims, blocks, site_axes, exact)


def inner_product_norm2(a: Array, b: Array, *, site_axes: int = 0, exact: bool = False) -> Any:
    """`inner_product(a, b)` and `norm2(a)`, in one pass.

    >>> inner_product_norm2([2.0], [3.0])
    (6.0, 4.0)
    """
    return _native.whole("inner_product_norm2", (a, b), site_axes, bool(exact))


@overload
def vdot(a: Array, b: Array, *, exact: Literal[True]) -> ExactSum: ...
@overload
def vdot(a: Array, b: Array, *, exact: bool = False) -> Any: ...
def vdot(a: Array, b: Array, *, exact: bool = False) -> Any:
    """The true sum of `conj(a) * b` over all entries, rounded once. It is a float if both are real.

    No product is rounded, so the bits depend on the numbers alone.

    >>> vdot([1 + 2**-30, 1 + 2**-29], [1 + 2**-30, -1.0]) == 2**-60
    True
    """
    return _native.whole("vdot", (a, b), 0, bool(exact))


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
    return _native.whole("vnorm2", (a,), 0, bool(exact))


def indexed_sum(
    a: Array,
    index: Array,
    bins: int,
    *,
    site_axes: int = 0,
    check: bool = True,
    exact: bool = False,
) -> Any:
    """`sum` of the sites that have each index, as an array of the same library and device.

    Its shape is `(bins, *site_shape)`. The index has an integer for each site. One outside
    `range(bins)` is a `ValueError` that names its place. To learn of that, the call has to wait for a
    GPU. With `check=False` it does not, and there such an index makes every result NaN.

    >>> indexed_sum([1e16, 1.0, 5.0, -1e16], [2, 2, 0, 2], 3)
    array([5., 0., 1.])
    """
    reduce = partial(_native.by_index, a, index, bins, site_axes, bool(check), bool(exact))
    if exact or not _gradients.are_wanted([a]):
        return handed_over(a, reduce())
    return _gradients.tracked("sum", [a], reduce, _gradients.by_index(index))


def _in_bins(
    name: str,
    arrays: tuple[Any, ...],
    axis: Axes,
    keepdims: bool,
    blocks: Blocks,
    site_axes: int,
    exact: bool,
) -> Any:
    axes, sizes = None if axis is None else integers(axis), None if blocks is None else list(blocks)
    if sizes is None:
        reduce = partial(
            _native.by_axes, name, arrays, axes, bool(keepdims), site_axes, bool(exact)
        )
    elif axis is None:
        reduce = partial(_native.by_blocks, name, arrays, sizes, site_axes, bool(exact))
    else:
        raise ValueError(f"give the axes {axis} or the blocks {blocks}, but not both")
    if exact or not _gradients.are_wanted(arrays):
        return handed_over(arrays[0], reduce())
    spread = _gradients.by_blocks(arrays[0].shape, site_axes, axes, sizes, has_sites=name == "sum")
    return _gradients.tracked(name, arrays, reduce, spread)
