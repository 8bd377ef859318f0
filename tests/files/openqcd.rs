//! The configurations that openQCD exports.

use latsum::io::{Checksum, Format};
use latsum::{Cpu, Field, Geometry, Links, qcd};

use crate::writers::encode;
use crate::{assert_reads, assert_refused, numbers, read};

const EXTENTS: [usize; 4] = [2, 4, 6, 8];

fn links() -> Vec<f64> {
    numbers(EXTENTS.iter().product::<usize>() * 72)
}

fn header() -> Vec<u8> {
    let geometry = Geometry::new(EXTENTS).unwrap();
    let u = Field::<Links<f64>, _>::from_reals(&Cpu::new(), geometry, &links()).unwrap();
    let extents = [3, 0, 1, 2].into_iter().flat_map(|mu| (EXTENTS[mu] as u32).to_le_bytes());
    extents.chain((3.0 * qcd::plaquette(&u).unwrap().all).to_le_bytes()).collect()
}

pub(crate) fn file() -> Vec<u8> {
    let (geometry, links, mut bytes) = (Geometry::new(EXTENTS).unwrap(), links(), header());
    let mut odd: Vec<_> =
        (0..geometry.volume()).map(|n| geometry.coordinates(n).unwrap()).collect();
    odd.retain(|x| x.iter().sum::<usize>() % 2 == 1);
    odd.sort_by_key(|x| [x[3], x[0], x[1], x[2]]);
    for (x, mu) in odd.iter().flat_map(|x| [3, 0, 1, 2].map(|mu| (x, mu))) {
        let mut behind = x.clone();
        behind[mu] = (x[mu] + EXTENTS[mu] - 1) % EXTENTS[mu];
        for start in [x, &behind] {
            let first = geometry.index(start).unwrap() * 72 + mu * 18;
            bytes.extend(encode(&links[first..first + 18], 8, false));
        }
    }
    bytes
}

#[test]
fn the_links_of_odd_sites_find_their_places() {
    let reader = assert_reads(&file(), Checksum::Absent, &links());
    assert_eq!((reader.format(), reader.geometry().extents()), (Format::OpenQcd, &EXTENTS[..]));
}

#[test]
fn a_short_file_and_a_look_alike_are_refused() {
    assert_refused(read(&file()[..9000]), "the file is cut short");
    assert_refused(read(&[header(), encode(&links(), 8, false)].concat()), "DDalphaAMG");
}
