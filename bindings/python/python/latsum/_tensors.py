"""One face for the arrays of NumPy and of GPU libraries."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native

# The numbers of dlpack.h.
_HOST_DEVICES = (1, 3)
_CUDA_DEVICES = (2, 13)
_DTYPES = {(2, 32, 1): "f4", (2, 64, 1): "f8", (5, 64, 1): "c8", (5, 128, 1): "c16"}
_LEGACY_STREAM = 1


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
    # It keeps the memory of a GPU alive.
    capsule: object = None

    def dense(self, dtype: np.dtype[Any]) -> "Tensor":
        """A copy in C's order, made on the same device by the array's own library."""
        if self.gpu is None:
            return tensor(np.array(self.array, dtype, order="C"))
        if _is_torch(self.array):
            return tensor(self.array.to(getattr(sys.modules["torch"], dtype.name)).contiguous())
        with current(self.array):
            return tensor(self.array.astype(dtype, order="C"))


def tensor(array: Any) -> Tensor:
    """Takes any array of real or complex floats, and copies nothing that is one already."""
    if _is_torch(array):
        # DLPack has no place for gradients, nor for a sign that is yet to be applied.
        array = array.detach().resolve_conj().resolve_neg()
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return _on_host(array)
    kind, ordinal = array.__dlpack_device__()
    if kind in _HOST_DEVICES:
        return _on_host(array.numpy() if _is_torch(array) else np.from_dlpack(array))
    if kind not in _CUDA_DEVICES:
        raise TypeError(f"latsum runs on CPUs and CUDA GPUs, not on DLPack's device type {kind}")
    with current(array):
        # The library makes latsum's stream wait for its own.
        capsule = array.__dlpack__(stream=_LEGACY_STREAM)
    address, code, shape, strides = _native.describe(capsule)
    if code not in _DTYPES:
        raise _wrong_dtype(getattr(array, "dtype", f"DLPack's type {code}"))
    dtype = np.dtype(_DTYPES[code])
    steps = None if strides is None else tuple(stride * dtype.itemsize for stride in strides)
    return Tensor(array, dtype, tuple(shape), address, steps, gpu=int(ordinal), capsule=capsule)


@contextmanager
def current(array: Any) -> Iterator[None]:
    """Makes an array's GPU the current one, and then goes back to the one that was."""
    if _is_torch(array) and array.is_cuda:
        with sys.modules["torch"].cuda.device(array.device):
            yield
    elif "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray):
        with array.device:
            yield
    else:
        yield


def _is_torch(array: object) -> bool:
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def _on_host(given: Any) -> Tensor:
    if hasattr(given, "mask") and isinstance(given, np.ma.MaskedArray):
        raise TypeError("latsum does not know masks: pass array.filled(0)")
    array = np.asarray(given)
    if array.dtype.char not in "fdFD":
        raise _wrong_dtype(array.dtype)
    face, is_native = array.__array_interface__, array.dtype.isnative and array.flags.aligned
    dtype = np.dtype(array.dtype.char)
    return Tensor(array, dtype, array.shape, face["data"][0], face["strides"], is_native)


def _wrong_dtype(dtype: object) -> TypeError:
    return TypeError(f"latsum takes float32, float64, complex64 and complex128, not {dtype}")
