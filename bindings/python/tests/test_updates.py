"""What updates take and refuse, seeded fields, and averages."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import latsum


def read_only(array: Any) -> Any:
    return np.broadcast_to(array, array.shape)


@pytest.mark.parametrize(
    ("update", "kind", "cause"),
    [
        (lambda a: latsum.axpy(read_only(a[0]), 1, a[1]), ValueError, "read-only"),
        (lambda a: latsum.axpy(a, 1, a), ValueError, "array 0 .* overlaps array 1"),
        (lambda a: latsum.axpy(a[:, 1:], 1, a[:, :-1]), ValueError, "overlaps array 1"),
        (lambda a: latsum.assign(a, a.T), ValueError, "overlaps array 1"),
        (lambda a: latsum.cg_update(1, a[0], a[1], a[2], a[:, 0]), ValueError, "overlaps array 3"),
        (lambda a: latsum.scale(as_strided(a, (3, 3), (8, 8)), 2), ValueError, "overlaps itself"),
        (lambda a: latsum.scale(a.view(int), 2), TypeError, "in place, not int64"),
        (lambda a: latsum.scale(a.view(">f8"), 2), TypeError, "in place, not >f8"),
        (lambda a: latsum.scale(list(a), 2), TypeError, "no list"),
        (lambda a: latsum.scale(a, 1j), TypeError, "float64 cannot take a complex factor"),
        (lambda a: latsum.scale(a, [1, 2]), TypeError, r"shape \(2,\)"),
        (lambda a: latsum.scale(a, "2"), TypeError, "<U1"),
        (lambda a: latsum.scale(a, 2**53 + 1), ValueError, "not exact"),
        (lambda a: latsum.axpy(a, 1, 1j * a), TypeError, "array of float64"),
        (lambda a: latsum.axpy(a, 1, np.ones(4)), ValueError, r"\(4, 4\) and \(4,\)"),
        (
            lambda a: latsum.cg_update(1, *a[:3], np.ones(4, "f")),
            TypeError,
            "float64 and float32",
        ),
        (lambda _: latsum.minimum([1j]), TypeError, "complex128 have no minimum"),
        (lambda _: latsum.maximum([]), ValueError, r"shape \(0,\) has no maximum"),
        (lambda _: latsum.gaussian(3, -1), ValueError, "not -1"),
        (lambda _: latsum.gaussian(-3, 1), ValueError, "negative"),
        (lambda _: latsum.gaussian(3, 1, dtype=int), TypeError, "not .*int"),
        (lambda _: latsum.uniform(4, 1, box=[slice(0, 4, 2)]), ValueError, "no box"),
        (lambda _: latsum.uniform(4, 1, box=[slice(1)] * 2), ValueError, "no box"),
        (lambda _: latsum.average([1.0]), ValueError, "not 1"),
        (lambda a: latsum.average(a), ValueError, r"shape \(4, 4\)"),
        (lambda _: latsum.average([1j, 2]), TypeError, "complex"),
    ],
)
def test_a_wrong_call_says_why_and_changes_nothing(
    update: Callable[[Any], Any], kind: type[Exception], cause: str
) -> None:
    array = np.arange(16.0).reshape(4, 4)
    with pytest.raises(kind, match=cause):
        update(array)
    assert array.ravel().tolist() == list(range(16))


def test_arrays_that_interleave_are_apart() -> None:
    array = np.arange(4.0) + 10j
    latsum.axpy(array.real, np.float32(2), array.imag)
    latsum.axpy(array[::2], np.array(1j), array[1::2])
    assert array.tolist() == [10 + 31j, 21 + 10j, 12 + 33j, 23 + 10j]


def test_seeded_fields_have_the_bits_of_rust() -> None:
    """The numbers are those of `random_fields_keep_their_bits` in the suite."""
    for function, sums in [
        (latsum.gaussian, [4.362099933432027, -11.34860553411201]),
        (latsum.uniform, [2015.9478822390588, 2062.06021275666]),
    ]:
        assert latsum.sum(function((8, 8, 8, 8, 2), 42, site_axes=1), site_axes=1).tolist() == sums
        assert latsum.sum(function((8,) * 4, (42, 0, 0), dtype=complex)) == complex(*sums)
    assert len({latsum.uniform((), seed).item() for seed in [1, 2, (1, 1), (1, 0, 1)]}) == 4


def test_an_average_knows_of_autocorrelation_and_of_replicas() -> None:
    noise = latsum.gaussian(4000, 1)
    assert latsum.average(noise).autocorrelation_time == pytest.approx(0.5, abs=0.05)
    repeated = latsum.average(np.repeat(noise, 8))
    assert repeated.autocorrelation_time == pytest.approx(4, rel=0.15)
    assert repeated.error == pytest.approx(latsum.average(noise).error, rel=0.1)
    assert latsum.average([1], [3])[:2] == (2, 1)
