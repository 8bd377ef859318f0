//! The configurations and spinor fields that openQCD exports.

use latsum::io::{Checksum, Format, Reader};
use latsum::{ColourMatrix, Complex, Cpu, Field, Geometry, Links, Vector, qcd};

use crate::writers::{encode, openqcd, openqcd_spinors, save};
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
    assert_refused(read(&file()[..9000]), "the file is cut short (it was taken for an openQCD");
    assert_refused(read(&[&file()[..24], &encode(&links(), 8, false)].concat()), "DDalphaAMG");
}

/// A file, and its reals as a field has them.
pub(crate) fn spinors(even_only: bool) -> (Vec<u8>, Vec<f64>) {
    let reals = numbers(EXTENTS.iter().product::<usize>() * if even_only { 12 } else { 24 });
    (openqcd_spinors(EXTENTS, even_only, &reals), reals)
}

#[test]
fn spinors_find_their_places_and_have_their_norm_verified() {
    for even_only in [false, true] {
        let (mut bytes, reals) = spinors(even_only);
        let reader = assert_reads(&bytes, Checksum::Absent, &reals);
        assert_eq!(
            (reader.extents(), reader.geometry().parity().is_some()),
            (&EXTENTS[..], even_only)
        );
        bytes[28 + 7] ^= 0x20;
        assert_refused(read(&bytes), "the header's squared norm is");
    }
}

#[test]
fn the_boundaries_of_a_schroedinger_functional_are_allowed_for() {
    let twisted = |x: &[usize]| {
        let mut link = ColourMatrix::identity();
        let phase = Complex::new((0.1 * x[3] as f64).cos(), (0.1 * x[3] as f64).sin());
        (link[0][0], link[1][1]) = (phase, phase.conj());
        Vector([link, link, link, ColourMatrix::identity()])
    };
    let u = Field::<Links<f64>, _>::from_fn(&Cpu::new(), Geometry::new(EXTENTS).unwrap(), twisted)
        .unwrap();
    let warning = |plaquette: f64| {
        let mut bytes = openqcd(&u);
        bytes[16..24].copy_from_slice(&(3.0 * plaquette).to_le_bytes());
        let reader = Reader::open(&save(&bytes).path)?;
        reader.read_links::<Links<f64>, _>(&Cpu::new()).map(|_| reader.warnings().concat())
    };
    // At time 8 the links are those of time 0, or else they go on turning.
    let (wrapped, step) = (qcd::plaquette(&u).unwrap().all, (1.0 + 2.0 * 0.1_f64.cos()) / 3.0);
    assert!(warning(wrapped + 1.0 / 16.0).unwrap().ends_with("observables wrap to t = 0"));
    assert!(warning((1.0 + step) / 2.0 + 1.0 / 16.0).unwrap().ends_with("its data is unverified"));
    assert_refused(warning(wrapped - 0.1), "SF boundaries");
}
