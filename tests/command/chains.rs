//! The statistics of `latsum measure`, which must not depend on how the files are listed.

use std::fs;
use std::os::unix::fs::symlink;

use latsum::qcd::{Average, average, average_of_replicas};
use latsum::{Cpu, Field, Geometry};
use serde_json::{Value, json};

use crate::measure::{Ensemble, has_line, outcome};
use crate::writers::encode;

/// Link traces with an autocorrelation time of about 10.
fn series(len: usize, seed: u64) -> Vec<f64> {
    let noise = Field::<f64, _>::gaussian(&Cpu::new(), Geometry::new([len]).unwrap(), seed);
    let walk = noise.unwrap().to_reals().unwrap().into_iter().scan(0.0, |last, kick| {
        *last = 0.9 * *last + kick;
        Some((*last * 64.0_f64).round() / 64.0)
    });
    walk.collect()
}

impl Ensemble {
    /// A configuration of one site, with this link trace.
    fn put(&self, name: &str, trace: f64, entries: &str) -> String {
        let extents: String = (1..=4).map(|d| format!("DIMENSION_{d} = 1\n")).collect();
        let kind = "DATATYPE = 4D_SU3_GAUGE_3x3\nFLOATING_POINT = IEEE64BIG";
        let header = format!("BEGIN_HEADER\n{kind}\n{extents}{entries}\nEND_HEADER\n");
        let links = (0..72).map(|k| if k % 18 % 8 == 0 { trace } else { 0.0 }).collect::<Vec<_>>();
        fs::create_dir_all(self.0.path().join(name).parent().unwrap()).unwrap();
        self.write(name, &[header.as_bytes(), &encode(&links, 8, true)].concat());
        name.into()
    }

    /// `describe` gives the name and the header's entries of each file, by its place from 1.
    fn put_chain(&self, traces: &[f64], describe: impl Fn(usize) -> [String; 2]) -> Vec<String> {
        let files = (1..).map(describe).zip(traces);
        files.map(|([name, entries], &trace)| self.put(&name, trace, &entries)).collect()
    }

    fn printed(&self, files: &[String], flags: &[&str]) -> String {
        let mut command = self.measure(flags);
        command.args(files);
        let (succeeded, out, errors) = outcome(command);
        assert!(succeeded, "{errors}");
        out
    }

    /// They must be the same for the files in another order.
    fn summaries(&self, files: &[String], flags: &[&str]) -> Vec<Value> {
        let (flags, mut shuffled) = ([flags, &["--summary", "--json"]].concat(), files.to_vec());
        shuffled.sort_by_key(|name| crc32fast::hash(name.as_bytes()));
        let text = self.printed(&shuffled, &flags);
        assert_eq!(text, self.printed(files, &flags));
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

#[track_caller]
fn assert_counts(summary: &Value, files: usize, expected: latsum::Result<Average>) {
    let Average { mean, error, autocorrelation_time, .. } = expected.unwrap();
    assert_eq!(summary["files"], files);
    assert_eq!(
        summary["link_trace"],
        json!({"mean": mean, "error": error, "tau_int": autocorrelation_time})
    );
}

#[test]
fn a_chain_is_taken_in_its_own_order() {
    let traces = series(120, 1);
    let namings: [fn(usize) -> [String; 2]; 5] = [
        |k| [format!("conf.{}", 1000 - k), format!("SEQUENCE_NUMBER = {k}")],
        |k| [format!("ckpoint_lat.{}", 10 * k), "SEQUENCE_NUMBER = 1".into()],
        |k| [format!("l4_{k}_b5.7.su3"), String::new()],
        |k| [format!("{k}/su3.nersc"), String::new()],
        |k| [format!("part{}/conf.{k}", 9 - k / 50), String::new()],
    ];
    for naming in namings {
        let ensemble = Ensemble::of(&[]);
        let summaries = ensemble.summaries(&ensemble.put_chain(&traces, naming), &[]);
        assert_counts(&summaries[0], 120, average(&traces));
    }
}

#[test]
fn each_file_counts_once_but_a_rejected_trajectory_counts_again() {
    let (ensemble, mut traces) = (Ensemble::of(&[]), series(60, 2));
    traces[8] = traces[7];
    let mut files = ensemble.put_chain(&traces, |k| [format!("run/conf.{k}"), String::new()]);
    files.extend(files.clone());
    symlink("run/conf.60", ensemble.0.path().join("latest")).unwrap();
    files.extend([
        "./run/../run/conf.3".into(),
        "latest".into(),
        ensemble.put("backup/conf.5", traces[4], ""),
    ]);
    assert_counts(&ensemble.summaries(&files, &[])[0], 60, average(&traces));

    let table = ensemble.printed(&files, &[]);
    assert!(has_line(&table, "1x1x1x1: 60 files, without 63 repeated"), "{table}");
    assert!(table.lines().skip(1).zip(&files).all(|(row, file)| row.starts_with(file)), "{table}");
}

#[test]
fn each_ensemble_has_a_summary_without_its_warm_up() {
    let (ensemble, chains) = (Ensemble::of(&[]), [series(50, 3), series(40, 4), series(30, 5)]);
    let mut files = Vec::new();
    for (traces, (beta, seed)) in chains.iter().zip([("5.0", 1), ("7.0", 1), ("7.000", 2)]) {
        let entries =
            format!("BETA = {beta}\nHMC_SEED = {seed}\nHMC_WARMUP = 10\nENSEMBLE_ID = =1+1");
        let describe =
            |k| [format!("b{beta}_{seed}.{k}"), format!("{entries}\nSEQUENCE_NUMBER = {k}")];
        files.extend(ensemble.put_chain(traces, describe));
    }
    for (flags, first) in [(&[][..], 10), (&["--skip", "5"], 15)] {
        let [low, high] = &ensemble.summaries(&files, flags)[..] else { panic!("two summaries") };
        assert_counts(low, 50 - first, average(&chains[0][first..]));
        assert_counts(
            high,
            70 - 2 * first,
            average_of_replicas(&[&chains[1][first..], &chains[2][first..]]),
        );
        let apart = ["beta", "replicas", "dims", "ensemble_id"].map(|key| &high[key]);
        assert_eq!(json!(apart), json!([7.0, 2, [1, 1, 1, 1], "=1+1"]));
    }
    let lone = &ensemble.summaries(&files, &["--skip", "39"]);
    assert_eq!(
        lone[0]["link_trace"],
        json!({"mean": chains[0][49], "error": "NaN", "tau_int": "NaN"})
    );
    assert_eq!(lone[1]["files"], 0);

    let csv = ensemble.printed(&files, &["--summary", "--csv"]);
    let [heading, low, high] = csv.lines().collect::<Vec<_>>()[..] else { panic!("{csv}") };
    let cell = |row: &str, name| {
        row.split(',')
            .nth(heading.split(',').position(|title| title == name).unwrap())
            .unwrap()
            .to_owned()
    };
    assert_eq!(
        [cell(low, "files"), cell(high, "beta"), cell(high, "ensemble_id")],
        ["40", "7.0", "'=1+1"]
    );
    assert_eq!(cell(low, "link_trace_error").parse(), Ok(average(&chains[0][10..]).unwrap().error));
}

#[test]
fn runs_whose_numbers_overlap_are_replicas() {
    let chains = [series(40, 6), series(40, 7)];
    let namings: [fn(usize, usize) -> [String; 2]; 3] = [
        |run, k| [format!("run{run}/conf.{k}"), format!("SEQUENCE_NUMBER = {k}")],
        |run, k| [format!("conf.{k}.r{run}"), String::new()],
        |run, k| [format!("{}.{k}", ["a", "b"][run]), String::new()],
    ];
    for naming in namings {
        let ensemble = Ensemble::of(&[]);
        let files = [0, 1].map(|run| ensemble.put_chain(&chains[run], |k| naming(run, k))).concat();
        assert_counts(&ensemble.summaries(&files, &[])[0], 80, average_of_replicas(&chains));
    }
}

#[test]
fn the_plot_does_not_depend_on_the_listing() {
    let ensemble = Ensemble::of(&[]);
    let sorted = ensemble.put_chain(&series(12, 8), |k| [format!("conf.{k}"), String::new()]);
    let twice_backwards: Vec<_> = sorted.iter().chain(&sorted).rev().cloned().collect();
    let [first, second] = [&sorted, &twice_backwards].map(|files| {
        ensemble.printed(files, &["--plot", "plot.svg"]);
        String::from_utf8(ensemble.read("plot.svg")).unwrap()
    });
    assert!(first == second && first.contains("conf.1 to conf.12"), "{first}");
    ensemble.printed(&sorted, &["--plot", "plot.svg", "--skip", "12"]);
}
