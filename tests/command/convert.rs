//! `latsum convert`.

use std::fs;
use std::process::Command;

use latsum::io::{Format, Reader, Writer};
use latsum::{Cpu, Field, Geometry, Lattice, Links, Parity, Precision, Spinor, qcd};

use crate::flow::chain;
use crate::measure::{Ensemble, outcome};
use crate::writers::{encode, hirep, lime};
use crate::{assert_fails, latsum, output};

impl Ensemble {
    fn convert(&self, flags: &str) -> Command {
        let mut command = latsum(&["convert", "--backend", "cpu"]);
        command.args(flags.split(' ')).current_dir(self.0.path());
        command
    }

    fn open(&self, name: &str) -> Reader {
        Reader::open(self.0.path().join(name)).unwrap()
    }
}

#[test]
fn links_and_their_entries_survive_a_round_of_formats() {
    let (folder, _) = chain::<4>(1);
    for (flags, name, format) in [
        ("1 a.LIME", "a.LIME", Format::Ildg),
        ("a.LIME b --format scidac", "b", Format::Scidac),
        ("b c.100", "c.100", Format::Scidac),
        ("c.100 d.nersc", "d.nersc", Format::Nersc),
    ] {
        output(&mut folder.convert(flags));
        assert_eq!(
            (folder.open(name).format(), folder.open(name).entry("SEQUENCE_NUMBER")),
            (format, Some("100"))
        );
    }
    assert!(folder.read("d.nersc") == folder.read("1"));

    let (succeeded, _, note) = outcome(folder.convert("1 e.npy"));
    assert!(
        succeeded
            && note.contains("e.npy has no room for HDR_VERSION,")
            && note.contains("SEQUENCE_NUMBER"),
        "{note}"
    );
    assert_fails(&mut folder.convert("e.npy f.ildg"), "name them with --axes");
    output(&mut folder.convert("e.npy f.ildg --axes t,z,y,x,xyzt"));
    output(latsum(&["diff", "--backend", "cpu", "1", "f.ildg"]).current_dir(folder.0.path()));
}

#[test]
fn the_precision_is_that_of_the_new_file() {
    let (folder, fields) = chain::<2>(1);
    let reals = fields[0].to_reals().unwrap();
    folder.write("bare", &lime(&[("ildg-binary-data", encode(&reals, 8, true))]));
    assert!(outcome(folder.convert("bare a --dims 4x4x4x4 --input-precision 64 --precision 32")).0);
    let narrow: Field<Links<f32, 2>, _> = folder.open("a").read(&Cpu::new()).unwrap();
    assert_eq!(folder.open("a").precision(), Precision::F32);
    assert!(narrow.to_reals().unwrap().into_iter().eq(reals.iter().map(|&real| real as f32)));

    folder.write("hirep", &hirep(2, [4; 4], qcd::plaquette(&fields[0]).unwrap().all, &reals));
    assert_fails(
        &mut folder.convert("hirep b"),
        "only reads the hirep format; choose another with --format",
    );
    output(&mut folder.convert("hirep b --format nersc"));
}

#[test]
fn a_file_is_replaced_only_with_force() {
    let (folder, _) = chain::<2>(2);
    let old = folder.read("2");
    assert_fails(&mut folder.convert("1 2"), "2: the file exists; --force replaces it");
    assert_fails(&mut folder.convert("missing 2 --force"), "missing: No such file");
    assert!(folder.read("2") == old);
    output(&mut folder.convert("1 2 --force"));
    assert!(folder.read("2") == folder.read("1"));
    output(&mut folder.convert("1 1 --force --format ildg"));
    assert_eq!(
        (folder.open("1").format(), fs::read_dir(folder.0.path()).unwrap().count()),
        (Format::Ildg, 2)
    );
}

#[test]
fn other_fields_go_where_they_fit() {
    let folder = Ensemble::of(&[]);
    let sites = Geometry::new([2; 4])
        .unwrap()
        .with_fifth_dimension(3)
        .unwrap()
        .checkerboard(Parity::Odd)
        .unwrap();
    let psi = Field::<Spinor<f32>, _>::gaussian(&Cpu::new(), &sites, 1).unwrap();
    Writer::new(Format::Scidac).write(folder.0.path().join("psi"), &psi).unwrap();
    output(&mut folder.convert("psi wide.lime --precision 64"));
    let wide: Field<Spinor<f64>, _> = folder.open("wide.lime").read(&Cpu::new()).unwrap();
    assert_eq!(
        (wide.difference(&psi).unwrap(), folder.open("wide.lime").is_complex()),
        (None, true)
    );
    assert_fails(&mut folder.convert("psi a.nersc"), "not those of a gauge configuration");
    assert_fails(&mut folder.convert("psi a.npy"), "an array holds a whole lattice");
}
