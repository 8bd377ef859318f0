//! Reading and writing files.

mod groups;
mod lime;
mod milc;
mod mutations;
mod nersc;
mod npy;
mod openqcd;
mod replaced;
mod samples;
mod scidac;
mod writers;
mod written;

use std::fmt::Debug;

use latsum::io::{Checksum, ReadOptions, Reader};
use latsum::{ColourMatrix, Cpu, Error, Field, Geometry, Lanes, Links, Result, Vector};

/// Random numbers that both precisions hold.
fn numbers(len: usize) -> Vec<f64> {
    let field = Field::<f32, _>::gaussian(&Cpu::new(), Geometry::new([len]).unwrap(), 3).unwrap();
    field.to_reals().unwrap().into_iter().map(f64::from).collect()
}

fn read(bytes: &[u8]) -> Result<Field<Vec<f64>, Cpu>> {
    read_with(bytes, &ReadOptions::new())
}

fn read_with(bytes: &[u8], options: &ReadOptions) -> Result<Field<Vec<f64>, Cpu>> {
    Reader::open_with(&writers::save(bytes).path, options)?.read(&Cpu::new())
}

/// Reads into several layouts.
#[track_caller]
fn assert_reads(bytes: &[u8], checksum: Checksum, reals: &[f64]) -> Reader {
    let (file, cpu) = (writers::save(bytes), Cpu::new().with_threads(3).unwrap());
    for lanes in [1, 4, 64] {
        let options = ReadOptions::new().with_lanes(Lanes::Count(lanes));
        let reader = Reader::open_with(&file.path, &options).unwrap();
        let (field, found) = reader.read_with_checksum::<Vec<f64>, _>(&cpu).unwrap();
        assert_eq!(found, checksum);
        assert!(field.to_reals().unwrap() == reals, "the data differs in {lanes} lanes");
    }
    Reader::open(&file.path).unwrap()
}

#[track_caller]
fn assert_refused(outcome: Result<impl Debug>, cause: &str) {
    let error = outcome.expect_err(cause);
    assert!(matches!(error, Error::File { .. }) && error.to_string().contains(cause), "{error}");
}

#[test]
fn other_things_are_named() {
    assert_refused(read(b""), "it is empty");
    assert_refused(read(b"1.0, 2.0\n"), "it starts with \"1.0, 2.0\\n\"");
    assert_refused(read(b"\x1f\x8b\x08\x00"), "gzip");
    assert_refused(read(b"PK\x03\x04"), ".npz");
    assert_refused(Reader::open(std::env::temp_dir()), "not a regular file");
    assert_refused(Reader::open("no/such/file"), "no/such/file: ");
}

#[test]
fn links_outside_su3_draw_a_warning() {
    let (file, cpu) = (writers::save(b""), Cpu::new());
    for (factor, warning) in [
        (1.0, ""),
        (
            0.0,
            "has links that are not unitary: the worst, in direction 3 at the site [0, 0, 0, 1], by 1.0e0",
        ),
        (-1.0, "has links whose determinant is not 1"),
    ] {
        let unit = ColourMatrix::<f64>::identity();
        let links =
            |x: &[usize]| Vector([unit, unit, unit, unit * if x[3] == 1 { factor } else { 1.0 }]);
        let u = Field::from_fn(&cpu, Geometry::new([2; 4]).unwrap(), links).unwrap();
        latsum::io::write_nersc(&file.path, &u, &[]).unwrap();
        let reader = Reader::open(&file.path).unwrap();
        reader.read_links::<Links<f64>, _>(&cpu).unwrap();
        let warnings = reader.warnings().concat();
        assert!(
            warnings.contains(warning) && warnings.is_empty() == warning.is_empty(),
            "{warnings}"
        );
    }
}
