"""The contract of docs/numerics.md, in `math.fsum` and exact fractions."""

import math
from fractions import Fraction
from typing import Any

import numpy as np


def doubles(a: Any) -> Any:
    return np.asarray(a, complex if np.iscomplexobj(a) else float)


def fsum(a: Any, axes: Any = None) -> Any:
    a = doubles(a)
    axes = tuple(range(a.ndim) if axes is None else axes)
    rows = np.moveaxis(a, axes, range(-len(axes), 0))
    sums = np.zeros(rows.shape[: a.ndim - len(axes)], a.dtype)
    for index in np.ndindex(sums.shape):
        re, im = math.fsum(rows[index].real.flat), math.fsum(rows[index].imag.flat)
        sums[index] = complex(re, im) if a.dtype.kind == "c" else re
    return sums


def fma(a: float, b: float, c: float) -> float:
    return float(Fraction(a) * Fraction(b) + Fraction(c))


def _chain(left: Any, right: Any) -> float:
    total = 0.0
    for x, y in zip(left.ravel().tolist(), right.ravel().tolist(), strict=True):
        total = fma(x, y, total)
    return total


def site_products(a: Any, b: Any, site_axes: int) -> Any:
    """The four chains, on each site."""
    a, b = doubles(a), doubles(b)
    products = np.zeros(a.shape[: a.ndim - site_axes], complex)
    for site in np.ndindex(products.shape):
        x, y = a[site], b[site]
        re = _chain(x.real, y.real) + _chain(x.imag, y.imag)
        products[site] = complex(re, _chain(x.real, y.imag) - _chain(x.imag, y.real))
    return products if "c" in a.dtype.kind + b.dtype.kind else products.real


def vdot(a: Any, b: Any) -> complex:
    def dot(x: Any, y: Any) -> Fraction:
        pairs = zip(x.ravel().tolist(), y.ravel().tolist(), strict=True)
        return sum((Fraction(p) * Fraction(q) for p, q in pairs), Fraction())

    a, b = doubles(a), doubles(b)
    return complex(
        dot(a.real, b.real) + dot(a.imag, b.imag), dot(a.real, b.imag) - dot(a.imag, b.real)
    )


def times(a: complex, x: complex) -> complex:
    return complex(a.real * x.real - a.imag * x.imag, a.real * x.imag + a.imag * x.real)


def mul_add(a: complex, x: complex, y: complex) -> complex:
    re, im = fma(a.real, x.real, y.real), fma(a.real, x.imag, y.imag)
    return complex(fma(-a.imag, x.imag, re), fma(a.imag, x.real, im))


def axpby(a: complex, x: Any, b: complex, y: Any) -> Any:
    """As it is stored in the dtype of `y`."""
    pairs = zip(doubles(x).ravel().tolist(), doubles(y).ravel().tolist(), strict=True)
    new = np.array([mul_add(a, p, times(b, q)) for p, q in pairs], complex).reshape(y.shape)
    return (new if np.iscomplexobj(y) else new.real).astype(y.dtype)


def assert_same(found: Any, expected: Any) -> None:
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(found, expected)
