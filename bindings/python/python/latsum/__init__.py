"""Exact reductions over lattice fields, on NumPy, CuPy and PyTorch arrays.

A sum is the true sum of the stored numbers, rounded once. So it has the same bits on any CPU or
GPU, in any memory order, and on any number of threads or MPI ranks.

An array's last `site_axes` axes are the object on a site, and the others are the lattice.

>>> import latsum
>>> latsum.sum([1e16, 1.0, -1e16, 1.0])
2.0
"""

from . import basis
from ._exact import ExactSum
from ._files import Measurement, measure, read
from ._native import VERSION as _VERSION
from ._native import LatsumError
from ._reductions import (
    block_inner_product,
    indexed_sum,
    inner_product,
    norm2,
    slice_block_inner_product,
    slice_sum,
    sum,
    vdot,
    vnorm2,
)

__version__: str = _VERSION

__all__ = [
    "ExactSum",
    "LatsumError",
    "Measurement",
    "basis",
    "block_inner_product",
    "indexed_sum",
    "inner_product",
    "measure",
    "norm2",
    "read",
    "slice_block_inner_product",
    "slice_sum",
    "sum",
    "vdot",
    "vnorm2",
]
