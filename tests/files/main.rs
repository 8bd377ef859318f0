//! Reading files.

mod nersc;
mod npy;
mod samples;
mod writers;

use std::fmt::Debug;

use latsum::io::Reader;
use latsum::{Cpu, Error, Field, Result};
use latsum_lattice::random::philox;

fn read(bytes: &[u8]) -> Result<Field<Vec<f64>, Cpu>> {
    Reader::open(&writers::save(bytes).path)?.read(&Cpu::new())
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
fn mutated_headers_give_a_field_or_an_error() {
    let configuration = nersc::Configuration::new(2, "IEEE32", 4, true).bytes();
    let array = writers::npy("<c8", true, &[3, 2, 4], &[1; 192]);
    for (seed, (good, header_len)) in [(configuration, 170), (array, 80)].into_iter().enumerate() {
        let mut refused = 0;
        for trial in 0..2000 {
            let mut bytes = good.clone();
            for edit in 0..=trial % 3 {
                let [place, dice] = philox(seed as u64, [trial, edit]).map(|word| word as usize);
                let tokens = b"09=\n ,-(['\\\x00\xff";
                let (place, token) = (place % header_len, tokens[dice % tokens.len()]);
                match dice >> 32 & 3 {
                    0 => bytes.insert(place, token),
                    1 => _ = bytes.remove(place),
                    2 => bytes[place] = token,
                    _ => bytes[place] = (dice >> 40) as u8,
                }
            }
            match read(&bytes) {
                Ok(field) => assert!(field.packed().len() < good.len()),
                Err(error) => refused += usize::from(matches!(error, Error::File { .. })),
            }
        }
        assert!(refused > 1000);
    }
}
