//! The `Writer`: any field as SciDAC, the entries of headers, and files that must stay.

use std::fs;

use latsum::io::{Checksum, Format, ReadOptions, Reader, Writer};
use latsum::{ColourVector, Cpu, Field, Geometry, Lattice, Links, Parity, Site, Spinor};

use crate::assert_refused;
use crate::writers::save;

fn lattice(extents: &[usize]) -> Geometry {
    Geometry::new(extents).unwrap()
}

#[test]
fn any_field_comes_back_on_its_own_sites() {
    fn check<S: Site>(geometry: Geometry, is_complex: bool) -> u32 {
        let (field, file) =
            (Field::<S, _>::gaussian(&Cpu::new(), &geometry, 1).unwrap(), save(b""));
        Writer::new(Format::Scidac).write(&file.path, &field).unwrap();
        let reader = Reader::open(&file.path).unwrap();
        assert_eq!(
            (reader.format(), reader.geometry(), reader.is_complex()),
            (Format::Scidac, &geometry, is_complex)
        );
        let (back, checksum) = reader.read_with_checksum::<S, _>(&Cpu::new()).unwrap();
        assert_eq!(
            (back.difference(&field).unwrap(), checksum, reader.entries().count()),
            (None, Checksum::Ok, 0)
        );
        crc32fast::hash(&fs::read(&file.path).unwrap())
    }

    let (whole, five) =
        (lattice(&[4, 2, 2, 6]), lattice(&[4, 2, 2, 6]).with_fifth_dimension(3).unwrap());
    let files = [
        check::<Spinor<f64>>(whole.clone(), true),
        check::<Links<f32>>(whole.clone(), true),
        check::<ColourVector<f32>>(whole.checkerboard(Parity::Odd).unwrap(), true),
        check::<Spinor<f32>>(five.clone(), true),
        check::<Spinor<f64>>(five.checkerboard(Parity::Even).unwrap(), true),
    ];
    // Users store these.
    assert_eq!(files, [816644322, 1823113968, 3550041560, 946207309, 1859530947]);
    check::<f32>(lattice(&[3]), false);
    check::<[f64; 72]>(whole.clone(), false);
    check::<[latsum::Complex<f64>; 36]>(whole, true);
    check::<Links<f32>>(lattice(&[2; 3]).with_fifth_dimension(2).unwrap(), true);
    check::<[f64; 2]>(lattice(&[2; 5]).checkerboard(Parity::Odd).unwrap(), false);
}

#[test]
fn a_stated_parity_beats_no_other() {
    let (odd, file) = (lattice(&[2; 4]).checkerboard(Parity::Odd).unwrap(), save(b""));
    Writer::new(Format::Scidac)
        .write(&file.path, &Field::<f64, _>::zeros(&Cpu::new(), odd).unwrap())
        .unwrap();
    assert_refused(
        Reader::open_with(&file.path, &ReadOptions::new().with_parity(Parity::Even)),
        "parity Odd, and not Even",
    );
}

#[test]
fn entries_pass_from_format_to_format() {
    let (u, file) =
        (Field::<Links<f64>, _>::gaussian(&Cpu::new(), lattice(&[2; 4]), 1).unwrap(), save(b""));
    let entries = [("gauge.beta11", "6.0"), ("NOTE", "a <b> & \"c\" = </entries> é")];
    Writer::new(Format::Ildg)
        .with_entries(&entries)
        .with_logical_name("lfn://a")
        .write(&file.path, &u)
        .unwrap();
    for format in [Format::Nersc, Format::Scidac, Format::Ildg, Format::Nersc] {
        let old = Reader::open(&file.path).unwrap();
        let (writer, lost) = Writer::new(format).with_entries_of(&old);
        writer.write(&file.path, &u).unwrap();
        let new = Reader::open(&file.path).unwrap();
        let mut all = entries.into_iter().chain([("ILDG_LFN", "lfn://a")]);
        assert!(
            lost.is_empty()
                && all
                    .all(|(key, value)| new.entries().filter(|own| *own == (key, value)).count()
                        == 1)
        );
    }
    assert!(
        Writer::new(Format::Npy)
            .with_entries_of(&Reader::open(&file.path).unwrap())
            .1
            .contains(&"NOTE")
    );
}

#[test]
fn what_does_not_fit_leaves_the_old_file() {
    let (cpu, file) = (Cpu::new(), save(b"old"));
    let u = Field::<Links<f64>, _>::gaussian(&cpu, lattice(&[2; 4]), 1).unwrap();
    for (writer, cause) in [
        (Writer::new(Format::Nersc).with_replacing(false), "the file exists"),
        (Writer::new(Format::Milc), "only reads the milc format"),
        (Writer::new(Format::Npy).with_entries(&[("A", "1")]), "no room for the key \"A\""),
        (Writer::new(Format::Scidac).with_logical_name("a"), "has no logical name"),
        (Writer::new(Format::Ildg).with_entries(&[("A", &"1".repeat(1 << 20))]), "is over 1048576"),
    ] {
        assert_refused(writer.write(&file.path, &u), cause);
    }
    let reals = Field::<[f64; 72], _>::zeros(&cpu, lattice(&[2; 4])).unwrap();
    assert_refused(
        Writer::new(Format::Nersc).write(&file.path, &reals),
        "holds links, and not an array of shape [2, 2, 2, 2, 72]",
    );
    let empty = Field::<f64, _>::zeros(&cpu, lattice(&[0])).unwrap();
    assert_refused(Writer::new(Format::Scidac).write(&file.path, &empty), "needs some data");
    assert_eq!(fs::read(&file.path).unwrap(), b"old");
}
