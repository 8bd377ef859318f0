"""All that differs between array libraries. The native module calls the functions that have no underscore."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from types import SimpleNamespace
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._exact import restored
from ._lists import LARGEST_SAFE, as_array, as_doubles, check_exact


class _SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


Array: TypeAlias = ArrayLike | _SupportsDLPack

exact_sum = restored

# The numbers of dlpack.h.
_NO_STREAM = -1
# The default stream of each kind of GPU memory: CUDA's, ROCm's and managed.
_DEFAULT_STREAMS = {2: 1, 10: 0, 13: 1}
_VERSION = (1, 1)

_OWN = {name: name for name in ("float32", "float64", "complex64", "complex128")}
_SHORT, _LONG = ("int8", "uint8", "int16", "uint16"), ("int32", "uint32", "int64", "uint64")
_WIDENED = dict.fromkeys(("bool", "float16", "bfloat16", *_SHORT), "float32")

# For each use of an array: what it may hold, and what each dtype becomes.
_USES = {
    "read": (
        "booleans, integers, and real or complex floats of up to double precision",
        _OWN | _WIDENED | dict.fromkeys(_LONG, "float64"),
    ),
    "index": ("an index of integers", dict.fromkeys(_SHORT + _LONG, "int64")),
    "saved": ("float32, float64, complex64 or complex128 here", _OWN),
    "written": ("aligned, native float32, float64, complex64 or complex128 to set in place", {}),
}

# The comparison is an integer program, which odd strides can make slow.
_MOST_OVERLAP_WORK = 1 << 16


def is_of(library: str, array: object) -> bool:
    """Whether it is an array of `torch`, `cupy` or `jax`, none of which is imported for this."""
    kind = {"torch": "Tensor", "cupy": "ndarray", "jax": "Array"}[library]
    return isinstance(array, getattr(sys.modules.get(library), kind, ()))


def exported(array: Any) -> NDArray[Any] | tuple[Any, object, int | None, int | None]:
    """An `ndarray`, or else the array, its DLPack capsule, its library's current stream and its GPU."""
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return as_array(array)
    try:
        if is_of("torch", array):
            return _from_torch(sys.modules["torch"], array)
        if is_of("cupy", array):
            stream = sys.modules["cupy"].cuda.get_current_stream(array.device.id)
            return array, array.__dlpack__(stream=_NO_STREAM), stream.ptr, array.device.id
        kind, ordinal = array.__dlpack_device__()
        return array, _capsule(array, int(kind)), None, max(int(ordinal), 0)
    except (AttributeError, BufferError, RuntimeError, TypeError, ValueError) as error:
        name, is_deleted = type(array).__name__, getattr(array, "is_deleted", bool)()
        cause = "it has been deleted" if is_deleted else error
        raise TypeError(f"this {name} is not one array on one device: {cause}") from error


def _from_torch(torch: Any, tensor: Any) -> tuple[Any, object, int | None, None]:
    # DLPack has no place for a sign that is yet to be applied.
    if tensor.is_conj() or tensor.is_neg():
        tensor = tensor.resolve_conj().resolve_neg()
    if tensor.data_ptr() == tensor.storage_offset() * tensor.element_size() and tensor.numel():
        raise BufferError("it has no memory of its own")
    stream = torch.cuda.current_stream(tensor.get_device()).cuda_stream if tensor.is_cuda else None
    return tensor, torch.to_dlpack(tensor), stream, None


def _capsule(array: Any, kind: int) -> object:
    # The library makes latsum's stream wait for its own.
    stream = {"stream": _DEFAULT_STREAMS[kind]} if kind in _DEFAULT_STREAMS else {}
    try:
        # Only a capsule with a version can hold a read-only array.
        return array.__dlpack__(max_version=_VERSION, **stream)
    except TypeError:
        return array.__dlpack__(**stream)


def view(
    address: int, shape: tuple[int, ...], strides: tuple[int, ...] | None, dtype: str, owner: object
) -> NDArray[Any]:
    """Shows memory to NumPy, which keeps its owner alive. NumPy has no bfloat16, and gets its bits."""
    known = np.dtype("int16" if dtype == "bfloat16" else dtype if dtype in np.sctypeDict else "V1")
    # An empty array may have no address.
    if 0 in shape:
        return np.empty(shape, known)
    where = {"data": (address, False), "shape": shape, "strides": strides}
    face = {"version": 3, "typestr": known.str, **where}
    return np.asarray(SimpleNamespace(__array_interface__=face, owner=owner))


def converted(array: Any, dtype: str, use: str) -> Any:
    """A copy on the same device, with the same numbers in a dtype that latsum loads."""
    if dtype.startswith("void"):
        dtype = str(getattr(array, "dtype", dtype))
    wanted, conversions = _USES[use]
    # An empty list has no dtype to go by.
    target = (
        "int64" if use == "index" and getattr(array, "size", 1) == 0 else conversions.get(dtype)
    )
    if target is None:
        raise TypeError(f"latsum takes {wanted}, not {dtype if dtype not in _OWN else array.dtype}")
    with _at_home(array), np.errstate(invalid="ignore"):
        if dtype == "bfloat16":
            # It is the upper half of a float32. A library's own cast may flush subnormals.
            bits = _cast(array.view(_dtype(array, "int16")), "int32") << 16
            return bits.view(_dtype(array, "float32"))
        copy = _native.in_default_mode(lambda: _cast(array, target))
        if dtype == "uint64" and use == "index" and (copy < 0).any():
            raise ValueError(f"the index {int(copy.min()) + (1 << 64)} names no bin")
        if dtype.endswith("int64") and use == "read" and (large := abs(copy) >= LARGEST_SAFE).any():
            check_exact(np.array(array[large].tolist(), dtype))
        return copy


def _dtype(array: object, name: str) -> Any:
    return getattr(sys.modules["torch"], name) if is_of("torch", array) else np.dtype(name)


def _cast(array: Any, name: str) -> Any:
    if is_of("torch", array):
        return array.detach().to(_dtype(array, name))
    if not hasattr(array, "astype"):
        raise TypeError(f"give this {type(array).__name__} as {name}")
    return array.astype(name)


@contextmanager
def _at_home(array: Any) -> Iterator[None]:
    """Makes its library put new arrays on its device, and keep their double precision."""
    if is_of("cupy", array):
        with array.device:
            yield
    elif is_of("jax", array):
        jax = sys.modules["jax"]
        with (jax if hasattr(jax, "enable_x64") else import_module("jax.experimental")).enable_x64(
            True
        ):
            yield
    else:
        yield


def shape_of(array: Any) -> tuple[int, ...]:
    return tuple(np.shape(array))


def empty(like: Any, shape: tuple[int, ...], dtype: str) -> Any:
    """An array that latsum can set: of the same library and device if that allows it, or else NumPy's."""
    if is_of("torch", like):
        return sys.modules["torch"].empty(shape, dtype=_dtype(like, dtype), device=like.device)
    if is_of("cupy", like):
        with like.device:
            return sys.modules["cupy"].empty(shape, dtype)
    return np.empty(shape, dtype)


def handed_over(like: Any, result: Any) -> Any:
    """JAX gets a copy of what was set in NumPy for it."""
    if not is_of("jax", like) or not isinstance(result, np.ndarray | float | complex):
        return result
    with _at_home(like):
        return sys.modules["jax"].device_put(np.asarray(result), next(iter(like.devices())))


def check_writable(array: Any) -> None:
    """Refuses what would be copied, or must not change."""
    name = type(array).__name__
    if is_of("torch", array):
        if array.requires_grad or array.is_conj() or array.is_neg():
            raise TypeError(
                f"this {name} has a gradient or a pending sign, and cannot be set in place"
            )
    elif not (is_of("cupy", array) or isinstance(array, np.ndarray)):
        raise TypeError(f"only arrays of NumPy, CuPy and PyTorch are set in place, and no {name}")


def note_written(array: Any) -> None:
    """PyTorch then refuses a gradient that would need the old numbers."""
    if is_of("torch", array) and not array.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(array)


def overlap(one: NDArray[Any], other: NDArray[Any]) -> bool:
    """It errs towards yes."""
    return np.may_share_memory(one, other, _MOST_OVERLAP_WORK)  # type: ignore[arg-type]


def factor(given: Any) -> float | complex:
    """The number in a scalar or a 0-dimensional array of any library."""
    is_foreign = hasattr(given, "__dlpack_device__") and not isinstance(given, np.ndarray)
    number = as_doubles(given.tolist() if is_foreign else given)
    if number.shape:
        raise TypeError(f"a factor is one number, and not an array of shape {number.shape}")
    return complex(number) if number.dtype.kind == "c" else float(number)


def doubles_of(result: Any) -> bytes:
    """The reals in a number, an array of any library, a tuple of those, or `None`."""
    if isinstance(result, tuple) or result is None:
        return b"".join(map(doubles_of, result or ()))
    if is_of("torch", result):
        result = result.detach().cpu().numpy()
    return as_doubles(result.get() if is_of("cupy", result) else result).tobytes()


def load_nvrtc() -> None:
    """Loads the NVRTC of the extras `cu12` and `cu13`. The system's loader then finds it by its name."""
    # It is slow to import, and only a GPU needs it.
    from importlib import metadata

    for package in "nvidia-cuda-nvrtc", "nvidia-cuda-nvrtc-cu12":
        with suppress(metadata.PackageNotFoundError, OSError):
            for file in metadata.files(package) or ():
                if file.name.startswith(("libnvrtc.so.", "libnvrtc-builtins.so.")):
                    ctypes.CDLL(str(file.locate()))


_native.connect(sys.modules[__name__], np.ndarray)
