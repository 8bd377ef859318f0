"""Results along axes, in blocks and in bins, and the operations on a basis."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import latsum
from arrays import SHAPE, noise
from latsum import basis
from reference import fsum


def test_empty_arrays_and_single_numbers_are_as_in_numpy() -> None:
    assert latsum.sum(np.empty((0, 3)), 0).tolist() == [0, 0, 0]
    assert latsum.inner_product(np.empty((0, 3)), np.empty((0, 3)), 1).shape == (0,)
    assert latsum.sum(np.ones((1, 1)), 0).tolist() == [1]
    assert latsum.sum(np.ones((2, 3)), np.arange(2)) == 6
    assert latsum.indexed_sum([], [], 2).tolist() == [0, 0]


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint8", ">i4", "uint64"])
def test_an_index_of_any_integers_names_the_bins(dtype: str) -> None:
    a = noise("complex64", 1)
    index = np.random.default_rng(1).integers(0, 6, SHAPE[2::-1]).astype(dtype).T
    expected = [fsum(a[index == k], (0,)) for k in range(6)] + [np.zeros(SHAPE[3:])]
    assert np.array_equal(latsum.indexed_sum(a, index, 7, site_axes=2), expected)
    assert np.array_equal(
        latsum.indexed_sum(a, index, 7, site_axes=2, exact=True).round(), expected
    )
    index[5, 1, 2] = 7
    with pytest.raises(ValueError, match=r"at \[5, 1, 2\] is 7, which names none of the 7 bins"):
        latsum.indexed_sum(a, index, 7, site_axes=2)


def check_basis(copy: Callable[[Any], Any], back: Callable[[Any], Any]) -> None:
    """Holds the operations against NumPy's, on arrays that `copy` makes."""
    start = np.random.default_rng(1).normal(size=(4, 6, 4, 3, 2)).view(complex)[..., 0]
    fine, vectors, q = copy(start[0].copy()), copy(start[1:].copy()), start[0, :2, :3, 0]
    basis.axpy(fine, [2, 0, -1], vectors)
    assert np.allclose(back(fine), start[0] + 2 * start[1] - start[3], rtol=1e-14)
    basis.rotate(vectors, q)
    assert np.allclose(back(vectors), [*np.tensordot(q, start[1:], 1), start[3]], rtol=1e-13)

    coarse = copy(np.zeros((2, 2, 3), np.complex64))
    basis.orthonormalize(vectors, (3, 2), site_axes=1)
    basis.project(coarse, fine, vectors, site_axes=1)
    blocked = back(vectors).reshape(3, 2, 3, 2, 2, 3)
    assert np.allclose(np.einsum("jaxbyc,kaxbyc->abjk", blocked.conj(), blocked), np.eye(3))
    expected = np.einsum("kaxbyc,axbyc->abk", blocked.conj(), back(fine).reshape(2, 3, 2, 2, 3))
    assert np.allclose(back(coarse), expected)
    basis.promote(fine, coarse, vectors, site_axes=1)
    expected = np.einsum("abk,kaxbyc->axbyc", back(coarse), blocked).reshape(6, 4, 3)
    assert np.allclose(back(fine), expected, rtol=1e-13)


def test_a_basis_is_changed_in_place() -> None:
    check_basis(np.asarray, np.asarray)


def test_a_meson_field_is_a_fourier_transform() -> None:
    w, v = np.random.default_rng(1).normal(size=(2, 9, 3, 4, 5, 2, 2)).view(complex)[..., 0]
    found = latsum.slice_block_inner_product(w, v[:2], 1, [[0, 0], [1, -2]], site_axes=1)
    sites = np.einsum("iatbc,jatbc->abtij", w.conj(), v[:2])
    assert np.allclose(found, np.fft.fft2(sites, axes=(0, 1))[[0, 1], [0, -2]], rtol=1e-12)


def read_only() -> Any:
    return np.broadcast_to(np.ones(2), (2,))


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda: latsum.sum(np.ones((2, 3)), 2), ValueError, "no axis 2"),
        (lambda: latsum.sum(np.ones((2, 3)), (0, -2)), ValueError, "twice"),
        (lambda: latsum.sum(np.ones(2), 0.0), TypeError, "float"),
        (lambda: latsum.sum(np.ones((2, 6)), blocks=(1, 4)), ValueError, r"\[1, 2, 3, 6\]"),
        (lambda: latsum.sum(np.ones(2), 0, blocks=[1]), ValueError, "not both"),
        (lambda: latsum.indexed_sum([1.0], [0.0], 1), TypeError, "integers, not float64"),
        (lambda: latsum.indexed_sum([1.0], [0, 0], 1), ValueError, r"shape \(2,\)"),
        (lambda: latsum.indexed_sum([1.0], [-1], 1), ValueError, "is -1"),
        (lambda: latsum.indexed_sum([1.0], [0], -1), ValueError, "-1 bins"),
        (lambda: latsum.indexed_sum([1.0], [0], 1 << 50), MemoryError, "PiB"),
        (lambda: basis.axpy([1.0], [1.0], [[1.0]]), TypeError, "no list"),
        (lambda: basis.axpy(read_only(), [1.0], [np.ones(2)]), ValueError, "read-only"),
        (lambda: basis.axpy(np.ones(2), [1j], [np.ones(2)]), TypeError, "complex factor"),
        (lambda: basis.rotate([np.ones(2), np.ones(2, "f")], np.eye(2)), TypeError, "one dtype"),
        (
            lambda: basis.rotate([np.ones(2), np.ones(4)[::2]], np.eye(2)),
            ValueError,
            "same strides",
        ),
        (lambda: basis.promote(np.ones(2), [[1j]], [np.ones(2)]), TypeError, "one of complex128"),
        (lambda: basis.rotate([np.ones(2)] * 2, np.eye(2)), ValueError, "overlaps"),
        (lambda: basis.rotate(np.ones((2, 2)), np.eye(3)), ValueError, "need the shape"),
        (
            lambda: basis.project(np.ones((3, 1)), np.ones(4), [np.ones(4)]),
            ValueError,
            "coarsening",
        ),
        (lambda: basis.orthonormalize(np.zeros((1, 2)), [1]), ValueError, "vector 0 is 0"),
    ],
)
def test_what_does_not_fit_is_an_error(
    call: Callable[[], Any], kind: type[Exception], cause: str
) -> None:
    with pytest.raises(kind, match=cause):
        call()
