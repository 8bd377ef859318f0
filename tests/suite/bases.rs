//! Many fields at once: meson fields, combinations, and the way to a coarse lattice and back.

use latsum::{
    Backend, Complex, Complex64, Field, Geometry, Lanes, Lattice, LatticeMut, Order, Parity, Real,
    Shape, Site, basis, block_inner_product, site_fn, slice_block_inner_product,
};

use super::lender::Lender;
use super::reference::{Plain, chains, parts};
use super::{assert_error, filled, shape};
use crate::support::numbers::{Kind, assert_same_bits};
use crate::support::oracle::TrueSum;

type Vectors<T, B> = Vec<Field<Vec<Complex<T>>, B>>;

fn vectors<S: Site, B: Backend>(
    backend: &B,
    shape: &Shape,
    seeds: std::ops::Range<u64>,
) -> Vec<Field<S, B>> {
    seeds.map(|seed| Field::gaussian(backend, shape.clone(), seed).unwrap()).collect()
}

fn lattice(extents: &[usize], lanes: usize, entries: usize) -> Shape {
    shape(&Geometry::new(extents).unwrap(), &Lanes::Count(lanes), entries)
}

/// `sum + a * x` on a site, as the contract has it.
fn add_scaled(sum: &mut [f64], a: &[f64], x: &[f64]) {
    for (sum, x) in sum.chunks_mut(a.len()).zip(x.chunks(a.len())) {
        sum[0] = a[0].mul_add(x[0], sum[0]);
        if let [re, im] = a {
            sum[0] = (-im).mul_add(x[1], sum[0]);
            sum[1] = im.mul_add(x[0], re.mul_add(x[1], sum[1]));
        }
    }
}

/// On a GPU of the right kind, these take the tensor cores, and single products do not.
pub(crate) fn large_blocks_have_the_bits_of_single_products<B: Lender>(backend: &B) {
    let mut kinds = Kind::ALL.into_iter().cycle();
    for (rows, columns, shape) in
        [(70, 33, lattice(&[3, 7], 1, 12)), (9, 12, lattice(&[8, 6, 2, 4], 32, 3))]
    {
        let mut left: Vectors<f64, B> = vectors(backend, &shape, 0..rows);
        let right: Vectors<f64, B> = vectors(backend, &shape, 100..100 + columns);
        // Products of these underflow, overflow, and pass what a pair can hold.
        for (field, seed) in left.iter_mut().zip(0..8) {
            *field = filled(backend, &shape, kinds.next().unwrap(), seed);
        }
        let plain: Vec<_> = right.iter().map(Plain::of).collect();
        for (x, row) in left.iter().zip(block_inner_product(&left, &right).unwrap()) {
            let x = Plain::of(x);
            let singly =
                plain.iter().flat_map(|y| x.inner_product(y, true).map(|sum| sum.rounded::<f64>()));
            assert_same_bits(&parts(&row), &singly.collect::<Vec<_>>(), &shape);
        }
    }

    let shape = shape(&Geometry::new([4, 4, 6]).unwrap(), &Lanes::Split(vec![1, 2, 2]), 5);
    let reals = |seed: i32| (0..960).map(|k| f64::from(k * seed).sin() as f32).collect::<Vec<_>>();
    let mut arrays: Vec<_> = (1..5).map(|seed| backend.array(&reals(seed)).unwrap()).collect();
    let lend =
        |array| backend.lend::<Vec<Complex<f32>>>(array, 0, shape.clone(), Order::Grid).unwrap();
    let (left, right): (Vec<_>, Vectors<f64, B>) =
        (arrays.iter_mut().map(lend).collect(), vectors(backend, &shape, 0..3));
    let singly: Vec<Vec<_>> =
        left.iter().map(|x| right.iter().map(|y| x.inner_product(y).unwrap()).collect()).collect();
    assert_eq!(block_inner_product(&left, &right).unwrap(), singly);

    let real = vectors::<Vec<f64>, _>(backend, &shape, 0..3);
    assert_eq!(
        block_inner_product(&real, &real).unwrap()[2][1],
        real[2].inner_product(&real[1]).unwrap()
    );
}

pub(crate) fn meson_fields_are_momentum_sums_of_site_products<B: Backend>(backend: &B) {
    let geometry = Geometry::new([4, 6, 2, 8]).unwrap();
    let momenta: Vec<_> = (0..13).map(|n| [n, 1 - n, n * n]).collect();
    for (sites, axis, momenta) in [
        (geometry.clone(), 3, &momenta[..]),
        (geometry.checkerboard(Parity::Odd).unwrap(), 0, &momenta[..2]),
    ] {
        let shape = shape(&sites, &Lanes::Count(8), 1);
        let [w, v] =
            [0..5, 5..8].map(|seeds| vectors::<[Complex<f64>; 3], B>(backend, &shape, seeds));
        let found = slice_block_inner_product(&w, &v, axis, momenta).unwrap();
        let mut product = Field::<Complex<f64>, B>::zeros(backend, shape).unwrap();
        for (i, j) in (0..15).map(|k| (k / 3, k % 3)) {
            site_fn!(
                [product = &mut product, w = &w[i], v = &v[j]],
                product.set(w.inner_product(v))
            )
            .run()
            .unwrap();
            let expected = product.slice_momentum_sums(axis, momenta).unwrap().concat().concat();
            let own: Vec<_> = found.iter().flatten().map(|matrix| matrix[i][j]).collect();
            assert_same_bits(&parts(&own), &parts(&expected), &(&sites, i, j));
        }
        assert_error(slice_block_inner_product(&w, &v, 4, momenta), "there is no direction 4");
        assert!(slice_block_inner_product(&w, &v, 0, &[[0; 3]; 0]).unwrap().is_empty());
    }
}

pub(crate) fn many_axpys_have_the_bits_of_single_ones<B: Backend>(backend: &B) {
    for (shape, count) in [(lattice(&[7, 5, 11], 16, 7), 70), (lattice(&[64, 3], 1, 3), 3)] {
        let x: Vectors<f64, B> = vectors(backend, &shape, 0..count);
        let mut y = Field::<Vec<Complex<f32>>, B>::gaussian(backend, shape.clone(), 99).unwrap();
        let mut singly = y.to_field().unwrap();
        let real: Vec<_> = (0..count).map(|k| (k as f64).cos()).collect();
        let complex: Vec<_> = real.iter().map(|&a| Complex64::new(a, 0.3 - a)).collect();
        basis::axpy(&mut y, &real, &x).and_then(|()| basis::axpy(&mut y, &complex, &x)).unwrap();
        real.iter().zip(&x).for_each(|(&a, x)| singly.axpy(a, x).unwrap());
        complex.iter().zip(&x).for_each(|(&a, x)| singly.axpy(a, x).unwrap());
        assert_same_bits(&y.to_reals().unwrap(), &singly.to_reals().unwrap(), &shape);
    }
}

fn check_rotation<T: Real>(
    before: &[Plain],
    q: &[Vec<Vec<f64>>],
    after: &[impl Lattice<Site: Site<Real = T>>],
) {
    for (row, field) in after.iter().enumerate() {
        let mut expected = before[row].reals();
        if let Some(factors) = q.get(row) {
            expected.fill(0.0);
            factors.iter().zip(before).for_each(|(a, x)| add_scaled(&mut expected, a, &x.reals()));
        }
        let expected: Vec<_> = expected.into_iter().map(T::from_f64).collect();
        assert_same_bits(&Plain::of(field).reals(), &expected, &row);
    }
}

pub(crate) fn a_rotation_is_a_chain_for_each_row<B: Backend>(backend: &B) {
    for (shape, rows, columns) in
        [(lattice(&[7, 5, 3], 16, 3), 9, 11), (lattice(&[300], 1, 2), 1, 1)]
    {
        let mut fields: Vectors<f32, B> = vectors(backend, &shape, 0..columns);
        let row = |j: u64| {
            (0..columns).map(|k| Complex64::from_polar(0.4, (j * 31 + k * k) as f64)).collect()
        };
        let q: Vec<Vec<_>> = (0..rows).map(row).collect();
        let listed = |parts: usize| -> Vec<Vec<_>> {
            q.iter()
                .map(|row| row.iter().map(|a| [a.re, a.im][..parts].to_vec()).collect())
                .collect()
        };
        let before: Vec<_> = fields.iter().map(Plain::of).collect();
        basis::rotate(&mut fields, &q).unwrap();
        check_rotation(&before, &listed(2), &fields);

        let before: Vec<_> = fields.iter().map(Plain::of).collect();
        basis::rotate(&mut fields, &listed(1).iter().map(|row| row.concat()).collect::<Vec<_>>())
            .unwrap();
        check_rotation(&before, &listed(1), &fields);
    }
}

/// Holds both ways against their definitions. `E` is a real or a complex number.
fn project_and_promote<E: latsum::FixedSite<Scalar = f64>, B: Backend>(
    backend: &B,
    fine: &Shape,
    coarse: Shape,
    count: usize,
) {
    let (fields, mut f) = (
        vectors::<Vec<E>, B>(backend, fine, 0..count as u64),
        vectors::<Vec<E>, B>(backend, fine, 90..91).remove(0),
    );
    let mut c = Field::<Vec<E>, B>::zeros(backend, coarse.with_site_len(count)).unwrap();
    basis::project(&mut c, &f, &fields).unwrap();

    let (plain, plain_f, plain_c): (Vec<_>, _, _) =
        (fields.iter().map(Plain::of).collect(), Plain::of(&f), Plain::of(&c));
    let (extents, counts) = (f.geometry().extents(), c.geometry().extents());
    let block_of = |x: &[usize]| {
        let directions = x.iter().zip(extents).skip(extents.len() - counts.len()).zip(counts);
        c.geometry()
            .index(directions.map(|((x, extent), count)| x / (extent / count)).collect::<Vec<_>>())
            .unwrap()
    };
    let mut terms = vec![Vec::new(); plain_c.reals().len()];
    let mut promoted = Vec::new();
    for (site, (x, f)) in plain_f.sites.iter().enumerate() {
        let (block, mut sum) = (block_of(x), vec![0.0; f.len()]);
        for (k, vector) in plain.iter().map(|vector| &vector.sites[site].1).enumerate() {
            let product = chains(vector, f, E::REALS == 2);
            (0..E::REALS)
                .for_each(|part| terms[(block * count + k) * E::REALS + part].push(product[part]));
            add_scaled(&mut sum, &plain_c.sites[block].1[k * E::REALS..][..E::REALS], vector);
        }
        promoted.extend(sum);
    }
    let projected: Vec<_> =
        terms.into_iter().map(|terms| TrueSum::of(terms).rounded::<f64>()).collect();
    assert_same_bits(&plain_c.reals(), &projected, fine);
    basis::promote(&mut f, &c, &fields).unwrap();
    assert_same_bits(&Plain::of(&f).reals(), &promoted, fine);
}

pub(crate) fn project_and_promote_follow_their_definitions(backend: &impl Backend) {
    let fine = lattice(&[4, 4, 4, 12], 16, 6);
    project_and_promote::<Complex<f64>, _>(
        backend,
        &fine,
        fine.coarsened([2, 4, 2, 3]).unwrap(),
        67,
    );
    // These straddle the virtual nodes.
    project_and_promote::<Complex<f64>, _>(
        backend,
        &fine,
        fine.coarsened([1, 2, 4, 4]).unwrap().with_lanes(Lanes::Count(4)),
        1,
    );

    let half = Geometry::new([8, 4, 2, 4]).unwrap().checkerboard(Parity::Odd).unwrap();
    let domain_wall = shape(&half.with_fifth_dimension(3).unwrap(), &Lanes::Count(4), 1);
    for coarse in [&[2, 2, 1, 2][..], &[1, 2, 2, 1, 2]] {
        let coarse = Geometry::new(coarse).unwrap().into();
        project_and_promote::<Complex<f64>, _>(backend, &domain_wall, coarse, 3);
    }
    let site_major = lattice(&[9, 10], 1, 5);
    project_and_promote::<f64, _>(backend, &site_major, site_major.coarsened([3, 2]).unwrap(), 3);
}

pub(crate) fn orthonormalization_is_gram_schmidt_in_each_block<B: Backend>(backend: &B) {
    let (shape, blocks) = (lattice(&[4, 4, 4, 12], 16, 6), [2, 4, 2, 3]);
    let mut fields: Vectors<f64, B> = vectors(backend, &shape, 0..4);
    let mut plain: Vec<_> = fields.iter().map(Plain::of).collect();
    basis::orthonormalize(&mut fields, blocks).unwrap();

    let block_of = |x: &[usize]| x.iter().zip(blocks).map(|(x, size)| x / size).collect::<Vec<_>>();
    let mut order: Vec<_> = (0..plain[0].sites.len()).collect();
    order.sort_by_key(|&site| block_of(&plain[0].sites[site].0));
    for sites in order.chunks(blocks.iter().product()) {
        let product = |a: &Plain, b: &Plain| {
            let part = |part| {
                TrueSum::of(sites.iter().map(|&k| chains(&a.sites[k].1, &b.sites[k].1, true)[part]))
            };
            [0, 1].map(|k| part(k).rounded::<f64>())
        };
        for number in 0..plain.len() {
            let (done, [vector, ..]) = plain.split_at_mut(number) else { unreachable!() };
            for earlier in &*done {
                let overlap = product(earlier, vector).map(|part| -part);
                sites.iter().for_each(|&k| {
                    add_scaled(&mut vector.sites[k].1, &overlap, &earlier.sites[k].1)
                });
            }
            let factor = 1.0 / product(vector, vector)[0].sqrt();
            sites
                .iter()
                .for_each(|&k| vector.sites[k].1.iter_mut().for_each(|real| *real *= factor));
        }
    }
    fields.iter().zip(&plain).for_each(|(found, plain)| {
        assert_same_bits(&Plain::of(found).reals(), &plain.reals(), &"vector")
    });
    assert!(fields[3].inner_product(&fields[1]).unwrap().norm() < 1e-14);

    fields[1] = Field::from_fn(backend, shape, |x| vec![Complex::new(f64::from(x[3] < 9), 0.0); 6])
        .unwrap();
    assert_error(
        basis::orthonormalize(&mut fields, blocks),
        "block [0, 0, 0, 3], the squared norm of what is left of basis vector 1 is 0",
    );
}

pub(crate) fn a_basis_that_does_not_fit_is_an_error_that_changes_nothing<B: Backend>(backend: &B) {
    let shape = lattice(&[4, 6], 4, 2);
    let mut fields = vectors::<Vec<f64>, B>(backend, &shape, 0..3);
    let (mut y, before) = (fields[0].to_field().unwrap(), fields[0].to_reals().unwrap());
    let coarse = |extents: &[usize], len| {
        Field::<Vec<f32>, B>::zeros(backend, lattice(extents, 1, len)).unwrap()
    };
    assert_error(basis::axpy(&mut y, &[1.0; 2], &fields), "expected 3 factors, but found 2");
    assert_error(basis::axpy(&mut y, &[Complex64::I; 3], &fields), "a complex factor cannot");
    assert_error(
        basis::rotate(&mut fields, &[[1.0; 3]; 4]),
        "expected 3 rows at most, but found 4",
    );
    assert_error(
        basis::rotate(&mut fields, &[[1.0; 2]]),
        "expected 3 factors in a row, but found 2",
    );
    assert_error(
        basis::promote(&mut y, &coarse(&[2, 2], 2), &fields),
        "expected 3 reals on a coarse site, but found 2",
    );
    assert_error(
        basis::project(&mut coarse(&[2, 4], 3), &y, &fields),
        "extents among [1, 2, 4] x [1, 2, 3, 6]",
    );
    assert_error(basis::orthonormalize(&mut fields, [3, 3]), "do not divide");
    fields[2] = fields[2].to_lanes(Lanes::Count(2)).unwrap();
    assert_error(basis::rotate(&mut fields, &[[1.0; 3]]), "field 2 has 2 lanes");
    assert_error(basis::orthonormalize(&mut fields, [2, 3]), "field 2 has 2 lanes");
    fields[2] = vectors(backend, &lattice(&[6, 4], 4, 2), 0..1).remove(0);
    assert_error(basis::axpy(&mut y, &[1.0; 3], &fields), "found one on a 6x4 lattice");
    assert_eq!([y.to_reals().unwrap(), fields[0].to_reals().unwrap()], [before.clone(), before]);
}
