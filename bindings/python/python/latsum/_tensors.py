"""One face for the arrays of NumPy and of GPU libraries."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from . import _native
from ._lists import as_array

# The numbers of dlpack.h.
_HOST_DEVICES = (1, 3)
_CUDA_DEVICES = (2, 13)
_DTYPES = {(2, 32, 1): "f4", (2, 64, 1): "f8", (5, 64, 1): "c8", (5, 128, 1): "c16"}
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
_LEGACY_STREAM = 1
_VERSION = (1, 1)


@dataclass(slots=True)
class Tensor:
    """An array, with what latsum needs to know of its memory."""

    array: Any
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    address: int
    # In bytes, or None for C's order.
    strides: tuple[int, ...] | None
    # Whether the reals are aligned, and have this machine's byte order.
    is_native: bool = True
    gpu: int | None = None
    # What keeps the memory alive, if the array does not.
    owner: object = None

    @property
    def __array_interface__(self) -> dict[str, Any]:
        """Shows memory on the host to NumPy, which then keeps this alive."""
        where = {"data": (self.address, True), "shape": self.shape, "strides": self.strides}
        return {"version": 3, "typestr": self.dtype.str, **where}

    def dense(self, dtype: np.dtype[Any]) -> "Tensor":
        """A copy in C's order, made on the same device by the array's own library if that can."""
        if self.gpu is None:
            return tensor(np.array(self.array, dtype, order="C"))
        if _is_torch(self.array):
            return tensor(self.array.to(getattr(sys.modules["torch"], dtype.name)).contiguous())
        with current(self.array):
            if _is_cupy(self.array):
                return tensor(self.array.astype(dtype, order="C"))
        return tensor(self.array.astype(dtype)) if hasattr(self.array, "astype") else self

    def widened(self) -> "Tensor":
        """A copy in double precision, in the same order. There must be no gaps."""
        dtype = np.promote_types(self.dtype, np.float64)
        if dtype == self.dtype or 0 in self.shape:
            return replace(self, dtype=dtype)
        with current(self.array):
            reals = prod(self.shape) * self.dtype.itemsize // 4
            copy = _native.Widened(self.address, reals, self.gpu)
        strides = self.strides and tuple(2 * stride for stride in self.strides)
        return replace(self, dtype=dtype, address=copy.address, strides=strides, owner=copy)


def tensor(array: Any) -> Tensor:
    """Takes any array of real or complex floats, and copies nothing that is one already."""
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return _on_host(array)
    if _is_torch(array):
        # DLPack has no place for gradients, nor for a sign that is yet to be applied.
        array = array.detach().resolve_conj().resolve_neg()
    try:
        kind, ordinal = array.__dlpack_device__()
        if kind not in _HOST_DEVICES + _CUDA_DEVICES:
            raise BufferError(f"latsum runs on CPUs and CUDA GPUs, not on DLPack's device {kind}")
        if kind in _HOST_DEVICES and _is_torch(array):
            return _on_host(array.numpy())
        gpu = int(ordinal) if kind in _CUDA_DEVICES else None
        capsule = _export(array, gpu)
        address, code, shape, strides = _native.describe(capsule)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        name, is_deleted = type(array).__name__, getattr(array, "is_deleted", bool)()
        cause = "it has been deleted" if is_deleted else error
        raise TypeError(f"this {name} is not one array on one device: {cause}") from error
    if code not in _DTYPES:
        name = f"{_KINDS.get(code[0], f'kind {code[0]} of size ')}{code[1]}"
        raise _wrong_dtype(getattr(array, "dtype", name))
    dtype = np.dtype(_DTYPES[code])
    steps = None if strides is None else tuple(stride * dtype.itemsize for stride in strides)
    exported = Tensor(array, dtype, tuple(shape), address, steps, gpu=gpu, owner=capsule)
    if gpu is not None:
        return exported
    # An empty array may have no address.
    return _on_host(np.asarray(exported) if prod(shape) else np.empty(shape, dtype))


def _export(array: Any, gpu: int | None) -> object:
    # The library makes latsum's stream wait for its own.
    stream = {} if gpu is None else {"stream": _LEGACY_STREAM}
    with current(array):
        try:
            # Only a capsule with a version can hold a read-only array.
            return array.__dlpack__(max_version=_VERSION, **stream)
        except TypeError:
            return array.__dlpack__(**stream)


@contextmanager
def current(array: Any) -> Iterator[None]:
    """Makes an array's GPU the current one, and then goes back to the one that was."""
    if _is_torch(array) and array.is_cuda:
        with sys.modules["torch"].cuda.device(array.device):
            yield
    elif _is_cupy(array):
        with array.device:
            yield
    else:
        yield


def _is_torch(array: object) -> bool:
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def _is_cupy(array: object) -> bool:
    return "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray)


def _on_host(given: Any) -> Tensor:
    array = as_array(given)
    if array.dtype.char not in "fdFD":
        raise _wrong_dtype(array.dtype)
    face, is_native = array.__array_interface__, array.dtype.isnative and array.flags.aligned
    dtype = np.dtype(array.dtype.char)
    return Tensor(array, dtype, array.shape, face["data"][0], face["strides"], is_native)


def _wrong_dtype(dtype: object) -> TypeError:
    return TypeError(f"latsum takes float32, float64, complex64 and complex128, not {dtype}")
