"""What multigrid and deflation do to a basis: a list of arrays, or an array whose first axis counts them.

Each function changes its first argument in place, as the updates do. The vectors of a basis that is
changed need one dtype and the same strides.

A coarse array has the lattice's axes, each divided by the size of a block, and then one axis that
has a number for each vector.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._libraries import Array
from ._lists import as_doubles

__all__ = ["axpy", "orthonormalize", "project", "promote", "rotate"]


def axpy(y: Array, a: ArrayLike, x: Iterable[Array]) -> None:
    """Adds `a[k] * x[k]` to `y` for each k in turn, with fused multiply-adds, in one pass.

    >>> y = np.ones(2)
    >>> axpy(y, [2.0, 3.0], [[1.0, 0.0], [0.0, 1.0]])
    >>> y
    array([3., 4.])
    """
    arrays = [y, *x]
    _native.combine(arrays, False, *_factors(a, (len(arrays) - 1,)))


def rotate(basis: Iterable[Array], q: ArrayLike) -> None:
    """Sets `basis[j]` to the sum of `q[j, k] * basis[k]`, for each row of `q`.

    >>> vectors = np.array([[1.0], [10.0]])
    >>> rotate(vectors, [[1.0, 1.0], [1.0, -1.0]])
    >>> vectors.tolist()
    [[11.0], [-9.0]]
    """
    arrays = list(basis)
    reals, is_complex = _factors(q, (*np.shape(q)[:1], len(arrays)))
    if arrays:
        _native.combine(arrays, True, reals, is_complex)


def project(coarse: Array, fine: Array, basis: Iterable[Array], *, site_axes: int = 0) -> None:
    """Sets `coarse[X][k]` to the `inner_product` of `basis[k]` with `fine` on the block X.

    >>> coarse = np.zeros((2, 1))
    >>> project(coarse, [1.0, 2.0, 3.0, 4.0], [[1.0, 1.0, 0.0, 1.0]])
    >>> coarse.tolist()
    [[3.0], [4.0]]
    """
    _native.transfer(True, coarse, fine, list(basis), site_axes)


def promote(fine: Array, coarse: Array, basis: Iterable[Array], *, site_axes: int = 0) -> None:
    """Sets `fine` to the sum of `coarse[X][k] * basis[k]`, where X is each site's block."""
    _native.transfer(False, coarse, fine, list(basis), site_axes)


def orthonormalize(basis: Iterable[Array], blocks: Sequence[int], *, site_axes: int = 0) -> None:
    """Makes the basis orthonormal within each block, by modified Gram-Schmidt.

    `blocks` has a size for each axis of the lattice. A vector whose norm on a block is zero is a
    `ValueError`, after which those before it are done.
    """
    if arrays := list(basis):
        _native.orthonormalize(arrays, list(blocks), site_axes)


def _factors(given: ArrayLike, shape: tuple[int, ...]) -> tuple[bytes, bool]:
    factors = as_doubles(given)
    if factors.shape != shape:
        raise ValueError(f"the factors need the shape {shape}, but have {factors.shape}")
    return factors.tobytes(), factors.dtype.kind == "c"
