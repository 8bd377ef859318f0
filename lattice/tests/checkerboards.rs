//! The even and odd halves of a lattice, and the fifth dimension.

use latsum_lattice::{Geometry, Lanes, Layout, Parity};

fn sites(geometry: &Geometry) -> impl Iterator<Item = Vec<usize>> {
    (0..geometry.volume()).map(|index| geometry.coordinates(index).unwrap())
}

#[test]
fn a_half_numbers_its_own_sites_and_s_is_outside_the_parity() {
    let lattice = Geometry::new([4, 2, 6]).unwrap();
    for (whole, x) in [(lattice.with_fifth_dimension(3).unwrap(), 1), (lattice, 0)] {
        for (parity, remainder) in [(Parity::Even, 0), (Parity::Odd, 1)] {
            let half = whole.checkerboard(parity).unwrap();
            let belongs = |site: &Vec<usize>| site[x..].iter().sum::<usize>() % 2 == remainder;
            let expected: Vec<_> = sites(&whole).filter(belongs).collect();
            assert_eq!(sites(&half).collect::<Vec<_>>(), expected);

            let layout = Layout::new(&half, &Lanes::Count(4), 16).unwrap();
            for (index, site) in expected.iter().enumerate() {
                assert_eq!(half.index(site), Ok(index));
                let (outer, lane) = layout.locate(site).unwrap();
                assert_eq!(&layout.coordinates(outer, lane).unwrap(), site);
            }
        }
    }
}

#[test]
fn what_cannot_be_halved_or_extended_is_named() {
    let lattice = Geometry::new([4, 2]).unwrap();
    let wall = lattice.checkerboard(Parity::Odd).unwrap().with_fifth_dimension(3).unwrap();
    let odd_extent = Geometry::new([4, 3]).unwrap().checkerboard(Parity::Even);
    for (error, cause) in [
        (odd_extent.unwrap_err(), "even extents, which a 4x3 lattice"),
        (wall.with_fifth_dimension(2).unwrap_err(), "3(s)x4x2 odd lattice has its fifth"),
        (wall.index([1, 1, 1]).unwrap_err(), "[1, 1, 1] is not on a 3(s)x4x2 odd lattice"),
    ] {
        assert!(error.to_string().contains(cause), "{error}");
    }
}
