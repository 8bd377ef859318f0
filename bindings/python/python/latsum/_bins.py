"""Reductions that have results along axes, in blocks, or in bins that an index names."""

import operator
from collections.abc import Sequence
from itertools import groupby
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._arrays import MOST_DIRECTIONS, Fields, Operand
from ._tensors import index_tensor

Axes: TypeAlias = int | Sequence[int] | None

# The shape of the bins, and then the bytes of the sums of one.
Cells: TypeAlias = NDArray[np.uint8]


def by_axes(name: str, fields: Fields, axis: int | Sequence[int], exact: bool) -> Cells:
    """Sums over these axes of the lattice."""
    lattice = fields.lattice_shape
    summed = [fields.axis(each) for each in (axis if isinstance(axis, Sequence) else [axis])]
    if len(set(summed)) < len(summed):
        raise ValueError(f"the axes {axis} name one twice")
    # Neighbours in memory that are both kept, or both summed, are one direction.
    long = [each for each in reversed(fields.memory_order) if lattice[each] != 1]
    runs = [
        (k, prod(lattice[a] for a in run)) for k, run in groupby(long, lambda a: a not in summed)
    ]
    if len(runs) > MOST_DIRECTIONS:
        raise ValueError(
            f"the axes {axis} and the others alternate {len(runs)} times in memory, and the limit "
            f"is {MOST_DIRECTIONS}: transpose and copy the array first"
        )
    directions = [direction for direction, (is_kept, _) in enumerate(runs) if is_kept]
    operands = fields.operands([extent for _, extent in runs] or [1])
    sums = fields.run(f"{name} by axes", operands, directions, exact=exact)
    kept = [each for each in fields.memory_order if each not in summed]
    cells = _cells(sums, [lattice[each] for each in kept])
    return cells.transpose(*np.argsort(kept).tolist(), len(kept))


def by_blocks(name: str, fields: Fields, blocks: Sequence[int], exact: bool) -> Cells:
    """Sums over each block. The fields must be in C's order."""
    sizes = fields.check_blocks([operator.index(size) for size in blocks])
    sums = fields.run(
        f"{name} by blocks", fields.operands(fields.extents), sizes[::-1], exact=exact
    )
    return _cells(sums, [n // size for n, size in zip(fields.lattice_shape, sizes, strict=False)])


def by_index(fields: Fields, index: Any, bins: int, exact: bool) -> bytes:
    """Sums the sites that have each index. The fields must be in C's order."""
    indices = index_tensor(index)
    if indices.shape != fields.lattice_shape:
        raise ValueError(
            f"the index has the shape {indices.shape}, and the lattice {fields.lattice_shape}"
        )
    fields.check_device(indices)
    if bins < 0:
        raise ValueError(f"there cannot be {bins} bins")
    size, is_long = prod(indices.shape) * indices.dtype.itemsize, indices.dtype.itemsize == 8
    extents = fields.extents if len(indices.shape) <= MOST_DIRECTIONS else fields.line
    operand = Operand(indices.address, size, False, is_long, extents, 1, True)
    return fields.run("indexed_sum", [*fields.operands(extents), operand], [bins], exact=exact)


def _cells(sums: bytes, shape: list[int]) -> Cells:
    return np.frombuffer(sums, np.uint8).reshape(*shape, len(sums) // max(prod(shape), 1))
