//! `latsum measure`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;
use std::{fs, io};

use latsum::io::write_nersc;
use latsum::{ColourMatrix, Cpu, Field, Geometry, Links, Vector, qcd};
use quick_xml::events::Event;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::writers::{encode, lime, npy};
use crate::{after, assert_fails, latsum};

pub(crate) struct Ensemble(pub(crate) TempDir);

impl Ensemble {
    /// The links of a file are the unit matrix, times its place counted from 1.
    pub(crate) fn of(names: &[&str]) -> Self {
        let ensemble = Self(TempDir::new().unwrap());
        for (factor, name) in (1..).zip(names) {
            let links = |_: &[usize]| Vector([ColourMatrix::identity() * f64::from(factor); 4]);
            let u = Field::from_fn(&Cpu::new(), Geometry::new([1, 2, 3, 2]).unwrap(), links);
            write_nersc::<f64>(ensemble.0.path().join(name), &u.unwrap(), &[]).unwrap();
        }
        ensemble
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    pub(crate) fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn run(&self, arguments: &[&str]) -> Command {
        let mut command = latsum(arguments);
        command.current_dir(self.0.path());
        command
    }

    pub(crate) fn measure(&self, arguments: &[&str]) -> Command {
        self.run(&[&["measure", "--backend", "cpu"], arguments].concat())
    }
}

/// Whether it succeeded, and its two streams.
pub(crate) fn outcome(mut command: Command) -> (bool, String, String) {
    let output = command.output().unwrap();
    let [out, messages] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    (output.status.success(), out, messages)
}

pub(crate) fn has_line(text: &str, start: &str) -> bool {
    text.lines()
        .any(|line| line.split_whitespace().collect::<Vec<_>>().join(" ").starts_with(start))
}

#[test]
fn json_has_the_documented_keys_and_the_same_bits_everywhere() {
    let (ensemble, geometry) = (Ensemble::of(&[]), Geometry::new([4, 6, 4, 8]).unwrap());
    let u = Field::<Links<f64>, _>::gaussian(&Cpu::new(), geometry, 1).unwrap();
    write_nersc(ensemble.0.path().join("conf"), &u, &[]).unwrap();
    let (plaquette, polyakov) = (qcd::plaquette(&u).unwrap(), qcd::polyakov_loop(&u).unwrap());
    let expected = json!({
        "file": "conf",
        "format": "nersc",
        "dims": [4, 6, 4, 8],
        "checksum": "ok",
        "colours": 3,
        "plaquette": plaquette.all,
        "plaquette_spatial": plaquette.spatial,
        "plaquette_temporal": plaquette.temporal,
        "link_trace": qcd::link_trace(&u).unwrap(),
        "polyakov_loop": [polyakov.re, polyakov.im],
        "topological_charge": qcd::clover(&u).unwrap().topological_charge,
        "energy_density": qcd::clover(&u).unwrap().energy_density,
    });
    for flags in
        [&["--backend", "cpu", "--threads", "3", "--lanes", "2"][..], &["--backend", "cuda"]]
    {
        let (_, out, _) = outcome(ensemble.run(&[&["measure", "conf", "--json"], flags].concat()));
        assert_eq!(serde_json::from_str::<Value>(&out).unwrap(), expected);
    }
}

#[test]
fn the_table_ends_with_means_and_errors() {
    let ensemble = Ensemble::of(&["conf.10", "conf.9"]);
    let (_, table, warnings) = outcome(ensemble.measure(&["conf.10"]));
    assert!(has_line(&table, "plaquette 1.0") && warnings.is_empty(), "{table}{warnings}");
    let (succeeded, table, notes) = outcome(ensemble.measure(&["conf.10", "conf.9"]));
    for start in ["conf.9 nersc 1x2x3x2 ok 16.00000000", "mean 8.50000000", "error 7.50000000"] {
        assert!(succeeded && has_line(&table, start), "{table}");
    }
    assert!(has_line(&table, "1x2x3x2: 2 files") && notes.contains("errors are rough"), "{notes}");
}

#[test]
fn bad_files_are_reported_and_the_rest_go_on() {
    let ensemble = Ensemble::of(&["a", "b"]);
    let mut flipped = ensemble.read("a");
    *flipped.last_mut().unwrap() ^= 1;
    ensemble.write("flipped", &flipped);
    ensemble.write("array", &npy("<f8", false, &[1, 1, 1, 1, 4], &[0; 32]));
    let (succeeded, out, errors) = outcome(ensemble.measure(&[
        "--json",
        "lost",
        "a",
        "flipped",
        "array",
        "b",
        "--axes",
        "t,z,y,x,xyzt",
    ]));
    let file = |line| serde_json::from_str::<Value>(line).unwrap()["file"].clone();
    assert!(!succeeded && out.lines().map(file).eq(["a", "b"]), "{out}");
    for cause in [
        "error: lost: No such file",
        "error: flipped: the header's checksum is",
        "error: array: its 1x1x1x1 sites have 4 reals each",
        "error: 3 of 5 files",
    ] {
        assert!(has_line(&errors, cause), "{errors}");
    }

    for command in ["sum", "measure"] {
        let mut command = ensemble.run(&[command, "flipped", "--backend", "cpu"]);
        assert_fails(&mut command, "--no-verify reads it anyway");
        command.arg("--no-verify");
        let (succeeded, out, warning) = outcome(command);
        assert!(succeeded && has_line(&out, "checksum unchecked"), "{out}");
        assert!(warning.contains("flipped is not verified"), "{warning}");
    }
}

#[test]
fn doubtful_files_draw_warnings() {
    let ensemble = Ensemble::of(&["a", "b"]);
    let (succeeded, _, warnings) = outcome(ensemble.measure(&["b", "--dims", "4x4x4x4"]));
    for doubt in ["direction 0 at the site [0, 0, 0, 0], by 3.0e0", "it is 1x2x3x2 in f64"] {
        assert!(succeeded && warnings.contains(doubt), "{warnings}");
    }
}

#[test]
fn a_closed_pipe_hides_no_failure_and_costs_no_plot() {
    for (arguments, status) in
        [(["a", "b", "--json"], 0), (["a", "lost", "--csv"], 1), (["a", "lost", "b"], 1)]
    {
        let (ensemble, closed) = (Ensemble::of(&["a", "b"]), io::pipe().unwrap().1);
        let mut command = ensemble.measure(&arguments);
        command.args(["--plot", "plot.svg"]).stdout(closed.try_clone().unwrap()).stderr(closed);
        assert_eq!(command.status().unwrap().code(), Some(status));
        assert!(ensemble.read("plot.svg").starts_with(b"<svg"));
    }
}

#[test]
fn a_bare_file_takes_its_shape_from_flags() {
    let ensemble = Ensemble::of(&[]);
    ensemble.write("bare", &lime(&[("ildg-binary-data", encode(&[0.5; 6 * 72], 4, true))]));
    for (command, dims, precision) in [("sum", "1,2,3,1", "f32"), ("measure", "1x2x3x1", "32")] {
        let mut command = ensemble.run(&[command, "bare", "--json", "--backend", "cpu"]);
        assert_fails(&mut command, "give --dims and --precision");
        command.args(["--dims", dims, "--precision", precision]);
        let (_, out, warning) = outcome(command);
        assert_eq!(serde_json::from_str::<Value>(&out).unwrap()["dims"], json!([1, 2, 3, 1]));
        assert!(warning.contains("bare has no checksum"), "{warning}");
    }
    assert_fails(&mut ensemble.measure(&["bare", "--dims", "4xx4"]), "as in 16x16x16x32");
    assert_fails(&mut ensemble.measure(&["bare", "--field", "1"]), "has no field 1");
}

#[test]
fn file_names_stay_text() {
    let names = ["=1+1", "0100", "True", "a,\"b\"\n", "<script>&\x1b[2J"];
    let ensemble = Ensemble::of(&names);
    let (_, text, _) =
        outcome(ensemble.measure(&[&names[..], &["--csv", "--plot", "history.svg"]].concat()));
    let mut csv = csv::Reader::from_reader(text.as_bytes());
    assert!(csv.headers().unwrap().iter().take(5).eq([
        "file",
        "format",
        "dims",
        "checksum",
        "plaquette"
    ]));
    let rows: Vec<_> = csv.records().map(Result::unwrap).collect();
    let cells = ["./=1+1", "./0100", "./True", names[3], "./<script>&\x1b[2J"];
    assert!(rows.iter().map(|row| &row[0]).eq(cells), "{text}");
    assert!(rows.iter().map(|row| &row[4]).eq(["1.0", "16.0", "81.0", "256.0", "625.0"]), "{text}");

    let svg = String::from_utf8(ensemble.read("history.svg")).unwrap();
    assert!(svg.contains("&lt;script&gt;&amp;\\u{1b}[2J") && !svg.contains('\x1b'), "{svg}");
    let mut xml = quick_xml::Reader::from_str(&svg);
    while xml.read_event().unwrap() != Event::Eof {}
    assert!(!outcome(ensemble.measure(&names)).1.contains('\x1b'));
}

#[test]
fn the_plot_withstands_any_numbers_and_overwrites_no_configuration() {
    let (ensemble, values) = (Ensemble::of(&["conf"]), [f64::NAN, 1e24, 1e70, 1e-80]);
    for (name, value) in ["a", "b", "c", "d"].into_iter().zip(values) {
        let data = encode(&[value; 72], 8, false);
        ensemble.write(name, &npy("<c16", false, &[1, 1, 1, 1, 4, 3, 3], &data));
    }
    for files in [&["a"][..], &["b", "b"], &["d", "d"], &["a", "b", "c", "d", "conf"]] {
        let arguments =
            [files, &["--no-verify", "--axes", "t,z,y,x,xyzt", "--plot", "plot.svg"]].concat();
        assert!(outcome(ensemble.measure(&arguments)).0);
        assert!(ensemble.read("plot.svg").starts_with(b"<svg"));
    }
    assert_fails(&mut ensemble.measure(&["--plot", "conf", "a"]), "must end in .svg");
    assert_fails(&mut ensemble.measure(&["--plot", "no/plot.svg", "a"]), "folder does not exist");
}

#[test]
fn a_plot_that_cannot_be_written_leaves_the_old_one() {
    let ensemble = Ensemble::of(&["a"]);
    ensemble.write("plot.svg", b"old");
    let command = ensemble.measure(&["a", "--json", "--plot", "plot.svg"]);
    let (succeeded, _, error) = outcome(after("trap '' XFSZ; ulimit -f 1", &command));
    assert!(!succeeded && error.contains("plot.svg: File too large"), "{error}");
    assert_eq!(
        (ensemble.read("plot.svg"), ensemble.0.path().read_dir().unwrap().count()),
        (b"old".into(), 2)
    );
}

#[test]
fn names_that_are_not_utf8_stay_distinct() {
    let ensemble = Ensemble::of(&["a"]);
    let names = [&b"caf\xe9"[..], b"caf\xe8", br"caf\xE9", b"lost\xe9"].map(OsStr::from_bytes);
    names[..3]
        .iter()
        .for_each(|name| fs::write(ensemble.0.path().join(name), ensemble.read("a")).unwrap());
    let mut command = ensemble.measure(&["--csv"]);
    command.args(names);
    let (_, rows, errors) = outcome(command);
    let files = rows.lines().map(|row| row.split(',').next().unwrap());
    assert!(files.eq(["file", r"caf\xE9", r"caf\xE8", r"caf\\xE9"]), "{rows}");
    assert!(errors.contains(r"lost\xE9: No such file"), "{errors}");
}

#[test]
fn links_in_an_array_need_their_axes() {
    // As pyQCD holds them, with U_y = diag(iˣ, i⁻ˣ, 1) on 4 × 1 × 1 × 1 sites.
    let mut reals = [0.0; 4 * 72];
    for (link, entries) in reals.chunks_mut(18).enumerate() {
        let [re, im] = if link % 4 == 2 {
            [[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]][link / 4]
        } else {
            [1.0, 0.0]
        };
        (entries[0], entries[1], entries[8], entries[9], entries[16]) = (re, im, re, -im, 1.0);
    }
    let ensemble = Ensemble::of(&[]);
    ensemble.write("u", &npy("<c16", false, &[1, 4, 1, 1, 4, 3, 3], &encode(&reals, 8, false)));
    for order in ["t,z,y,x,xyzt", "t,x,y,z,txyz", "xyzt,x,y,z,t", "--axes"] {
        assert_fails(&mut ensemble.measure(&["u"]), order);
    }
    let row = crate::parsed(&mut ensemble.measure(&["u", "--json", "--axes", "t,x,y,z,txyz"]));
    assert_eq!((&row["dims"], &row["plaquette"]), (&json!([4, 1, 1, 1]), &json!(8.0 / 9.0)));
    assert_fails(&mut ensemble.measure(&["u", "--axes", "t,x,x,z,txyz"]), "x is named 2 times");
    assert_fails(
        &mut ensemble.measure(&["u", "--axes", "xyzt,x,y,z,t"]),
        "would have 1 directions",
    );
}
