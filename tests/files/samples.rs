//! Files that other codes wrote, in the folder that `LATSUM_SAMPLES` names.

use std::fs;
use std::path::PathBuf;

use latsum::io::Reader;
use latsum::{Cpu, Field, Lattice, Links};
use serde_json::Value;

fn folder() -> PathBuf {
    std::env::var_os("LATSUM_SAMPLES").expect("LATSUM_SAMPLES names the samples' folder").into()
}

fn json(name: &str) -> Value {
    serde_json::from_slice(&fs::read(folder().join(name)).unwrap()).unwrap()
}

/// The link trace checks the diagonal, rebuilt row included; the norm checks unitarity.
fn check(name: &str, dims: &Value, link_trace: &Value) {
    let reader = Reader::open(folder().join(name)).unwrap();
    assert!(reader.has_checksum());
    let tolerance = if reader.precision().bytes() == 4 { 1e-6 } else { 1e-14 };
    let links: Field<Links<f64>, _> = reader.read(&Cpu::new()).unwrap();
    assert_eq!(&Value::from(links.geometry().extents()), dims);

    let rows = 12.0 * links.geometry().volume() as f64;
    let trace: f64 =
        links.sum_d().unwrap().iter().map(|u| u[0][0].re + u[1][1].re + u[2][2].re).sum();
    assert!((trace / rows - link_trace.as_f64().unwrap()).abs() < tolerance, "{name}");
    assert!((links.norm2().unwrap() / rows - 1.0).abs() < tolerance, "{name}");
}

#[test]
#[ignore = "needs the sample files"]
fn nersc_samples_give_their_known_values() {
    let manifest = json("manifest.json");
    let samples = manifest["files"].as_array().unwrap().iter();
    let nersc: Vec<_> = samples.filter(|sample| sample["checksum"]["kind"] == "nersc").collect();
    assert!(!nersc.is_empty());
    for sample in nersc {
        check(
            sample["file"].as_str().unwrap(),
            &sample["dims_xyzt"],
            &sample["computed"]["link_trace"],
        );
    }
    let grid = json("nersc_grid_values.json");
    for name in ["nersc_grid_3x3.nersc", "nersc_grid_2row.nersc"] {
        check(name, &grid["dims_xyzt"], &grid["link_trace"]);
    }
}
