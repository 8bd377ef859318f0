//! Site functions that read neighbours and coordinates.

use latsum::{
    Backend, Coordinates, Field, Geometry, Key, Lanes, Lattice, Neighbours, Parity, Shape, site_fn,
};

use super::reference::Plain;
use super::{assert_error, awkward_shapes};

/// A number that tells the coordinates.
fn label(x: &[usize]) -> f64 {
    x.iter().rev().fold(0, |label, x| 1000 * label + x) as f64
}

fn shifted<B: Backend>(
    to: &mut Field<f64, B>,
    from: &Field<f64, B>,
    shift: &[isize],
) -> latsum::Result<()> {
    let mut steps = [0; 6];
    steps[..shift.len()].copy_from_slice(shift);
    site_fn!([to, from = Neighbours(from), steps = Key(steps)], {
        let moves = steps.into_iter().enumerate().filter(|&(_, steps)| steps != 0);
        to.set(moves.fold(from, |from, (direction, steps)| from.shift(direction, steps)).get());
    })
    .run()
}

fn compare(backend: &impl Backend, sites: &Shape, source: Shape, shift: &[isize]) {
    let from = Field::from_fn(backend, source, label).unwrap();
    let mut to = Field::zeros(backend, sites.clone()).unwrap();
    let extents = to.geometry().extents().to_vec();
    let (shift, dropped) =
        (&shift[..extents.len()], extents.len() - from.geometry().extents().len());
    shifted(&mut to, &from, shift).unwrap();
    for (x, found) in Plain::of(&to).sites {
        let wrapped =
            |d: usize| (x[d] as i128 + shift[d] as i128).rem_euclid(extents[d] as i128) as usize;
        let expected: Vec<_> = (dropped..x.len()).map(wrapped).collect();
        assert_eq!(found, [label(&expected)], "{x:?} + {shift:?} from {from:?} to {to:?}");
    }
}

pub(crate) fn neighbours_wrap_in_every_layout(backend: &impl Backend) {
    for shape in awkward_shapes(1) {
        // This keeps the parity in four dimensions, with a fifth or without.
        compare(backend, &shape, shape.clone(), &[1, -1, -1, 1, 1, 0]);
    }
}

pub(crate) fn neighbours_are_found_across_parities_lanes_and_dimensions(backend: &impl Backend) {
    let four = Geometry::new([8, 4, 4, 8]).unwrap();
    let five = four.with_fifth_dimension(3).unwrap();
    let [even, odd] = [Parity::Even, Parity::Odd].map(|p| four.checkerboard(p).unwrap());
    let [even_five, odd_five] = [&even, &odd].map(|half| half.with_fifth_dimension(3).unwrap());
    let lanes = |geometry: &Geometry, lanes| Shape::from(geometry).with_lanes(Lanes::Count(lanes));
    // Blocks of one site, in which the lanes of an outer site have x of both parities.
    let odd_blocks =
        |geometry: &Geometry| Shape::from(geometry).with_lanes(Lanes::Split(vec![1, 4, 4, 1]));
    for (sites, source, shift) in [
        (lanes(&even, 16), lanes(&odd, 16), &[1, 0, 0, 0][..]),
        (lanes(&odd, 16), lanes(&even, 16), &[1, 0, 0, 0]),
        (odd_blocks(&odd), odd_blocks(&even), &[1, 0, 0, 0]),
        (lanes(&odd, 16), lanes(&even, 16), &[0, 0, 0, -1]),
        (lanes(&even, 16), lanes(&four, 16), &[0, 0, 0, -1]),
        (lanes(&four, 16), lanes(&four, 2), &[-2, 9, isize::MIN, isize::MAX]),
        (lanes(&odd_five, 16), lanes(&even_five, 16), &[1, -1, 0, 0, 0]),
        (lanes(&even_five, 16), lanes(&four, 16), &[1, -1, 0, 0, 0]),
        (lanes(&five, 16), lanes(&four, 16), &[1, -1, 0, 0, 0]),
    ] {
        compare(backend, &sites, source, shift);
    }
}

pub(crate) fn a_neighbour_that_is_not_there_is_an_error(backend: &impl Backend) {
    let ones = |geometry: &Geometry| Field::from_fn(backend, geometry, |_| 1.0).unwrap();
    let whole = Geometry::new([4, 4]).unwrap();
    let [even, odd] = [Parity::Even, Parity::Odd].map(|p| whole.checkerboard(p).unwrap());
    for (sites, source, shift, cause) in [
        (&even, &even, [1, 0, 0], "the shift [1, 0] leads off a field on a 4x4 even lattice"),
        (&even, &odd, [1, -1, 0], "the shift [1, -1] leads off a field on a 4x4 odd lattice"),
        (&whole, &odd, [1, 0, 0], "from a 4x4 lattice, the shift [1, 0] leads off"),
        (&whole, &whole, [0, 0, 1], "there is no direction 2 on a 4x4 lattice"),
        (&whole, &Geometry::new([16]).unwrap(), [0; 3], "but found one on a 16 lattice"),
    ] {
        let mut to = Field::zeros(backend, sites).unwrap();
        assert_error(shifted(&mut to, &ones(source), &shift), cause);
        assert_eq!(to.to_sites().unwrap(), vec![0.0; sites.volume()]);
    }
    let field = ones(&whole);
    assert_error(site_fn!([f = &field, x = Coordinates], f * x.along(9)).run(), "no direction 9");
}

pub(crate) fn a_site_knows_where_it_is(backend: &impl Backend) {
    for shape in awkward_shapes(1) {
        let mut field = Field::<[f64; 2], _>::zeros(backend, shape).unwrap();
        let dimensions = field.geometry().extents().len();
        site_fn!([out = &mut field, x = Coordinates, dimensions = Key(dimensions)], {
            let mut label = x.along(dimensions - 1);
            for direction in (0..dimensions - 1).rev() {
                label = 1000.0 * label + x.along(direction);
            }
            out.set([label, x.is_odd().select(1.0, 0.0)]);
        })
        .run()
        .unwrap();
        let first_in_parity = usize::from(field.geometry().to_string().contains("(s)"));
        for (x, found) in Plain::of(&field).sites {
            let parity = x[first_in_parity..].iter().sum::<usize>() % 2;
            assert_eq!(found, [label(&x), parity as f64], "{x:?} in {field:?}");
        }
    }
}
