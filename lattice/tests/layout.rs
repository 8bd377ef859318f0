//! Geometry and the places of sites in memory.

use latsum_lattice::{Geometry, Lanes, Layout, ShapeError};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn layout(extents: &[usize], lanes: Lanes) -> Result<Layout, ShapeError> {
    Layout::new(&Geometry::new(extents)?, &lanes, 32)
}

#[test]
fn volumes_pass_32_bits() {
    let extents = [192, 192, 192, 384];
    let last = [191, 191, 191, 383];
    let layout = layout(&extents, Lanes::Auto).unwrap();
    assert_eq!(layout.geometry().index(last), Ok(2_717_908_991));
    assert_eq!(layout.locate(last), Ok((2_717_908_992 / 32 - 1, 31)));
}

#[test]
fn bad_extents_are_named() {
    for (extents, cause) in [
        (&[][..], "1 to 6 dimensions"),
        (&[2; 7], "[2, 2, 2, 2, 2, 2, 2] have 7"),
        (&[1 << 32, 1 << 31], "[4294967296, 2147483648] overflows"),
        (&[0, 1 << 40, 1 << 40], "overflows"),
    ] {
        let message = Geometry::new(extents).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn places_off_the_lattice_are_errors() {
    let layout = layout(&[3, 5], Lanes::Count(4)).unwrap();
    for coordinates in [&[3, 0][..], &[0, 5], &[0], &[0, 0, 0]] {
        let message = layout.locate(coordinates).unwrap_err().to_string();
        assert!(message.contains(&format!("{coordinates:?}")) && message.contains("[3, 5]"));
    }
    for (outer, lane) in [(0, 4), (3, 3), (usize::MAX, 0)] {
        assert!(matches!(layout.coordinates(outer, lane), Err(ShapeError::Lane { .. })));
    }
    assert!(matches!(layout.geometry().coordinates(15), Err(ShapeError::SiteIndex { .. })));
}

#[test]
fn lanes_halve_time_first_as_grid_does() {
    for (extents, lanes, split) in [
        ([4, 2, 4, 8], 2, Some([1, 1, 1, 2])),
        ([4, 2, 4, 8], 4, Some([1, 1, 2, 2])),
        ([8, 8, 8, 8], 32, Some([2, 2, 2, 4])),
        ([8, 3, 5, 2], 8, Some([4, 1, 1, 2])),
        ([6, 3, 5, 2], 8, None),
    ] {
        let layout = layout(&extents, Lanes::Count(lanes)).unwrap();
        assert_eq!(layout.split(), split.as_ref().map(|split| &split[..]));
    }
}

#[test]
fn lanes_that_cannot_work_are_refused() {
    for lanes in [0, 3, 128, usize::MAX] {
        let message = layout(&[12, 128], Lanes::Count(lanes)).unwrap_err().to_string();
        assert!(message.ends_with(&format!("not {lanes}")), "{message}");
    }
    for split in [vec![2], vec![8, 1], vec![3, 1], vec![0, 2], vec![1, 128], vec![usize::MAX; 2]] {
        let message = layout(&[12, 128], Lanes::Split(split.clone())).unwrap_err().to_string();
        assert!(message.contains(&format!("{split:?}")) && message.contains("[12, 128]"));
    }
}

#[test]
fn automatic_lanes_pad_little() {
    for (volume, lanes) in [(1, 1), (15, 16), (33, 4), (1009, 32)] {
        assert_eq!(layout(&[volume], Lanes::Auto).unwrap().lanes(), lanes);
    }
}

/// The definition, written out.
fn expected_place(layout: &Layout, index: usize) -> (usize, usize) {
    let Some(split) = layout.split() else {
        return (index / layout.lanes(), index % layout.lanes());
    };
    let coordinates = layout.geometry().coordinates(index).unwrap();
    (0..split.len()).rev().fold((0, 0), |(outer, lane), d| {
        let block = layout.geometry().extents()[d] / split[d];
        (outer * block + coordinates[d] % block, lane * split[d] + coordinates[d] / block)
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_map_follows_the_definition(
        extents in prop::collection::vec(1..=6_usize, 1..=6),
        doublings in 0..=6_u32,
    ) {
        let layout = layout(&extents, Lanes::Count(1 << doublings)).unwrap();
        let geometry = layout.geometry();
        let mirror = Geometry::new(extents.iter().rev().copied().collect::<Vec<_>>()).unwrap();
        let mut slots = layout.slots().into_cycle();
        let transposed: latsum_lattice::strides::Strides = layout.slot_digits().into_iter().rev().flatten().collect();
        for index in 0..geometry.volume() {
            let (outer, lane) = expected_place(&layout, index);
            let mut coordinates = geometry.coordinates(index).unwrap();
            prop_assert_eq!(layout.locate(&coordinates), Ok((outer, lane)));
            prop_assert_eq!(&layout.coordinates(outer, lane).unwrap(), &coordinates);

            let slot = outer * layout.lanes() + lane;
            prop_assert_eq!(slots.current(), slot);
            prop_assert_eq!(slots.advance(), index + 1 == geometry.volume());
            coordinates.reverse();
            prop_assert_eq!(transposed.map(mirror.index(coordinates).unwrap()), slot);
        }
    }
}
