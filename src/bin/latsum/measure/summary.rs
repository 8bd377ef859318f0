//! The means and errors of an ensemble.

use latsum::qcd::average_of_replicas;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::chains::Sorted;
use super::origin::{PARAMETERS, Parameter};
use super::row::{OBSERVABLES, Observable};
use crate::output::JsonReal;

/// In a shorter chain, counted in autocorrelation times, errors are likely to be too small.
const LONG_CHAIN: f64 = 40.0;

pub(super) struct Summary<'a> {
    pub(super) sorted: Sorted<'a>,
    pub(super) estimates: [Estimate; OBSERVABLES.len()],
}

/// Programs rely on these keys. What too few files cannot tell is NaN.
#[derive(Serialize)]
pub(super) struct Estimate {
    mean: JsonReal,
    error: JsonReal,
    tau_int: JsonReal,
}

impl Estimate {
    pub(super) const NAMES: [&str; 3] = ["mean", "error", "tau_int"];

    fn of(observable: &Observable, sorted: &Sorted<'_>) -> Self {
        let values = |chain: &Vec<_>| chain.iter().copied().map(observable.value).collect();
        let chains: Vec<Vec<_>> = sorted.replicas.iter().map(values).collect();
        let [mean, error, tau_int] = match average_of_replicas(&chains) {
            Ok(average) => [average.mean, average.error, average.autocorrelation_time],
            Err(_) => [chains.first().map_or(f64::NAN, |only| only[0]), f64::NAN, f64::NAN],
        }
        .map(JsonReal);
        Self { mean, error, tau_int }
    }

    /// In the order of [`NAMES`](Self::NAMES).
    pub(super) fn values(&self) -> [f64; 3] {
        [self.mean.0, self.error.0, self.tau_int.0]
    }
}

impl<'a> Summary<'a> {
    pub(super) fn of(sorted: Sorted<'a>) -> Self {
        Self {
            estimates: OBSERVABLES.each_ref().map(|column| Estimate::of(column, &sorted)),
            sorted,
        }
    }

    pub(super) fn dims(&self) -> String {
        self.sorted.ensemble.dims.iter().map(usize::to_string).collect::<Vec<_>>().join("x")
    }

    /// Those that the headers have.
    fn parameters(&self) -> impl Iterator<Item = (&'static str, &Parameter)> {
        let all = PARAMETERS.iter().zip(&self.sorted.ensemble.parameters);
        all.filter_map(|((name, _), value)| Some((*name, value.as_ref()?)))
    }

    /// What sets the ensemble apart.
    pub(super) fn name(&self) -> String {
        self.parameters().fold(self.dims(), |name, (key, value)| format!("{name}, {key} {value}"))
    }

    /// The name, and which files count.
    pub(super) fn heading(&self) -> String {
        let Sorted { replicas, repeated, in_warm_up, skipped, .. } = &self.sorted;
        let files = self.sorted.files();
        let mut heading =
            format!("{}: {files} file{}", self.name(), if files == 1 { "" } else { "s" });
        if replicas.len() > 1 {
            heading += &format!(" in {} replicas", replicas.len());
        }
        let left_out =
            [(*repeated, "repeated"), (*in_warm_up, "of the warm-up"), (*skipped, "skipped")];
        let left_out = left_out.iter().filter(|(count, _)| *count > 0);
        left_out.fold(heading, |heading, (count, why)| format!("{heading}, without {count} {why}"))
    }

    /// Reasons not to trust it.
    pub(super) fn doubts(&self) -> impl Iterator<Item = &'static str> {
        let files = self.sorted.files();
        let is_slow = |estimate: &Estimate| LONG_CHAIN * estimate.tau_int.0 > files as f64;
        [
            (files < 2, "an error needs two files"),
            (
                self.estimates.iter().any(is_slow),
                "with so few independent files, the errors are rough",
            ),
            (
                self.sorted.is_alphabetical,
                "no number tells the order of the files, so it is taken to be alphabetical",
            ),
        ]
        .into_iter()
        .filter_map(|(applies, doubt)| applies.then_some(doubt))
    }
}

/// What `--summary --json` prints.
impl Serialize for Summary<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("files", &self.sorted.files())?;
        object.serialize_entry("replicas", &self.sorted.replicas.len())?;
        object.serialize_entry("dims", &self.sorted.ensemble.dims)?;
        for (name, value) in self.parameters() {
            match value {
                Parameter::Number(number) => object.serialize_entry(name, number)?,
                Parameter::Text(text) => object.serialize_entry(name, text)?,
            }
        }
        for (observable, estimate) in OBSERVABLES.iter().zip(&self.estimates) {
            object.serialize_entry(observable.name, estimate)?;
        }
        object.end()
    }
}
