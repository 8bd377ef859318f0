//! The configurations that openQCD exports.

use latsum::io::{Checksum, Format};
use latsum::{Cpu, Field, Geometry};

use crate::writers::{encode, openqcd};
use crate::{assert_reads, assert_refused, numbers, read};

const EXTENTS: [usize; 4] = [2, 4, 6, 8];

fn links() -> Vec<f64> {
    numbers(EXTENTS.iter().product::<usize>() * 72)
}

pub(crate) fn file() -> Vec<u8> {
    openqcd(&Field::from_reals(&Cpu::new(), Geometry::new(EXTENTS).unwrap(), &links()).unwrap())
}

#[test]
fn the_links_of_odd_sites_find_their_places() {
    let reader = assert_reads(&file(), Checksum::Absent, &links());
    assert_eq!((reader.format(), reader.geometry().extents()), (Format::OpenQcd, &EXTENTS[..]));
}

#[test]
fn a_short_file_and_a_look_alike_are_refused() {
    assert_refused(read(&file()[..9000]), "the file is cut short");
    assert_refused(read(&[&file()[..24], &encode(&links(), 8, false)].concat()), "DDalphaAMG");
}
