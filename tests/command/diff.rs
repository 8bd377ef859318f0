//! `latsum fingerprint`, `latsum diff`, and logs through the environment.

use std::fs;
use std::process::Command;

use latsum::{Cpu, Field, Geometry, Lattice, Links, io};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{assert_fails, latsum, output, parsed};

/// It has `a.nersc`, `a.ildg` and `a.npy` with the same numbers, and `b.ildg` with one other.
fn files() -> latsum::Result<(TempDir, Field<Links<f32>, Cpu>)> {
    let folder = tempfile::tempdir().unwrap();
    let (path, u) = (
        |name| folder.path().join(name),
        Field::gaussian(&Cpu::new(), Geometry::new([2, 3, 4, 5])?, 1)?,
    );
    io::write_nersc(path("a.nersc"), &u, &[])?;
    io::write_ildg(path("a.ildg"), &u.to_precision::<f64>()?, "")?;
    io::write_npy(path("a.npy"), &u)?;
    let (mut other, mut site): (_, Links<f32>) = (u.to_field()?, u.peek([1, 2, 0, 4])?);
    site[1][0][2].im = f32::from_bits(site[1][0][2].im.to_bits() + 3);
    other.poke([1, 2, 0, 4], &site)?;
    io::write_ildg(path("b.ildg"), &other, "")?;
    io::write_npy(
        path("line.npy"),
        &Field::from_sites(&Cpu::new(), Geometry::new([2])?, &[1.0, 2.0])?,
    )?;
    Ok((folder, u))
}

fn within(folder: &TempDir, arguments: &str) -> Command {
    let mut command = latsum(&arguments.split(' ').collect::<Vec<_>>());
    command.current_dir(folder);
    command
}

fn outcome(command: &mut Command) -> (Option<i32>, String) {
    let output = command.output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_fingerprint_is_that_of_the_field_in_any_format() {
    let (folder, u) = files().unwrap();
    let expected = u.fingerprint().unwrap().to_string();
    let lines = ["a.nersc", "a.ildg", "a.npy"].map(|name| format!("{expected}  {name}\n"));
    assert_eq!(
        output(&mut within(
            &folder,
            "fingerprint --backend cpu --site-axes 3 a.nersc a.ildg a.npy"
        )),
        lines.concat()
    );
    assert_eq!(
        parsed(&mut within(&folder, "fingerprint --json a.npy")),
        json!({"file": "a.npy", "fingerprint": expected})
    );
    let (status, text) = outcome(&mut within(&folder, "fingerprint --backend cpu missing b.ildg"));
    assert!(
        status == Some(1)
            && text.contains("  b.ildg")
            && !text.contains(&expected)
            && text.contains("1 of 2 files"),
        "{text}"
    );
}

#[test]
fn diff_exits_as_cmp_does() {
    let (folder, u) = files().unwrap();
    let diff = |files: &str| outcome(&mut within(&folder, &format!("diff --backend cpu {files}")));
    assert_eq!(diff("a.nersc a.ildg"), (Some(0), String::new()));
    assert_eq!(diff("--json a.npy a.ildg"), (Some(0), "{\"equal\":true}\n".into()));
    let (status, text) = diff("--json a.nersc b.ildg");
    let found: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(
        (status, &found["site"], &found["component"]),
        (Some(1), &json!([1, 2, 0, 4]), &json!(23))
    );
    assert_eq!((&found["reals"], &found["ulps"]), (&json!(1), &json!(3.0)));
    assert_eq!(found["values"][0], json!(f64::from(u.peek([1, 2, 0, 4]).unwrap()[1][0][2].im)));
    for (files, expected, cause) in [
        ("a.npy b.ildg", 1, "component 23 of the site [1, 2, 0, 4]"),
        ("a.nersc line.npy", 1, "line.npy has 2 sites of 1 reals"),
        ("a.nersc missing", 2, "missing: No such file"),
        ("a.nersc", 2, "2 values required"),
    ] {
        let (status, text) = diff(files);
        assert!(status == Some(expected) && text.contains(cause), "{text}");
    }
}

#[test]
fn an_array_takes_the_lattice_of_the_other_file() {
    let (folder, u) = files().unwrap();
    let flat = Field::<Vec<f32>, _>::from_reals(
        &Cpu::new(),
        u.shape().with_site_len(72),
        &u.to_reals().unwrap(),
    );
    io::write_npy(folder.path().join("flat.npy"), &flat.unwrap()).unwrap();
    assert_eq!(output(&mut within(&folder, "diff --backend cpu flat.npy a.nersc")), "");
}

#[test]
fn the_environment_records_and_replays() {
    let (folder, _) = files().unwrap();
    let sum = |arguments: &str, variable: &str, log: &str| {
        let mut command = within(&folder, &format!("sum --json {arguments}"));
        command.env(variable, log).env("LATSUM_OPERANDS", "1");
        command
    };
    output(&mut sum("--backend cpu a.nersc", "LATSUM_RECORD", "a.log"));
    output(&mut sum("--backend cpu b.ildg", "LATSUM_RECORD", "b.log"));
    let text = fs::read(folder.path().join("a.log")).unwrap();
    output(&mut sum("--backend cuda a.ildg", "LATSUM_REPLAY", "a.log"));
    let cause = "a.log: call 1 (norm2) differs: the fingerprint of the operand x is v1-";
    assert_fails(&mut sum("--backend cpu b.ildg", "LATSUM_REPLAY", "a.log"), cause);
    assert_fails(
        &mut sum("--backend cpu b.ildg", "LATSUM_RECORD", "a.log"),
        "a.log: it exists already",
    );
    assert_fails(&mut sum("a.npy", "LATSUM_REPLAY", "missing"), "missing: No such file");
    assert_fails(
        sum("a.npy", "LATSUM_REPLAY", "a.log").env("LATSUM_RECORD", "c.log"),
        "are both set",
    );
    assert_fails(
        sum("a.npy", "LATSUM_RECORD", "c.log").env("LATSUM_OPERANDS", "yes"),
        "and not 0 or 1",
    );
    assert_eq!(fs::read(folder.path().join("a.log")).unwrap(), text);

    assert_eq!(output(&mut within(&folder, "diff a.log a.log")), "");
    let (status, text) = outcome(&mut within(&folder, "diff --json a.log b.log"));
    let found: Value = serde_json::from_str(&text).unwrap();
    assert_eq!((status, &found["call"], &found["operands"]), (Some(1), &json!(1), &json!(["x"])));
    let (status, text) = outcome(&mut within(&folder, "diff a.log a.nersc"));
    assert!(status == Some(2) && text.contains("a.nersc: line 1 is \"BEGIN_HEADER\""), "{text}");
}
