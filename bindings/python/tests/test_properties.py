"""Each function against an exact reference, over shapes, strides and dtypes."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

import latsum
import reference
from arrays import DTYPES
from reference import assert_same, fsum, site_products
from strategies import Case, cases, held, repeatable

REAL_FACTORS = st.floats(-4, 4, allow_subnormal=False) | st.integers(-3, 3)
COMPLEX_FACTORS = REAL_FACTORS | st.builds(complex, REAL_FACTORS, REAL_FACTORS)


def terms(case: Case) -> dict[str, tuple[list[Any], Any]]:
    """The arrays of each reduction, and what it sums over sites."""
    a, b = case.arrays
    return {
        "sum": ([a], a),
        "norm2": ([a], site_products(a, a, case.site_axes).real),
        "inner_product": ([a, b], site_products(a, b, case.site_axes)),
    }


def check(function: Any, expected: Any, *arguments: Any, **options: Any) -> None:
    assert_same(function(*arguments, **options), expected)
    assert_same(function(*arguments, **options, exact=True).round(), expected)


@repeatable
@given(cases(2))
def test_whole_reductions(case: Case) -> None:
    (a, b), site_axes = case
    expected = {
        name: fsum(each, range(len(case.lattice))) for name, (_, each) in terms(case).items()
    }
    for name, arrays in ("sum", [a]), ("norm2", [a]), ("inner_product", [a, b]):
        check(getattr(latsum, name), expected[name], *arrays, site_axes=site_axes)
    both = latsum.inner_product_norm2(a, b, site_axes=site_axes)
    assert both == (expected["inner_product"], expected["norm2"])
    assert (latsum.vdot(a, b), latsum.vnorm2(a)) == (reference.vdot(a, b), reference.vdot(a, a))


@repeatable
@given(cases(2, least_axes=1), st.data())
def test_slices_axes_and_blocks(case: Case, data: st.DataObject) -> None:
    every, site_axes = range(len(case.lattice)), case.site_axes
    axes = data.draw(st.lists(st.sampled_from(every), unique=True))
    axis, keepdims = data.draw(st.sampled_from(every)), data.draw(st.booleans())
    sizes = [
        data.draw(st.sampled_from([k for k in range(1, 33) if n % k == 0])) for n in case.lattice
    ]
    cut = [part for n, size in zip(case.lattice, sizes, strict=True) for part in (n // size, size)]
    for name, (arrays, each) in terms(case).items():
        function, sliced = getattr(latsum, name), getattr(latsum, f"slice_{name}")
        others = [other for other in every if other != axis]
        check(sliced, fsum(each, others), *arrays, axis - len(every), site_axes=site_axes)
        expected = np.expand_dims(fsum(each, axes), axes if keepdims else ())
        check(function, expected, *arrays, axes, keepdims=keepdims, site_axes=site_axes)
        expected = fsum(each.reshape(*cut, *each.shape[len(every) :]), range(1, len(cut), 2))
        check(function, expected, *arrays, blocks=sizes, site_axes=site_axes)


@repeatable
@given(cases(), st.data())
def test_indexed_sums(case: Case, data: st.DataObject) -> None:
    (a,), site_axes = case
    index = data.draw(held(case.lattice, data.draw(st.sampled_from(["int32", "int64", "uint8"]))))
    expected = np.array([fsum(a[index == k], [0]) for k in range(100)])
    check(latsum.indexed_sum, expected, a, index, 100, site_axes=site_axes)


@repeatable
@given(cases(3))
def test_block_products(case: Case) -> None:
    arrays, site_axes = case
    expected = np.array([[fsum(site_products(x, y, site_axes)) for y in arrays] for x in arrays])
    check(latsum.gram_matrix, expected, arrays, site_axes=site_axes)
    check(latsum.block_inner_product, expected[:, 1:], arrays, arrays[1:], site_axes=site_axes)


@repeatable
@given(cases(2, least_axes=1, least_side=1), st.data())
def test_momenta_whose_phases_are_exact(case: Case, data: st.DataObject) -> None:
    (a, b), site_axes = case
    axis = data.draw(st.sampled_from(range(len(case.lattice))))
    others = [other for other in range(len(case.lattice)) if other != axis]
    # A phase moves by whole quarter turns, if at all.
    steps = [n // math.gcd(n, 4) for n in np.take(case.lattice, others).tolist()]
    momenta = [[step * data.draw(st.integers(-5, 5)) for step in steps] for _ in range(2)]

    def expected(each: Any) -> Any:
        x, sums = np.indices(each.shape), []
        for momentum in momenta:
            turns = (4 * n // case.lattice[d] * x[d] for n, d in zip(momentum, others, strict=True))
            sums.append(
                fsum(np.array([1, -1j, -1, 1j])[sum(turns) % 4] * each.astype(complex), others)
            )
        return np.array(sums)

    check(latsum.slice_momentum_sums, expected(a), a, axis, momenta, site_axes=site_axes)
    mesons = expected(site_products(a, b, site_axes))[..., None, None]
    check(latsum.slice_block_inner_product, mesons, [a], [b], axis, momenta, site_axes=site_axes)


@repeatable
@given(cases(least_side=1))
def test_extrema(case: Case) -> None:
    (a,), site_axes = case

    def first(values: Any, position: Any) -> Any:
        return values.flat[position], np.unravel_index(position, values.shape)

    norms = site_products(a, a, site_axes).real
    assert latsum.max_site_norm2(a, site_axes=site_axes) == first(norms, norms.argmax())
    assert latsum.minimum(a.real) == first(a.real, a.real.argmin())
    assert latsum.maximum(a.real) == first(a.real, a.real.argmax())


@repeatable
@given(cases(2, dtypes=DTYPES, written=1), st.data())
def test_updates(case: Case, data: st.DataObject) -> None:
    (y, x), site_axes = case
    x, factors = (x, COMPLEX_FACTORS) if np.iscomplexobj(y) else (x.real, REAL_FACTORS)
    a, b, start = data.draw(factors), data.draw(factors), y.copy()
    y[...] = 0
    around = y.base.copy()

    def norm2(new: Any) -> Any:
        return fsum(site_products(new, new, site_axes).real)

    added, both = reference.axpby(a, x, 1, start), reference.axpby(a, x, b, start)
    for update, expected, norm in [
        (lambda: latsum.assign(y, x), x.astype(y.dtype), None),
        (lambda: latsum.scale(y, b), reference.axpby(0, x, b, start), None),
        (lambda: latsum.axpy(y, a, x), added, None),
        (lambda: latsum.basis.axpy(y, [a], [x]), added, None),
        (lambda: latsum.axpby(y, a, x, b), both, None),
        (lambda: latsum.axpy_norm2(y, a, x, site_axes=site_axes), added, norm2(added)),
        (lambda: latsum.axpy_vnorm2(y, a, x), added, reference.vdot(added, added)),
        (lambda: latsum.axpby_norm2(y, a, x, b, site_axes=site_axes), both, norm2(both)),
        (
            lambda: latsum.assign_axpby_norm2(y, a, x, b, start, site_axes=site_axes),
            both,
            norm2(both),
        ),
    ]:
        y[...] = start
        assert update() == norm
        assert_same(y, expected)
        y[...] = 0
        assert_same(y.base, around)


@repeatable
@given(st.sampled_from(DTYPES).flatmap(lambda d: cases(4, dtypes=[d], written=2)), REAL_FACTORS)
def test_the_update_of_conjugate_gradients(case: Case, alpha: float) -> None:
    (x, r, p, q), site_axes = case
    new_x, new_r = reference.axpby(alpha, p, 1, x), reference.axpby(-alpha, q, 1, r)
    norm2 = latsum.cg_update(alpha, x, p, r, q, site_axes=site_axes)
    assert norm2 == fsum(site_products(new_r, new_r, site_axes))
    assert_same([x, r], [new_x, new_r])


@repeatable
@given(cases(3, dtypes=["complex128"], written=1, least_side=1), st.data())
def test_a_basis(case: Case, data: st.DataObject) -> None:
    (fine, *vectors), site_axes = case
    counts = [data.draw(st.sampled_from([1, n])) for n in case.lattice]
    summed = [axis for axis, count in enumerate(counts) if count == 1]
    coarse = data.draw(held([*counts, 2], "complex128", is_written=True))
    latsum.basis.project(coarse, fine, vectors, site_axes=site_axes)
    for k, vector in enumerate(vectors):
        assert_same(
            coarse[..., k], fsum(site_products(vector, fine, site_axes), summed).reshape(counts)
        )

    def combined(factors: Any) -> Any:
        mul_add = np.vectorize(reference.mul_add, [complex])
        return mul_add(factors[1], vectors[1], mul_add(factors[0], vectors[0], 0))

    latsum.basis.promote(fine, coarse, vectors, site_axes=site_axes)
    assert_same(fine, combined([coarse[..., k].reshape(counts + [1] * site_axes) for k in (0, 1)]))
    rotated, q = (
        data.draw(held([2, *fine.shape], "complex128", is_written=True)),
        [0.3 + 1j, 2 - 0.7j],
    )
    rotated[...] = vectors
    latsum.basis.rotate([rotated[0, ...], rotated[1, ...]], [q])
    assert_same(rotated, [combined(q), vectors[1]])


@repeatable
@given(cases(dtypes=DTYPES), st.data())
def test_a_box_of_a_seeded_field(case: Case, data: st.DataObject) -> None:
    (a,), site_axes = case
    box = [slice(*sorted(data.draw(st.tuples(*[st.integers(0, n)] * 2)))) for n in case.lattice]
    for function in latsum.gaussian, latsum.uniform:
        whole = function(a.shape, (1, 2), dtype=a.dtype, site_axes=site_axes)
        part = function(a.shape, (1, 2), dtype=a.dtype, site_axes=site_axes, box=box)
        assert_same(part, whole[tuple(box)])


@repeatable
@given(cases(dtypes=[*DTYPES, ">f4"]))
def test_numpy_reads_what_is_written(case: Case) -> None:
    (a,) = case.arrays
    with TemporaryDirectory() as folder:
        latsum.write(path := Path(folder, "a.npy"), a, format="npy")
        assert_same(np.load(path), a.astype(a.dtype.name))


@repeatable
@given(cases(dtypes=["float32", "float64", "int32"], least_axes=1, least_side=2))
def test_a_mean(case: Case) -> None:
    series = case.arrays[0][(slice(None), *[0] * (case.arrays[0].ndim - 1))]
    assume(len(set(series.tolist())) > 1)
    found = latsum.average(series)
    assert found.mean == fsum(series) / len(series)
    assert found.error >= np.std(series.tolist(), ddof=1) / math.sqrt(len(series)) * (1 - 1e-12)
