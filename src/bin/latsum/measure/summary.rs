//! The means and errors of an ensemble.

use anyhow::Result;
use latsum::qcd::{Average, average_of_replicas};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::chains::Sorted;
use super::flow::{Scales, Smoothing};
use super::origin::{PARAMETERS, Parameter};
use super::row::{Observable, Row, observables};
use crate::output::JsonReal;

/// In a shorter chain, counted in autocorrelation times, errors are likely to be too small.
const LONG_CHAIN: f64 = 40.0;

pub(super) struct Summary<'a> {
    pub(super) sorted: Sorted<'a>,
    pub(super) estimates: Vec<(&'static Observable, Estimate)>,
    pub(super) scales: Option<Scales>,
}

/// Programs rely on these keys. What too few files cannot tell is NaN.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Estimate {
    mean: JsonReal,
    error: JsonReal,
    tau_int: JsonReal,
}

impl Estimate {
    pub(super) const NAMES: [&str; 3] = ["mean", "error", "tau_int"];

    pub(super) fn of(sorted: &Sorted<'_>, value: impl Fn(&Row) -> f64) -> Self {
        let chains = sorted.series(value);
        average_of_replicas(&chains).map_or_else(
            |_| Self::of_mean(chains.first().map_or(f64::NAN, |only| only[0])),
            Self::from,
        )
    }

    pub(super) fn of_mean(mean: f64) -> Self {
        Self { mean: JsonReal(mean), error: JsonReal(f64::NAN), tau_int: JsonReal(f64::NAN) }
    }

    /// In the order of [`NAMES`](Self::NAMES).
    pub(super) fn values(&self) -> [f64; 3] {
        [self.mean.0, self.error.0, self.tau_int.0]
    }
}

impl From<Average> for Estimate {
    fn from(average: Average) -> Self {
        let [mean, error, tau_int] =
            [average.mean, average.error, average.autocorrelation_time].map(JsonReal);
        Self { mean, error, tau_int }
    }
}

impl<'a> Summary<'a> {
    pub(super) fn of(sorted: Sorted<'a>, smoothing: &Smoothing) -> Result<Self> {
        let scales = Scales::of(&sorted, smoothing)?;
        let estimates = observables(scales.is_some())
            .iter()
            .map(|column| (column, Estimate::of(&sorted, column.value)));
        Ok(Self { estimates: estimates.collect(), scales, sorted })
    }

    pub(super) fn estimate(&self, observable: &Observable) -> Option<Estimate> {
        self.estimates
            .iter()
            .find(|(own, _)| own.name == observable.name)
            .map(|&(_, estimate)| estimate)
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
        let colours = self.sorted.ensemble.colours;
        let group = if colours == 3 { String::new() } else { format!(", SU({colours})") };
        self.parameters()
            .fold(self.dims() + &group, |name, (key, value)| format!("{name}, {key} {value}"))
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
        let is_slow =
            |(_, estimate): &(_, Estimate)| LONG_CHAIN * estimate.tau_int.0 > files as f64;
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
        object.serialize_entry("colours", &self.sorted.ensemble.colours)?;
        for (name, value) in self.parameters() {
            match value {
                Parameter::Number(number) => object.serialize_entry(name, number)?,
                Parameter::Text(text) => object.serialize_entry(name, text)?,
            }
        }
        for (observable, estimate) in &self.estimates {
            object.serialize_entry(observable.name, estimate)?;
        }
        if let Some(Scales { time, reference, found }) = &self.scales {
            object.serialize_entry("flow_time", time)?;
            object.serialize_entry("flow_reference", reference)?;
            Scales::NAMES
                .iter()
                .zip(found)
                .try_for_each(|(name, scale)| object.serialize_entry(name, scale))?;
        }
        object.end()
    }
}
