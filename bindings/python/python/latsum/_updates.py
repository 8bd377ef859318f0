"""The linear algebra of a solver, in place and with the same bits on any CPU or GPU.

What is set must be an array of NumPy, CuPy or PyTorch that overlaps no other argument. Each entry is
computed in double precision by fused multiply-adds, and rounded to its dtype. A norm is that of the
stored numbers, as `norm2` or `vnorm2` would give it.
"""

from typing import Any, TypeAlias

from . import _native
from ._libraries import Array

# A number, or an array of no dimensions.
Factor: TypeAlias = complex | Array


def assign(y: Array, x: Array) -> None:
    """Sets `y` to `x`. No subnormal number is lost between precisions."""
    _native.update("assign", (y, x), (), 0, False)


def scale(y: Array, a: Factor) -> None:
    """Sets `y` to `a * y`."""
    _native.update("scale", (y,), (a,), 0, False)


def axpy(y: Array, a: Factor, x: Array) -> None:
    """Adds `a * x` to `y`, with fused multiply-adds in double precision.

    `y` must be an array of NumPy, CuPy or PyTorch, and must not overlap `x`.

    >>> import numpy
    >>> y = numpy.ones(2)
    >>> axpy(y, 2, [1, 10])
    >>> y
    array([ 3., 21.])
    """
    _native.update("axpby", (y, x), (a,), 0, False)


def axpby(y: Array, a: Factor, x: Array, b: Factor) -> None:
    """Sets `y` to `a * x + b * y`."""
    _native.update("axpby", (y, x), (a, b), 0, False)


def axpy_norm2(y: Array, a: Factor, x: Array, *, site_axes: int = 0, exact: bool = False) -> Any:
    """`axpy`, and then `norm2(y)`, in one pass."""
    return _native.update("axpby_norm2", (y, x), (a,), site_axes, bool(exact))


def axpy_vnorm2(y: Array, a: Factor, x: Array, *, exact: bool = False) -> Any:
    """`axpy`, and then `vnorm2(y)`, in one pass."""
    return _native.update("axpy_vnorm2", (y, x), (a,), 0, bool(exact))


def axpby_norm2(
    y: Array, a: Factor, x: Array, b: Factor, *, site_axes: int = 0, exact: bool = False
) -> Any:
    """`axpby`, and then `norm2(y)`, in one pass."""
    return _native.update("axpby_norm2", (y, x), (a, b), site_axes, bool(exact))


def assign_axpby_norm2(
    z: Array, a: Factor, x: Array, b: Factor, y: Array, *, site_axes: int = 0, exact: bool = False
) -> Any:
    """Sets `z` to `a * x + b * y`, and gives `norm2(z)`. `y` and `z` need one dtype."""
    return _native.update("assign_axpby_norm2", (z, x, y), (a, b), site_axes, bool(exact))


def cg_update(
    alpha: Factor,
    x: Array,
    p: Array,
    r: Array,
    q: Array,
    *,
    site_axes: int = 0,
    exact: bool = False,
) -> Any:
    """`axpy(x, alpha, p)` and `axpy_norm2(r, -alpha, q)`, in one pass. `p`, `r` and `q` need one dtype."""
    return _native.update("cg_update", (x, r, p, q), (alpha,), site_axes, bool(exact))
