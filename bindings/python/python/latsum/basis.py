"""What multigrid and deflation do to a basis: a list of arrays, or an array whose first axis counts them.

Each function changes its first argument in place, on the device where that is. So that must be an
array of NumPy, CuPy or PyTorch with no gaps and with its lattice axes in C's order, and no other
argument may have a wider dtype.

A coarse array has the lattice's axes, each divided by the size of a block, and then one axis that
has a number for each vector.
"""

import operator
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, Fields
from ._lists import as_array, check_exact

__all__ = ["axpy", "orthonormalize", "project", "promote", "rotate"]


def axpy(y: Array, a: ArrayLike, x: Iterable[Array]) -> None:
    """Adds `a[k] * x[k]` to `y` for each k in turn, with fused multiply-adds, in one pass.

    >>> y = np.ones(2)
    >>> axpy(y, [2.0, 3.0], [[1.0, 0.0], [0.0, 1.0]])
    >>> y
    array([3., 4.])
    """
    arrays = [y, *x]
    fields, (reals, is_complex) = Fields(arrays, 0, written=1), _factors(a, (len(arrays) - 1,))
    fields.run("axpy", fields.operands(fields.line), [is_complex], factors=reals)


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
        fields = Fields(arrays, 0, written=len(arrays))
        fields.run("rotate", fields.operands(fields.line), [is_complex], factors=reals)


def project(coarse: Array, fine: Array, basis: Iterable[Array], *, site_axes: int = 0) -> None:
    """Sets `coarse[X][k]` to the `inner_product` of `basis[k]` with `fine` on the block X.

    >>> coarse = np.zeros((2, 1))
    >>> project(coarse, [1.0, 2.0, 3.0, 4.0], [[1.0, 1.0, 0.0, 1.0]])
    >>> coarse.tolist()
    [[3.0], [4.0]]
    """
    written = Fields([coarse], 1, written=1, in_order=True)
    _between("project", written, Fields([fine, *basis], site_axes, in_order=True))


def promote(fine: Array, coarse: Array, basis: Iterable[Array], *, site_axes: int = 0) -> None:
    """Sets `fine` to the sum of `coarse[X][k] * basis[k]`, where X is each site's block."""
    written = Fields([fine, *basis], site_axes, written=1, in_order=True)
    _between("promote", written, Fields([coarse], 1, in_order=True))


def orthonormalize(basis: Iterable[Array], blocks: Sequence[int], *, site_axes: int = 0) -> None:
    """Makes the basis orthonormal within each block, by modified Gram-Schmidt.

    `blocks` has a size for each axis of the lattice. A vector whose norm on a block is zero is a
    `ValueError`, after which those before it are done.
    """
    if arrays := list(basis):
        fields = Fields(arrays, site_axes, written=len(arrays), in_order=True)
        sizes = fields.check_blocks([operator.index(size) for size in blocks])
        fields.run("orthonormalize", fields.operands(fields.extents), sizes[::-1])


def _between(name: str, written: Fields, other: Fields) -> None:
    written.check_device_of(other)
    fine, coarse = (other, written) if name == "project" else (written, other)
    counts = coarse.lattice_shape
    pairs = zip(fine.lattice_shape, counts, strict=False)
    if len(counts) != len(fine.lattice_shape) or any(n and (not m or n % m) for n, m in pairs):
        raise ValueError(f"a lattice of shape {counts} is no coarsening of {fine.lattice_shape}")
    written.run(name, coarse.operands(coarse.extents) + fine.operands(fine.extents), [])


def _factors(given: ArrayLike, shape: tuple[int, ...]) -> tuple[bytes, bool]:
    factors = as_array(given)
    if factors.shape != shape:
        raise ValueError(f"the factors need the shape {shape}, but have {factors.shape}")
    if factors.dtype.kind in "iu":
        check_exact(factors)
    is_complex = factors.dtype.kind == "c"
    dtype = np.complex128 if is_complex else np.float64
    doubles = _native.in_default_mode(lambda: factors.astype(dtype, casting="safe"))
    return doubles.tobytes(), is_complex
