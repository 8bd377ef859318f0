//! Parts and halos, with all the ranks played by one process.

use std::collections::{HashMap, VecDeque};

use latsum_lattice::addressing::Shift;
use latsum_lattice::halo::{Halo, Piece, Read, Trade};
use latsum_lattice::part::Part;
use latsum_lattice::{Geometry, Lanes, Layout, Parity, ShapeError};
use proptest::prelude::*;

fn lattice(extents: &[usize]) -> Geometry {
    Geometry::new(extents).unwrap()
}

/// A lattice, whole or halved and with s or without, and the parts of any grid that can cut it.
fn splits() -> impl Strategy<Value = Vec<Part>> {
    let direction = (1..=7_usize).prop_flat_map(|extent| (Just(extent), 1..=extent.min(4)));
    (prop::collection::vec(direction, 1..=3), 0..4, any::<bool>()).prop_map(
        |(cuts, kind, has_s)| {
            let scale = if kind == 0 { 1 } else { 2 };
            let (extents, grid): (Vec<_>, Vec<_>) =
                cuts.iter().map(|&(n, k)| (n * scale, k)).unzip();
            let sites = match kind {
                2 => lattice(&extents).checkerboard(Parity::Even).unwrap(),
                3 => lattice(&extents).checkerboard(Parity::Odd).unwrap(),
                _ => lattice(&extents),
            };
            let sites = if has_s { sites.with_fifth_dimension(3).unwrap() } else { sites };
            let ranks = grid.iter().product();
            (0..ranks).map(|rank| Part::new(&sites, ranks, Some(&grid), rank).unwrap()).collect()
        },
    )
}

fn reads() -> impl Strategy<Value = Vec<Read>> {
    let steps =
        prop_oneof![3 => Just(0), 4 => -1..=1_isize, 2 => -20..20_isize, 1 => any::<isize>()];
    let read = (prop::array::uniform6(steps), 0..3_usize)
        .prop_map(|(shift, first)| Read { shift, components: first..first + 1 });
    prop::collection::vec(read, 1..5)
}

fn trade(layout: &Layout, halo: &Halo, reads: &[Read]) -> Trade {
    Trade::new(layout, halo, reads, |len| Ok::<_, ()>(Vec::with_capacity(len))).unwrap()
}

/// What a rank holds: for a slot and a component, the index of the site.
type Memory = HashMap<(usize, usize), usize>;

fn own_memory(layout: &Layout) -> Memory {
    let (indices, slots) = (layout.part().indices(), layout.slots());
    let sites = (0..layout.geometry().volume()).map(|index| (slots.map(index), indices.map(index)));
    sites.flat_map(|(slot, index)| (0..3).map(move |k| ((slot, k), index))).collect()
}

fn exchange(memories: &mut [Memory], trades: &[Trade]) {
    let mut post = HashMap::<_, VecDeque<Vec<usize>>>::new();
    let places = |piece: &Piece| -> Vec<_> {
        piece
            .slots
            .iter()
            .flat_map(|&slot| piece.components.clone().map(move |k| (slot, k)))
            .collect()
    };
    for (rank, trade) in trades.iter().enumerate() {
        for piece in &trade.sent {
            let message = places(piece).iter().map(|place| memories[rank][place]).collect();
            post.entry((rank, piece.rank)).or_default().push_back(message);
        }
    }
    for (rank, trade) in trades.iter().enumerate() {
        for piece in &trade.received {
            let message = post.get_mut(&(piece.rank, rank)).unwrap().pop_front().unwrap();
            assert_eq!(message.len(), places(piece).len());
            memories[rank].extend(places(piece).into_iter().zip(message));
        }
    }
    assert!(post.values().all(VecDeque::is_empty));
}

proptest! {
    #[test]
    fn each_site_is_in_one_part(parts in splits()) {
        let (sites, mut indices) = (parts[0].lattice(), Vec::new());
        for (rank, part) in parts.iter().enumerate() {
            prop_assert_eq!(part.rank(), rank);
            prop_assert!(part.sites().volume() > 0);
            for index in 0..part.sites().volume() {
                let (point, dimensions) = (part.sites().split_index(index), sites.extents().len());
                let global = &part.global(&point)[..dimensions];
                prop_assert_eq!(part.indices().map(index), sites.index(global)?);
                prop_assert_eq!(part.global_index(&point), sites.whole().index(global)?);
                prop_assert_eq!(part.own(global), Some(point[..dimensions].to_vec()));
                indices.push(sites.index(global)?);
            }
        }
        indices.sort();
        prop_assert!(indices.into_iter().eq(0..sites.volume()));
    }

    #[test]
    fn a_halo_holds_all_that_is_read(parts in splits(), reads in reads(), lanes in 0..5) {
        let sites = parts[0].lattice();
        let layout = |part: &Part| Layout::of_part(part.clone(), &Lanes::Count(1_usize << lanes), 1);
        let layouts: Vec<_> = parts.iter().map(layout).collect::<Result<_, _>>()?;
        let halos: Option<Vec<_>> = layouts.iter().map(|own| Halo::new(own, &reads)).collect();
        prop_assume!(halos.is_some());
        let ranks: Vec<_> = layouts.iter().zip(halos.unwrap()).collect();
        let trades: Vec<_> = ranks.iter().map(|(own, halo)| trade(own, halo, &reads)).collect();
        let mut memories: Vec<_> = layouts.iter().map(own_memory).collect();
        exchange(&mut memories, &trades);

        for ((layout, halo), memory) in ranks.iter().zip(memories) {
            let visited = layout.geometry().whole();
            for point in (0..visited.volume()).map(|index| visited.split_index(index)) {
                for Read { shift, components } in &reads {
                    let global = layout.part().global(&point).into_iter().zip(shift);
                    let moved = global.zip(sites.extents()).map(|((c, &steps), &extent)| {
                        (c as i128 + steps as i128).rem_euclid(extent as i128) as usize
                    });
                    if let Ok(expected) = sites.index(moved.collect::<Vec<_>>()) {
                        let slot = halo.slot(&layout.addressing(), &point, shift);
                        prop_assert_eq!(memory.get(&(slot, components.start)), Some(&expected));
                    }
                }
            }
        }
    }
}

#[test]
fn a_face_sends_only_its_sites_and_the_components_that_cross_it() {
    let part = Part::new(&lattice(&[8; 4]), 4, Some(&[1, 1, 2, 2]), 0).unwrap();
    let layout = Layout::of_part(part, &Lanes::Auto, 16).unwrap();
    let backwards = |mu: usize| {
        let shift: Shift = std::array::from_fn(|direction| -isize::from(direction == mu));
        Read { shift, components: 18 * mu..18 * (mu + 1) }
    };
    let reads = [0, 1, 2, 3].map(backwards);
    let Trade { sent, .. } = trade(&layout, &Halo::new(&layout, &reads).unwrap(), &reads);
    let sent = sent.iter().map(|piece| (piece.rank, piece.slots.len(), &piece.components));
    assert_eq!(sent.collect::<Vec<_>>(), [(1, 256, &(36..54)), (2, 256, &(54..72))]);
}

#[test]
fn the_chosen_grid_has_small_boxes_with_little_surface() {
    for (extents, ranks, grid) in [
        (&[32, 32, 32, 64][..], 2, [1, 1, 1, 2]),
        (&[32, 32, 32, 64], 16, [1, 1, 2, 8]),
        (&[12, 8, 8, 8], 3, [3, 1, 1, 1]),
        // Four along t would be boxes of one slice, which have no checkerboards.
        (&[4, 4, 4, 4], 4, [1, 1, 2, 2]),
        (&[7, 5], 35, [7, 5, 1, 1]),
    ] {
        assert_eq!(Part::new(&lattice(extents), ranks, None, 0).unwrap().grid()[..4], grid);
    }
    let part = Part::new(&lattice(&[128, 128, 128, 256]), 1 << 20, None, 77).unwrap();
    assert_eq!(part.sites().volume(), 512);
}

#[test]
fn a_split_that_cannot_work_is_refused_with_those_that_can() {
    let refusal = |sites: &Geometry, ranks, grid: Option<&[usize]>| {
        let error = Part::new(sites, ranks, grid, 0).unwrap_err();
        assert!(matches!(error, ShapeError::Split { .. }));
        error.to_string()
    };
    let (whole, half) = (lattice(&[2, 8]), lattice(&[2, 8]).checkerboard(Parity::Odd).unwrap());
    assert_eq!(
        refusal(&whole, 4, Some(&[4, 1])),
        "4 ranks cannot split a 2x8 lattice as 4.1; they can as 1.4, 2.2"
    );
    assert!(refusal(&whole, 4, Some(&[1, 1, 4])).ends_with("as 1.1.4; they can as 1.4, 2.2"));
    assert!(refusal(&half, 4, Some(&[2, 2])).ends_with("2x8 odd lattice as 2.2; they can as 1.4"));
    assert_eq!(
        refusal(&whole, 11, None),
        "11 ranks cannot split a 2x8 lattice; the most that can is 10, as 2.5"
    );
}
