"""Exact reductions over lattice fields, on NumPy, CuPy, PyTorch and JAX arrays.

A sum is the true sum of the stored numbers, rounded once. So it has the same bits on any CPU or
GPU, in any memory order, and on any number of threads or MPI ranks.

An array's last `site_axes` axes are the object on a site, and the others are the lattice.

>>> import latsum
>>> latsum.sum([1e16, 1.0, -1e16, 1.0])
2.0
"""

from . import basis, logbook
from ._comparisons import Difference, Fingerprint, difference, fingerprint
from ._exact import ExactSum
from ._files import Header, header, read, write
from ._gauge import (
    FlowPoint,
    FlowSummary,
    Measurement,
    TimeSlices,
    flow_summary,
    measure,
    measure_by_time,
    stout_smear,
    wilson_flow,
    wilson_loops,
)
from ._native import VERSION as _VERSION
from ._native import LatsumError
from ._products import block_inner_product, gram_matrix, slice_block_inner_product
from ._random import gaussian, uniform
from ._reductions import indexed_sum, inner_product, inner_product_norm2, norm2, sum, vdot, vnorm2
from ._slices import slice_inner_product, slice_momentum_sums, slice_norm2, slice_sum
from ._statistics import (
    Average,
    Extremum,
    average,
    average_of_function,
    max_site_norm2,
    maximum,
    minimum,
)
from ._updates import (
    assign,
    assign_axpby_norm2,
    axpby,
    axpby_norm2,
    axpy,
    axpy_norm2,
    axpy_vnorm2,
    cg_update,
    scale,
)

__version__: str = _VERSION

__all__ = [
    "Average",
    "Difference",
    "ExactSum",
    "Extremum",
    "Fingerprint",
    "FlowPoint",
    "FlowSummary",
    "Header",
    "LatsumError",
    "Measurement",
    "TimeSlices",
    "assign",
    "assign_axpby_norm2",
    "average",
    "average_of_function",
    "axpby",
    "axpby_norm2",
    "axpy",
    "axpy_norm2",
    "axpy_vnorm2",
    "basis",
    "block_inner_product",
    "cg_update",
    "difference",
    "fingerprint",
    "flow_summary",
    "gaussian",
    "gram_matrix",
    "header",
    "indexed_sum",
    "inner_product",
    "inner_product_norm2",
    "logbook",
    "max_site_norm2",
    "maximum",
    "measure",
    "measure_by_time",
    "minimum",
    "norm2",
    "read",
    "scale",
    "slice_block_inner_product",
    "slice_inner_product",
    "slice_momentum_sums",
    "slice_norm2",
    "slice_sum",
    "stout_smear",
    "sum",
    "uniform",
    "vdot",
    "vnorm2",
    "wilson_flow",
    "wilson_loops",
    "write",
]
