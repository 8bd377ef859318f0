"""Nothing is lost on the way from the caller's object to latsum."""

import ctypes
from collections import deque
from typing import Any

import numpy as np
import pytest

import latsum

MASKED = np.ma.array([1.0, 1e300], mask=[False, True])


class Variable:
    """As those of netCDF4, it gives a masked array."""

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return MASKED


@pytest.mark.parametrize(
    "given",
    [
        MASKED,
        [MASKED],
        ([[MASKED]],),
        deque([MASKED]),
        [1.0, np.ma.masked],
        Variable(),
        [Variable()],
    ],
)
def test_no_mask_is_dropped(given: Any) -> None:
    for function in latsum.sum, latsum.ExactSum, latsum.ExactSum().__add__:
        with pytest.raises(TypeError, match="masks"):
            function(given)


def test_no_integer_is_rounded() -> None:
    odd = 2**53 + 1
    for given in (
        [odd],
        np.array([odd]),
        [odd, 0.5],
        [[np.int64(odd)], [1j]],
        [np.array([odd], np.uint64), np.ones(1)],
    ):
        for function in latsum.sum, latsum.ExactSum:
            with pytest.raises(ValueError, match=f"{odd} is not exact"):
                function(given)
    assert latsum.sum([2**60, 1, -(2.0**60)]) == latsum.sum([2**60, 1, -(2**60)]) == 1
    with pytest.raises(ValueError, match=f"{2**63 - 1} is not exact"):
        latsum.sum(np.array([2**63 - 1]))


class Exported:
    """An array of some other library, which only has DLPack."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __dlpack_device__(self) -> Any:
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options: Any) -> Any:
        return self.array.__dlpack__(**options)


class BeforeVersions(Exported):
    def __dlpack__(self, stream: Any = None) -> Any:  # type: ignore[override]
        return self.array.__dlpack__()


class Sharded(Exported):
    def __dlpack_device__(self) -> Any:
        raise BufferError("only supported for unsharded arrays")


def altered(capsule: Any, offset: int, value: int) -> Any:
    pointer = ctypes.pythonapi.PyCapsule_GetPointer
    pointer.restype, pointer.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
    ctypes.c_uint8.from_address(pointer(capsule, b"dltensor") + offset).value = value
    return capsule


class Bfloat16(BeforeVersions):
    def __dlpack__(self, stream: Any = None) -> Any:  # type: ignore[override]
        type_code, kdl_bfloat = 20, 4
        return altered(self.array.__dlpack__(), type_code, kdl_bfloat)


class OnRocm(BeforeVersions):
    def __dlpack_device__(self) -> Any:
        return 10, 0

    def __dlpack__(self, stream: Any = None) -> Any:  # type: ignore[override]
        assert stream == 0
        device_type, kdl_rocm = 8, 10
        return altered(self.array.__dlpack__(), device_type, kdl_rocm)


def test_an_array_of_rocm_goes_to_hip(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "-1")
    with pytest.raises(latsum.LatsumError, match="AMD's runtime"):
        latsum.sum(OnRocm(np.ones(3)))


def test_dlpack_gives_a_result_or_a_type_error() -> None:
    read_only = np.arange(12.0).reshape(3, 4)
    read_only.flags.writeable = False
    assert latsum.sum(Exported(read_only)) == 66
    assert latsum.inner_product(Exported(read_only[:, ::2]), Exported(np.ones((3, 2), "F"))) == 30
    assert latsum.sum(BeforeVersions(np.arange(4.0))) == 6
    assert latsum.sum(Exported(np.empty(0))) == 0
    assert latsum.sum(Exported(np.arange(4, dtype="int8")[::-1])) == 6
    assert latsum.sum(Bfloat16(np.array([0x3F80, 1, 0xBF80], "uint16"))) == 2.0**-133
    for given, cause in [
        (BeforeVersions(read_only), "readonly"),
        (Sharded(read_only), "unsharded"),
    ]:
        with pytest.raises(TypeError, match=cause):
            latsum.sum(given)
