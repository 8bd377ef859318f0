//! `latsum measure --flow`.

use std::fs;

use latsum::io::{Format, Writer};
use latsum::qcd::{self, Flow, Schedule, Trace};
use latsum::{Cpu, Field, Geometry, Links, Vector};
use serde_json::{Value, json};

use crate::assert_fails;
use crate::measure::{Ensemble, has_line, outcome};

/// Files named 1, 2 and so on, and their links. Their trajectories are 100, 200 and so on.
pub(crate) fn chain<const COLOURS: usize>(
    files: u64,
) -> (Ensemble, Vec<Field<Links<f64, COLOURS>, Cpu>>) {
    let (ensemble, cpu, geometry) = (Ensemble::of(&[]), Cpu::new(), Geometry::new([4; 4]).unwrap());
    let fields = (1..=files).map(|file| {
        let noise = Field::<Links<f64, COLOURS>, _>::gaussian(&cpu, &geometry, file)
            .unwrap()
            .to_sites()
            .unwrap();
        let sites: Vec<_> = noise
            .iter()
            .map(|site| Vector(site.0.map(|link| qcd::exponential(qcd::to_algebra(link)))))
            .collect();
        let u = Field::from_sites(&cpu, &geometry, &sites).unwrap();
        let writer =
            Writer::new(Format::Nersc).with_entries(&[("SEQUENCE_NUMBER", &format!("{file}00"))]);
        writer.write(ensemble.0.path().join(file.to_string()), &u).map(|()| u).unwrap()
    });
    let fields = fields.collect();
    (ensemble, fields)
}

fn printed(ensemble: &Ensemble, flags: &str) -> (String, String) {
    let (succeeded, out, notes) = outcome(ensemble.measure(&flags.split(' ').collect::<Vec<_>>()));
    assert!(succeeded, "{notes}");
    (out, notes)
}

fn parsed(ensemble: &Ensemble, flags: &str) -> Value {
    serde_json::from_str(&printed(ensemble, flags).0).unwrap()
}

#[test]
fn the_flow_and_its_summary_are_those_of_the_library() {
    let (ensemble, fields) = chain::<3>(3);
    let schedule = Schedule::new(0.7, 0.1).unwrap();
    let history = |u| {
        Flow::new(u)
            .unwrap()
            .history(schedule, Trace::Removed)
            .map(Result::unwrap)
            .collect::<Vec<_>>()
    };
    let histories: Vec<_> = fields.iter().map(history).collect();

    let row = parsed(&ensemble, "2 --json --traceless --flow 0.7 --flow-step 0.1");
    let points = histories[1].iter().map(|point| {
        json!({"time": point.time, "plaquette": point.plaquette, "t2_energy": point.t2_energy, "topological_charge": point.topological_charge})
    });
    assert_eq!(row["flow"], points.collect::<Value>());
    assert_eq!(
        row["topological_charge"],
        qcd::traceless_clover(&fields[1]).unwrap().topological_charge
    );
    assert!(parsed(&ensemble, "2 --json").get("flow").is_none());

    let summary =
        parsed(&ensemble, "3 1 2 --json --summary --traceless --flow 0.7 --flow-step 0.1");
    let curves: Vec<Vec<_>> =
        histories.iter().map(|all| all.iter().map(|point| point.t2_energy).collect()).collect();
    let scales = qcd::flow_scales(&schedule.times().collect::<Vec<_>>(), &[curves], 0.3).unwrap();
    let squares: Vec<_> =
        histories.iter().map(|all| all[6].topological_charge * all[6].topological_charge).collect();
    for (key, expected) in [
        ("t0", scales.t0),
        ("w0", scales.w0),
        ("flowed_charge_squared", qcd::average(&squares).ok()),
    ] {
        let expected = expected.unwrap();
        assert_eq!(
            summary[key],
            json!({"mean": expected.mean, "error": expected.error, "tau_int": expected.autocorrelation_time})
        );
    }
    let (csv, _) =
        printed(&ensemble, "3 1 2 --csv --summary --traceless --flow 0.7 --flow-step 0.1");
    assert!(
        csv.contains(",t0_mean,t0_error,") && csv.contains(&format!(",{},", summary["t0"]["mean"])),
        "{csv}"
    );
}

#[test]
fn tables_and_plots_tell_the_two_charges_apart() {
    let (ensemble, _) = chain::<3>(3);
    let (table, _) = printed(&ensemble, "1 2 3 --flow 0.7 --flow-step 0.1 --plot a.svg");
    assert!(
        ["unflowed charge", " flowed charge", "t0/a²", "w0/a", "<Q²> at t = 0.7"]
            .iter()
            .all(|text| table.contains(text)),
        "{table}"
    );
    let times = table.lines().find(|line| line.starts_with("tau_int")).unwrap();
    assert_eq!(times.split_whitespace().position(|cell| cell == "-"), Some(7));
    let svg = fs::read_to_string(ensemble.0.path().join("a.svg")).unwrap();
    assert!(
        ["\ntrajectory\n", "\n200\n", "files by flowed charge", "t0 = 0."]
            .iter()
            .all(|text| svg.contains(text))
    );
    assert!(!svg.contains("unflowed"));
    assert!(has_line(&printed(&ensemble, "1 --flow 0.7 --flow-step 0.1").0, "flow_time 0.7"));
}

#[test]
fn a_missing_scale_has_its_cause() {
    let (su3, su2) = (chain::<3>(2).0, chain::<2>(2).0);
    assert!(
        printed(&su3, "1 2 --flow 0.1")
            .1
            .contains("the flow time 0.1 is too short to reach t0 and w0")
    );
    assert!(printed(&su3, "1 --flow 0.1").1.contains("too short"));
    assert_eq!(parsed(&su3, "1 2 --flow 0.1 --summary --json")["t0"], Value::Null);
    assert!(
        printed(&su2, "1 2 --flow 0.5")
            .1
            .contains("4x4x4x4, SU(2): 0.3 defines t0 and w0 only for SU(3)")
    );
    assert!(
        parsed(&su2, "1 2 --flow 0.5 --flow-reference 0.05 --summary --json")["t0"]["mean"]
            .is_f64()
    );
    printed(&su3, "1 2 --flow 0.1 --skip 2 --plot none.svg");
}

#[test]
fn what_cannot_be_flowed_is_refused() {
    let ensemble = Ensemble::of(&["unit", "twice"]);
    for (flags, cause) in [
        (
            "twice --flow 1",
            "twice: the flow is refused: some links are not unitary, as at an open boundary",
        ),
        ("unit --flow -1", "its time must be positive"),
        ("unit --flow 1e9", "at most 100000 steps"),
        ("unit --flow 1 --flow-step 0.2", "at most 0.15"),
        ("unit --flow 1 --flow-reference nan", "it must be positive"),
        ("unit --flow-step 0.1", "--flow <T>"),
    ] {
        assert_fails(&mut ensemble.measure(&flags.split(' ').collect::<Vec<_>>()), cause);
    }
}
