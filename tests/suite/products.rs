//! Inner products, one at a time and in blocks.

use latsum::{
    Backend, Complex, Complex64, Field, Geometry, Lanes, Lattice, Like, Shape, Spinor,
    block_inner_product, gram_matrix,
};

use super::reference::{Plain, parts};
use super::{assert_error, awkward_shapes, filled, line};
use crate::support::numbers::{Kind, assert_same_bits};

fn compare<L: Lattice>(x: &L, y: &impl Like<L>, is_complex: bool) {
    let (plain, context) = (Plain::of(x), x.layout());
    let truth = plain.inner_product(&Plain::of(y), is_complex);
    let [re, im] = truth.each_ref().map(|sum| sum.rounded::<f64>());
    let norm2 = plain.inner_product(&plain, is_complex)[0].rounded::<f64>();

    let (fused, exact) = (x.inner_product_norm2(y).unwrap(), x.exact_inner_product(y).unwrap());
    assert_same_bits(&parts(&[x.inner_product(y).unwrap(), fused.0]), &[re, im, re, im], context);
    assert_same_bits(&[x.inner_product_re(y).unwrap(), fused.1], &[re, norm2], context);
    truth[0].assert_is(&exact.re.to_bytes());
    truth[1].assert_is(&exact.im.to_bytes());
}

pub(crate) fn inner_products_follow_the_documented_chains(backend: &impl Backend) {
    let kinds = [Kind::Band(9), Kind::Decaying, Kind::Sparse, Kind::Extreme, Kind::NonFinite];
    for (shape, kind) in awkward_shapes(5).into_iter().zip(kinds.into_iter().cycle()) {
        let x = filled::<Vec<Complex<f64>>, _>(backend, &shape, kind, 1);
        compare(&x, &filled::<Vec<Complex<f32>>, _>(backend, &shape, Kind::Band(3), 2), true);
        let x = Field::<Vec<Complex<f64>>, _>::gaussian(backend, shape.clone(), 3).unwrap();
        compare(
            &x.view(),
            &Field::<Vec<Complex<f32>>, _>::uniform(backend, shape, 4).unwrap(),
            true,
        );
    }
    let shape = Shape::from(Geometry::new([30, 7]).unwrap()).with_site_len(3);
    let x = Field::<Vec<f32>, _>::gaussian(backend, shape, 5).unwrap();
    compare(&x, &x.to_lanes(Lanes::Count(2)).unwrap(), false);
}

pub(crate) fn inner_products_are_hermitian(backend: &impl Backend) {
    let geometry = Geometry::new([8, 8, 8, 12]).unwrap();
    let [x, y] =
        [1, 2].map(|seed| Field::<Spinor<f64>, _>::gaussian(backend, &geometry, seed).unwrap());
    assert_eq!(x.inner_product(&y).unwrap(), y.inner_product(&x).unwrap().conj());
    assert_eq!(x.inner_product(&x).unwrap(), x.norm2().unwrap().into());
}

pub(crate) fn a_product_with_ones_is_the_exact_sum(backend: &impl Backend) {
    let terms = line(backend, &[1e16, 1.0, -1e16, 1.0].repeat(1 << 16));
    assert_eq!(terms.inner_product_re(&line(backend, &vec![1.0; 1 << 18])).unwrap(), 131_072.0);
}

pub(crate) fn fields_that_do_not_fit_together_are_errors(backend: &impl Backend) {
    let field = |extents: &[usize], len| {
        let shape = Shape::from(Geometry::new(extents).unwrap()).with_site_len(len);
        Field::<Vec<f32>, _>::zeros(backend, shape).unwrap()
    };
    let x = field(&[4, 6], 3);
    assert_error(x.inner_product(&field(&[6, 4], 3)), "on a 4x6 lattice, but found one on a 6x4");
    assert_error(x.inner_product(&field(&[4, 6], 2)), "expected 3 reals a site, but found 2");
    assert_error(gram_matrix(&[x, field(&[24], 3)]), "but found one on a 24 lattice");
    assert_eq!(field(&[0], 3).inner_product(&field(&[0], 3)).unwrap(), Complex64::ZERO);
}

/// 2⁴ spinors, whose 192 entries all have one value.
fn constant<B: Backend>(backend: &B, value: Complex64) -> Field<Spinor<f64>, B> {
    let reals = [value.re, value.im].repeat(192);
    Field::from_reals(backend, Geometry::new([2; 4]).unwrap(), &reals).unwrap()
}

pub(crate) fn blocks_of_any_shape_are_right(backend: &impl Backend) {
    let fields = |first: usize, count| -> Vec<_> {
        (first..first + count).map(|value| constant(backend, (value as f64).into())).collect()
    };
    for (rows, columns) in [(8, 129), (16, 1), (1, 61), (0, 3), (3, 0)] {
        let row = |a| (0..columns).map(|b| ((192 * (a + 1) * (1000 + b)) as f64).into()).collect();
        let expected: Vec<Vec<Complex64>> = (0..rows).map(row).collect();
        assert_eq!(
            block_inner_product(&fields(1, rows), &fields(1000, columns)).unwrap(),
            expected
        );
    }
}

pub(crate) fn hermitian_blocks_of_odd_size_are_right(backend: &impl Backend) {
    for count in [3, 5, 7, 19] {
        let numbers = || (0..count).map(f64::from);
        let fields: Vec<_> = numbers().map(|a| constant(backend, Complex64::new(1.0, a))).collect();
        for (a, row) in numbers().zip(gram_matrix(&fields).unwrap()) {
            let expected = numbers().flat_map(|b| [192.0 * (1.0 + a * b), 192.0 * (b - a)]);
            assert_same_bits(&parts(&row), &expected.collect::<Vec<_>>(), &count);
        }
    }
}

pub(crate) fn blocks_have_the_bits_of_single_products(backend: &impl Backend) {
    let shape =
        |lanes| Shape::from(Geometry::new([9, 8, 4]).unwrap()).with_lanes(lanes).with_site_len(5);
    let lanes = |k| if k == 4 { Lanes::Count(4) } else { Lanes::Auto };
    let kind = |k| if k == 7 { Kind::NonFinite } else { Kind::Band(0) };
    let left: Vec<Field<Vec<Complex<f64>>, _>> =
        (0..11).map(|k| Field::gaussian(backend, shape(lanes(k)), k).unwrap()).collect();
    let mut right: Vec<Field<Vec<Complex<f32>>, _>> =
        (0..10).map(|k| filled(backend, &shape(Lanes::Auto), kind(k), k)).collect();
    right[5] = right[5].zeros_like().unwrap();

    fn compare_rows<L: Lattice>(left: &[L], right: &[impl Like<L>], block: Vec<Vec<Complex64>>) {
        assert_eq!(block.len(), left.len());
        for (x, row) in left.iter().zip(block) {
            let singly: Vec<_> = right.iter().map(|y| x.inner_product(y).unwrap()).collect();
            assert_same_bits(&parts(&row), &parts(&singly), x.layout());
        }
    }
    compare_rows(&left, &right, block_inner_product(&left, &right).unwrap());
    compare_rows(&right, &right, gram_matrix(&right).unwrap());
}
