"""Sums that are not rounded."""

import doctest
import pickle
import sys

import numpy as np
import pytest

import latsum
from arrays import DTYPES, noise
from latsum import ExactSum


@pytest.mark.parametrize("dtype", DTYPES)
def test_pickled_shares_add_up_to_the_whole(dtype: str) -> None:
    a = noise(dtype, 1)
    shares = [pickle.loads(pickle.dumps(latsum.sum(share, site_axes=2, exact=True))) for share in a]
    total = sum(shares)
    assert total == latsum.sum(a, site_axes=2, exact=True)
    assert total.shape == (4, 3)
    assert np.array_equal(total.round(), latsum.sum(a, site_axes=2))
    assert total - shares[0] == latsum.sum(a[1:], site_axes=2, exact=True)


def test_numbers_add_exactly() -> None:
    assert float(1e16 - (ExactSum(1e16) + 0.25)) == -0.25
    assert complex(np.float64(1e16) + ExactSum(1 + 2j) - 1e16) == 1 + 2j
    assert (np.array([1e16, 2]) + ExactSum([1, 1]) - 1e16).round().tolist() == [1, 3 - 1e16]
    assert len({ExactSum(0.5) + 0.5, ExactSum(1), ExactSum(1) + 1e-300}) == 2


def test_sums_broadcast_and_become_complex() -> None:
    total = ExactSum()
    assert not total
    total += ExactSum([1, 2j])
    assert (total - ExactSum([[1], [2]])).round().tolist() == [[0, 2j - 1], [-1, 2j - 2]]


def test_sums_are_indexed_as_arrays_are() -> None:
    values = np.arange(6.0).reshape(2, 3) * (1 + 1j)
    sums = ExactSum(values) + 1e300
    for index in 1, (0, -1), (..., slice(None, None, -2)), values.real > 2, (None, [1, 1]):
        assert np.array_equal((sums[index] - 1e300).round(), values[index])
    assert list(sums) == [sums[0], sums[1]]
    assert np.sum([sums, sums]) == sums + sums
    with pytest.raises(IndexError):
        sums[2]
    with pytest.raises(TypeError, match="no elements"):
        list(ExactSum(1))


def test_unequal_sums_print_differently() -> None:
    large, hidden = ExactSum(np.ones(2000)), np.zeros(2000)
    hidden[1000] = 1e-300
    sums = [ExactSum(1), ExactSum(1) + 1e-300, ExactSum(1 + 0j), large, large + hidden]
    assert len({repr(each) for each in sums}) == len(sums)
    assert repr(ExactSum(0.5) + 0.5) == repr(ExactSum(1))


def test_what_cannot_be_added_exactly_is_refused() -> None:
    with pytest.raises(ValueError, match=r"\(3,\).*\(2,\)"):
        ExactSum([1, 2, 3]) + ExactSum([1, 2])
    with pytest.raises(ValueError, match="9007199254740993"):
        ExactSum(2**53 + 1)
    with pytest.raises(TypeError):
        ExactSum("1")


def test_stored_pickles_stay_readable() -> None:
    one = b"LSUM\1\0\0\0" + (1 << 1074).to_bytes(272, "little")
    stored = b"\x80\x03clatsum\nExactSum\n)\x81)\x89B\x18\x01\0\0" + one + b"\x87b."
    assert pickle.loads(stored) == ExactSum(1)
    with pytest.raises(ValueError, match="its version is 2"):
        pickle.loads(stored.replace(b"LSUM\1", b"LSUM\2")).round()


def test_the_examples_in_the_docstrings_hold() -> None:
    runner = doctest.DocTestRunner()
    for module in [each for name, each in sys.modules.items() if name.split(".")[0] == "latsum"]:
        for example in doctest.DocTestFinder().find(module, module=False, globs=vars(module)):
            runner.run(example)
    assert (runner.failures, runner.tries >= 30) == (0, True)
