"""One face for the arrays of NumPy and of GPU libraries."""

import sys
from collections.abc import Iterable, Iterator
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
_DTYPES |= {(0, bits, 1): f"i{bits // 8}" for bits in (8, 16, 32, 64)}
_DTYPES |= {(1, bits, 1): f"u{bits // 8}" for bits in (8, 16, 32)}
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
_LEGACY_STREAM = 1
_VERSION = (1, 1)

_FLOATS = "float32, float64, complex64 and complex128"
_INTEGERS = "an index of integers"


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
            return _on_host(np.array(self.array, dtype, order="C"))
        if _is_torch(self.array):
            copy = self.array.to(getattr(sys.modules["torch"], dtype.name)).contiguous()
        elif _is_cupy(self.array):
            with current(self.array):
                copy = self.array.astype(dtype, order="C")
        else:
            copy = self.array.astype(dtype) if hasattr(self.array, "astype") else self.array
        found = _described(copy, dtype.name)
        if found.dtype != dtype or not found.runs_through(range(len(found.shape))):
            raise TypeError(f"give this {type(self.array).__name__} as {dtype}, without gaps")
        return found

    def runs_through(self, axes: Iterable[int]) -> bool:
        """Whether it has no gaps, and these axes from the slowest to the fastest."""
        if 0 in self.shape:
            return True
        long = [axis for axis in axes if self.shape[axis] > 1]
        if self.strides is None:
            return long == sorted(long)
        step = self.dtype.itemsize
        for axis in reversed(long):
            if self.strides[axis] != step:
                return False
            step *= self.shape[axis]
        return True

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
    found = _described(array, _FLOATS)
    if found.dtype.char not in "fdFD":
        raise _wrong_dtype(_FLOATS, found.dtype)
    return found


def index_tensor(array: Any) -> Tensor:
    """Takes any array of integers, as int32 or int64 in C's order."""
    found = _described(array, _INTEGERS)
    if found.dtype.kind not in "iu" and 0 not in found.shape:
        raise _wrong_dtype(_INTEGERS, found.dtype)
    if found.dtype.char in "LQ" and (found.array >> 63).any():
        raise ValueError(f"the index {found.array.max()} names no bin")
    dtype = found.dtype if found.dtype in (np.int32, np.int64) else np.dtype(np.int64)
    if dtype == found.dtype and found.is_native and found.runs_through(range(len(found.shape))):
        return found
    return found.dense(dtype)


def check_writable(array: Any) -> None:
    """Refuses what would be copied, or must not change."""
    name = type(array).__name__
    if _is_torch(array) and (array.requires_grad or array.is_conj() or array.is_neg()):
        raise TypeError(f"this {name} has a gradient or a pending sign, and cannot be set in place")
    if not (_is_torch(array) or _is_cupy(array) or isinstance(array, np.ndarray)):
        raise TypeError(f"only arrays of NumPy, CuPy and PyTorch are set in place, and no {name}")
    if isinstance(array, np.ndarray) and not array.flags.writeable:
        raise ValueError("the array that is to be set is read-only")


def _described(array: Any, wanted: str) -> Tensor:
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
        raise _wrong_dtype(wanted, getattr(array, "dtype", name))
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
    face, is_native = array.__array_interface__, array.dtype.isnative and array.flags.aligned
    dtype = array.dtype.newbyteorder("=") if array.dtype.kind in "fciu" else array.dtype
    return Tensor(array, dtype, array.shape, face["data"][0], face["strides"], is_native)


def _wrong_dtype(wanted: str, dtype: object) -> TypeError:
    return TypeError(f"latsum takes {wanted}, not {dtype}")
