//! Even and odd halves of a lattice, with and without a fifth dimension.

use latsum::{Backend, Field, Geometry, Lanes, Lattice, LatticeMut, Parity, Shape};

use super::assert_error;
use super::reference::Plain;

pub(crate) fn halves_are_picked_and_set(backend: &impl Backend) {
    let four = Geometry::new([4, 4, 4, 8]).unwrap();
    for (geometry, lanes, first_in_parity) in [
        (four.clone(), Lanes::Auto, 0),
        (four.with_fifth_dimension(3).unwrap(), Lanes::Count(4), 1),
        (Geometry::new([6, 2]).unwrap(), Lanes::Count(4), 0),
    ] {
        let shape = Shape::from(&geometry).with_lanes(lanes);
        let whole = Field::<[f64; 3], _>::gaussian(backend, shape, 1).unwrap();
        let mut rebuilt = whole.zeros_like().unwrap();
        for (parity, remainder) in [(Parity::Odd, 1), (Parity::Even, 0)] {
            let half = whole.pick_checkerboard(parity).unwrap();
            let mut expected = Plain::of(&whole).sites;
            expected.retain(|(x, _)| x[first_in_parity..].iter().sum::<usize>() % 2 == remainder);
            assert_eq!(Plain::of(&half).sites, expected, "{half:?}");
            assert_eq!(half.peek(&expected[3].0).unwrap().to_vec(), expected[3].1);

            let seeded = Field::<[f64; 3], _>::gaussian(backend, half.shape(), 1).unwrap();
            assert_eq!(seeded.to_sites().unwrap(), half.to_sites().unwrap());

            let before = rebuilt.exact_norm2().unwrap();
            rebuilt.set_checkerboard(&half).unwrap();
            assert_eq!(rebuilt.exact_norm2().unwrap() - before, half.exact_norm2().unwrap());
        }
        assert_eq!(rebuilt.to_sites().unwrap(), whole.to_sites().unwrap());
    }
}

pub(crate) fn mixed_parities_are_errors(backend: &impl Backend) {
    let zeros = |geometry| Field::<[f64; 3], _>::zeros(backend, geometry).unwrap();
    let geometry = Geometry::new([4, 4]).unwrap();
    let [mut even, odd] =
        [Parity::Even, Parity::Odd].map(|p| zeros(geometry.checkerboard(p).unwrap()));
    let cause = "on a 4x4 even lattice, but found one on a 4x4 odd lattice";
    assert_error(even.inner_product(&odd), cause);
    assert_error(even.axpy(1.0, &odd), cause);
    assert_error(odd.pick_checkerboard(Parity::Even), cause);
    assert_error(even.set_checkerboard(&odd), "but found one on a 4x4 even lattice");
    assert_error(even.assign(&zeros(geometry.clone())), "but found one on a 4x4 lattice");
    assert_error(even.peek([1, 0]), "the site at [1, 0] is not on a 4x4 even lattice");

    let mut without_s = zeros(geometry.clone());
    let with_s = zeros(geometry.with_fifth_dimension(2).unwrap());
    assert_error(without_s.set_checkerboard(&with_s), "on a 2(s)x4x4 lattice");
    let uneven = zeros(Geometry::new([4, 3]).unwrap());
    assert_error(uneven.pick_checkerboard(Parity::Odd), "needs even extents, which a 4x3");
}
