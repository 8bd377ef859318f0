//! Damaged files of every format. `fuzz/` searches further.

use latsum::Error;
use latsum_lattice::random::philox;

use crate::writers::{hirep, lime, npy};
use crate::{lime as records, milc, nersc, openqcd, read};

fn mutate(bytes: &mut Vec<u8>, place: usize, dice: u64) {
    let tokens = b"09=\n ,-(['\\\x00\xff<>/&";
    let (token, byte) = (tokens[dice as usize % tokens.len()], (dice >> 40) as u8);
    match dice >> 32 & 7 {
        0 => bytes.insert(place, token),
        1 => _ = bytes.remove(place),
        2 => bytes[place..].iter_mut().take(8).for_each(|wide| *wide = token),
        3 => bytes[place] ^= 1 << (byte % 8),
        4 | 5 => bytes[place] = token,
        _ => bytes[place] = byte,
    }
}

#[test]
fn a_mutated_file_gives_an_error_or_a_field_that_fits_in_it() {
    let links = records::links();
    // Each with the bytes that are not data, at its start and at its end.
    let files = [
        (nersc::Configuration::new(2, "IEEE32", 4, true).bytes(), 170, 0),
        (npy("<c8", true, &[3, 2, 4], &[1; 192]), 80, 0),
        (lime(&records::ildg(&links, 4)), 420, 200),
        (lime(&records::scidac(&[(&links, 4)], 4)), 590, 200),
        (milc::file(true, false), 96, 0),
        (openqcd::file(), 24, 0),
        (lime(&records::of_grid(&[2, 3, 4, 5], &links, 4)), 700, 200),
        (openqcd::spinors(true).0, 28, 0),
        (hirep(2, [2; 4], 0.0, &[0.0; 256]), 28, 0),
    ];
    for (seed, (good, head, tail)) in files.into_iter().enumerate() {
        let mut refused = 0;
        for trial in 0..2000 {
            let mut bytes = good.clone();
            for edit in 0..=trial % 3 {
                let [place, dice] = philox(seed as u64, [trial, edit]);
                let place = (bytes.len() - tail + place as usize % (head + tail)) % bytes.len();
                mutate(&mut bytes, place, dice);
            }
            if trial % 50 == 0 {
                bytes.truncate(trial as usize / 5);
            }
            match read(&bytes) {
                Ok(field) => assert!(field.packed().len() < good.len()),
                Err(Error::File { .. }) => refused += 1,
                Err(other) => panic!("file {seed}, trial {trial}: {other}"),
            }
        }
        assert!(refused > 800, "file {seed}: {refused}");
    }
}
