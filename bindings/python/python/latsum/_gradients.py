"""PyTorch's gradients of the reductions that have results in bins."""

import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from ._libraries import is_of
from ._lists import as_array

# Gives each site the gradient of its bin.
Spread: TypeAlias = Callable[[Any], Any]


def are_wanted(arrays: Sequence[Any]) -> bool:
    if not is_of("torch", arrays[0]) or not sys.modules["torch"].is_grad_enabled():
        return False
    return any(getattr(array, "requires_grad", False) for array in arrays)


def tracked(name: str, arrays: Sequence[Any], reduce: Callable[[], Any], spread: Spread) -> Any:
    """The result of `reduce`, which is the reduction of this name."""
    return _function().apply(name, reduce, spread, *map(_tensor, arrays))


def _tensor(array: Any) -> Any:
    """PyTorch itself would make float32 of a list, and refuse an `ndarray` that runs backwards."""
    torch = sys.modules["torch"]
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        array = as_array(array)
        return torch.from_numpy(np.array(array, array.dtype.newbyteorder("="), order="C"))
    return array if is_of("torch", array) else torch.from_dlpack(array)


def by_blocks(
    shape: Sequence[int],
    site_axes: int,
    axes: Sequence[int] | None,
    blocks: Sequence[int] | None,
    *,
    has_sites: bool,
) -> Spread:
    """For blocks, or else for a sum over some axes, or else over all. A result may have a site's shape."""

    def spread(gradient: Any) -> Any:
        lattice, site = shape[: len(shape) - site_axes], shape[len(shape) - site_axes :]
        summed = range(len(lattice)) if axes is None else [axis % len(lattice) for axis in axes]
        counts = [1 if axis in summed else length for axis, length in enumerate(lattice)]
        if blocks is not None:
            counts = [length // size for length, size in zip(lattice, blocks, strict=True)]
        gradient = gradient.reshape((*counts, *(site if has_sites else [1] * site_axes)))
        for axis, size in enumerate(blocks if blocks is not None else ()):
            gradient = gradient.repeat_interleave(size, axis)
        return gradient.expand(shape)

    return spread


def by_index(index: Any) -> Spread:
    """It keeps a copy, as the caller may change the index before the gradient is taken."""
    kept = _tensor(index).to(sys.modules["torch"].int64, copy=True)
    return lambda gradient: gradient[kept]


@cache
def _function() -> Any:
    def forward(
        context: Any, name: str, reduce: Callable[[], Any], spread: Spread, *tensors: Any
    ) -> Any:
        context.name, context.spread = name, spread
        context.dtypes = [tensor.dtype for tensor in tensors]
        context.save_for_backward(*(tensors if name != "sum" else ()))
        return reduce()

    def backward(context: Any, gradient: Any) -> tuple[Any, ...]:
        weights, saved = context.spread(gradient), context.saved_tensors
        if context.name == "sum":
            found = [weights]
        elif context.name == "norm2":
            found = [2 * weights * saved[0]]
        else:
            found = [weights.conj() * saved[1], weights * saved[0]]
        pairs = zip(found, context.dtypes, strict=True)
        return None, None, None, *(each if dtype.is_complex else each.real for each, dtype in pairs)

    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type("Reduction", (sys.modules["torch"].autograd.Function,), methods)
