//! Files that other codes wrote, in the folder that `LATSUM_SAMPLES` names.

use std::fs;
use std::path::PathBuf;

use latsum::io::{Checksum, ReadOptions, Reader};
use latsum::{Cpu, Field, Lattice, Links, Precision, Result, qcd};
use serde_json::{Value, json};

use crate::{assert_refused, read};

fn path(name: &str) -> PathBuf {
    let folder = std::env::var_os("LATSUM_SAMPLES").expect("LATSUM_SAMPLES names their folder");
    PathBuf::from(folder).join(name)
}

fn parsed(name: &str) -> Value {
    serde_json::from_slice(&fs::read(path(name)).unwrap()).unwrap()
}

/// Under the names that the manifest and Grid's values use.
fn observables(reader: &Reader) -> Result<Value> {
    if !reader.is_gauge() {
        let field: Field<Vec<f64>, _> = reader.read(&Cpu::new())?;
        return Ok(json!({
            "complex_per_site": field.reals_per_site() / 2,
            "norm2": field.norm2()?,
            "norm2_by_time": field.slice_norm2(3)?,
        }));
    }
    let u: Field<Links<f64>, _> = reader.read(&Cpu::new())?;
    let (plaquette, polyakov) = (qcd::plaquette(&u)?, qcd::polyakov_loop(&u)?);
    let by_time: Vec<_> = qcd::plaquette_by_time(&u)?.iter().map(|slice| slice.spatial).collect();
    Ok(json!({
        "plaquette": plaquette.all,
        "plaquette_spatial": plaquette.spatial,
        "plaquette_temporal": plaquette.temporal,
        "plaquette_spatial_by_timeslice": by_time,
        "wilson_action": qcd::wilson_action(&u, 5.7)?,
        "link_trace": qcd::link_trace(&u)?,
        "polyakov_re": polyakov.re,
        "polyakov_im": polyakov.im,
        "polyakov_loop": {"re": polyakov.re, "im": polyakov.im},
        "topological_charge_clover": qcd::clover(&u)?.topological_charge,
        "energy_density_clover": qcd::clover(&u)?.energy_density,
        "max_unitarity_error": qcd::unitarity_violation(&u)?.largest,
    }))
}

fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(list) => list.iter().flat_map(numbers).collect(),
        Value::Object(parts) => parts.values().flat_map(numbers).collect(),
        number => vec![number.as_f64().unwrap()],
    }
}

#[track_caller]
fn assert_close(what: &str, found: &Value, expected: &Value, absolute: f64, relative: f64) {
    let (found, expected) = (numbers(found), numbers(expected));
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= absolute + relative * b.abs();
    let agree = found.len() == expected.len() && found.iter().zip(&expected).all(is_close);
    assert!(agree, "{what} is {found:?}, not {expected:?}");
}

#[test]
#[ignore = "needs the sample files"]
fn every_sample_gives_the_values_of_the_manifest() {
    let manifest = parsed("manifest.json");
    let samples = manifest["files"].as_array().unwrap();
    assert!(samples.len() >= 16);
    // Only one file needs these, and the others must keep their own.
    let options = ReadOptions::new().with_extents([4; 4]).with_precision(Precision::F64);
    for sample in samples {
        let name = sample["file"].as_str().unwrap();
        let reader = Reader::open_with(path(name), &options).unwrap();
        assert_eq!(json!(reader.geometry().extents()), sample["dims_xyzt"], "{name}");
        assert_eq!(8 * reader.precision().bytes(), sample["precision_bits"], "{name}");
        assert_eq!(reader.is_gauge(), sample["content"] == "gauge", "{name}");

        let (_, checksum) = reader.read_with_checksum::<Vec<f32>, _>(&Cpu::new()).unwrap();
        let expected = match &sample["checksum"] {
            stated if stated["stored"].is_null() => Checksum::Absent,
            stated if stated["kind"] == "milc-legacy-signed" => Checksum::Weak,
            _ => Checksum::Ok,
        };
        assert_eq!(checksum, expected, "{name}");

        // A rebuilt row is rounded to the file's precision, but the manifest kept it in f64.
        let has_two_rows = reader.entry("DATATYPE") == Some("4D_SU3_GAUGE");
        let is_rounded = has_two_rows && reader.precision() == Precision::F32;
        let (found, tolerance) =
            (observables(&reader).unwrap(), if is_rounded { 1e-7 } else { 1e-15 });
        for (key, value) in sample["computed"].as_object().unwrap() {
            assert_close(&format!("{name}: {key}"), &found[key], value, tolerance, 1e-13);
        }
        for stated in sample["expected"].as_array().unwrap() {
            let (key, tolerance) = (stated["quantity"].as_str().unwrap(), &stated["tolerance"]);
            assert_close(name, &found[key], &stated["value"], tolerance.as_f64().unwrap(), 0.0);
        }

        if checksum == Checksum::Ok {
            let mut bytes = fs::read(path(name)).unwrap();
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
            assert_refused(read(&bytes), "the header's checksum is");
        }
    }
}

#[test]
#[ignore = "needs the sample files"]
fn the_observables_are_those_of_grid() {
    let grid = parsed("nersc_grid_values.json");
    for name in ["nersc_grid_3x3.nersc", "nersc_grid_2row.nersc"] {
        let found = observables(&Reader::open(path(name)).unwrap()).unwrap();
        let stated = found.as_object().unwrap().iter().filter(|(key, _)| grid.get(key).is_some());
        assert_eq!(stated.clone().count(), 10);
        stated.for_each(|(key, value)| assert_close(key, value, &grid[key], 0.0, 1e-12));
    }
}

#[test]
#[ignore = "needs the sample files"]
fn the_scidac_files_of_grid_have_their_values() {
    let values = parsed("scidac_grid_values.json");
    for (name, dims) in [
        ("scidac_grid_fermion_f64.lime", "dims_xyzt"),
        ("scidac_grid_pack_5d_odd_f32.lime", "dims_sxyzt"),
    ] {
        for (number, norm2) in values[name]["norm2"].as_array().unwrap().iter().enumerate() {
            let reader =
                Reader::open_with(path(name), &ReadOptions::new().with_field(number)).unwrap();
            let (field, checksum) = reader.read_with_checksum::<Vec<f64>, _>(&Cpu::new()).unwrap();
            assert_eq!(
                (json!(reader.extents()), checksum),
                (values[name][dims].clone(), Checksum::Ok)
            );
            assert_eq!(field.reals_per_site(), values[name]["reals_a_site"]);
            assert_close(name, &json!(field.norm2().unwrap()), norm2, 0.0, 1e-15);
        }
    }
    let [scidac, nersc] = ["scidac_grid_links_f64.lime", "nersc_grid_3x3.nersc"];
    let measured = |name| observables(&Reader::open(path(name)).unwrap()).unwrap();
    assert_eq!(measured(scidac), measured(nersc));
    let turned = Reader::open_with(path(scidac), &ReadOptions::new().with_extents([8, 4, 4, 4]));
    assert_refused(turned, "the extents [4, 4, 4, 8], and not [8, 4, 4, 4]");
}

#[test]
#[ignore = "needs the sample files"]
fn the_flow_is_that_of_grid() {
    let u: Field<Links<f64>, _> =
        Reader::open(path("nersc_grid_3x3.nersc")).unwrap().read(&Cpu::new()).unwrap();
    let (mut flow, grid) =
        (qcd::Flow::new(&u).unwrap(), &parsed("scidac_grid_values.json")["flow"]);
    let schedule = qcd::Schedule::new(1.0, grid["step"].as_f64().unwrap()).unwrap();
    let history: Vec<_> = flow.history(schedule, qcd::Trace::Kept).map(Result::unwrap).collect();
    for expected in [&grid["values"][0], &grid["values"][1]] {
        let point = history.iter().find(|point| point.time == expected["time"]).unwrap();
        let found = [point.plaquette, point.t2_energy, point.topological_charge];
        let expected = ["plaquette", "t2_energy", "topological_charge"].map(|key| &expected[key]);
        assert_close("the flow", &json!(found), &json!(expected), 0.0, 1e-11);
    }
}

#[test]
#[ignore = "needs the sample files"]
fn other_groups_and_hirep_give_their_values() {
    let options = ReadOptions::new().with_extents([4; 4]).with_precision(Precision::F64);
    let samples = parsed("other_groups.json");
    for (sample, colours) in [(&samples["files"][0], 2), (&samples["files"][1], 3)] {
        let name = sample["file"].as_str().unwrap();
        let (u, _) = Reader::open_with(path(name), &options)
            .unwrap()
            .read_links::<Vec<f64>, _>(&Cpu::new())
            .unwrap();
        let links = qcd::Gauge::of(&u).unwrap();
        assert_eq!(links.colours(), colours);
        let found =
            json!({"plaquette": links.plaquette().unwrap().all, "norm2": u.norm2().unwrap()});
        ["plaquette", "norm2"].iter().for_each(|key| {
            assert_close(name, &found[key], &sample["computed"][key], 1e-15, 1e-13)
        });
    }
}
