//! The observables and the flow of gauge links, for `_gauge.py`.

use latsum::qcd::{Flow, Gauge, Schedule, Trace};
use latsum::{Complex, Cpu, Lattice, LatticeMut, logbook};
use latsum_erased::{Array, Borrower, Failure};
use pyo3::prelude::*;

use crate::arrays::{Tensor, Use};
use crate::call::Call;
use crate::errors::raised;
use crate::files::Source;
use crate::links::{GoOn, Job, links_in, on_array, on_file};

/// An array of links, the names of its axes, and any GPU to work on.
type Links<'py> = (Bound<'py, PyAny>, String, Option<usize>);

fn run<J: Job>((array, axes, gpu): Links<'_>, job: J) -> PyResult<(J::Output, Option<String>)> {
    on_array(&Call::new(Tensor::of(&array, Use::Saved)?)?, (&axes, gpu), job)
}

fn trace(is_traceless: bool) -> Trace {
    if is_traceless { Trace::Removed } else { Trace::Kept }
}

/// The keys are those of `latsum measure --json`.
#[derive(IntoPyObject)]
pub(crate) struct Observables {
    dims: Vec<usize>,
    colours: usize,
    plaquette: f64,
    plaquette_spatial: f64,
    plaquette_temporal: f64,
    link_trace: f64,
    polyakov_loop: (f64, f64),
    topological_charge: f64,
    energy_density: f64,
    flow: Vec<[f64; 4]>,
}

struct Measure(Option<Schedule>, Trace);

impl Measure {
    /// `flow` is its time and its step.
    fn new(flow: Option<(f64, f64)>, is_traceless: bool) -> PyResult<Self> {
        let schedule =
            flow.map(|(time, step)| Schedule::new(time, step)).transpose().map_err(raised)?;
        Ok(Self(schedule, trace(is_traceless)))
    }
}

impl Job for Measure {
    type Output = Observables;

    fn run<B: Borrower>(self, u: &Gauge<'_, B>, go_on: &GoOn<'_>) -> Result<Observables, Failure> {
        let (Self(schedule, trace), mut flow) = (self, Vec::new());
        let (plaquette, polyakov, clover) = (u.plaquette()?, u.polyakov_loop()?, u.clover(trace)?);
        let link_trace = u.link_trace()?;
        if let Some(schedule) = schedule {
            for point in Flow::<Vec<Complex<f64>>, B>::of(u)?.history(schedule, trace) {
                let point = point?;
                flow.push([point.time, point.plaquette, point.t2_energy, point.topological_charge]);
                go_on()?;
            }
        }
        Ok(Observables {
            dims: u.geometry().extents().into(),
            colours: u.colours(),
            plaquette: plaquette.all,
            plaquette_spatial: plaquette.spatial,
            plaquette_temporal: plaquette.temporal,
            link_trace,
            polyakov_loop: (polyakov.re, polyakov.im),
            topological_charge: clover.topological_charge,
            energy_density: clover.energy_density,
            flow,
        })
    }
}

/// Also gives the format, the state of the checksum, and the warnings.
#[pyfunction]
pub(crate) fn measure_file(
    py: Python<'_>,
    source: Source,
    gpu: Option<usize>,
    flow: Option<(f64, f64)>,
    is_traceless: bool,
) -> PyResult<(Observables, String, String, Vec<String>)> {
    let (found, reader, checksum) = on_file(py, (source, gpu), Measure::new(flow, is_traceless)?)?;
    Ok((found, reader.format().to_string(), checksum.to_string(), reader.warnings()))
}

#[pyfunction]
pub(crate) fn measure_array(
    links: Links<'_>,
    flow: Option<(f64, f64)>,
    is_traceless: bool,
) -> PyResult<(Observables, Option<String>)> {
    run(links, Measure::new(flow, is_traceless)?)
}

/// The plaquette, the charge and the energy density of each time.
#[pyfunction]
pub(crate) fn measure_by_time(
    links: Links<'_>,
    is_traceless: bool,
) -> PyResult<(Vec<[f64; 3]>, Option<String>)> {
    struct ByTime(Trace);

    impl Job for ByTime {
        type Output = Vec<[f64; 3]>;

        fn run<B: Borrower>(self, u: &Gauge<'_, B>, _: &GoOn<'_>) -> Result<Self::Output, Failure> {
            let slices = u.plaquette_by_time()?.into_iter().zip(u.clover_by_time(self.0)?);
            Ok(slices
                .map(|(plaquette, clover)| {
                    [plaquette.all, clover.topological_charge, clover.energy_density]
                })
                .collect())
        }
    }

    run(links, ByTime(trace(is_traceless)))
}

#[pyfunction]
pub(crate) fn wilson_loops(
    links: Links<'_>,
    distance: usize,
    time: usize,
) -> PyResult<(Vec<Vec<f64>>, Option<String>)> {
    struct Loops(usize, usize);

    impl Job for Loops {
        type Output = Vec<Vec<f64>>;

        fn run<B: Borrower>(self, u: &Gauge<'_, B>, _: &GoOn<'_>) -> Result<Self::Output, Failure> {
            Ok(u.wilson_loops(self.0, self.1)?)
        }
    }

    run(links, Loops(distance, time))
}

struct Smoothing {
    steps: Box<dyn Iterator<Item = f64> + Send>,
    is_stout: bool,
    /// It is new, and nothing else has it yet. It is on the back end of the job, or else on the host.
    out: Array,
    is_on_host: bool,
}

impl Job for Smoothing {
    type Output = ();

    fn run<B: Borrower>(self, u: &Gauge<'_, B>, go_on: &GoOn<'_>) -> Result<(), Failure> {
        type Site = Vec<Complex<f64>>;
        let mut flow = Flow::<Site, B>::of(u)?;
        for step in self.steps {
            if self.is_stout { flow.smear(step) } else { flow.step(step) }?;
            // A GPU would otherwise queue all the steps before any signal came.
            flow.links().peek([0; 4])?;
            go_on()?;
        }
        let (links, cpu, _pause) = (flow.into_links(), Cpu::new(), logbook::pause());
        // SAFETY: see `out`.
        Ok(unsafe {
            match self.is_on_host {
                true => self.out.view_mut::<Site, _>(&cpu)?.assign(&links.to(&cpu)?),
                false => self.out.view_mut::<Site, _>(links.backend())?.assign(&links),
            }
        }?)
    }
}

/// Fills `out`, a new array of complex128 that has the shape of the links. It flows to a time in steps of a
/// size, or else makes a count of stout steps with that weight.
#[pyfunction]
pub(crate) fn smooth(
    links: Links<'_>,
    out: Bound<'_, PyAny>,
    step: f64,
    time: Option<f64>,
    count: usize,
) -> PyResult<Option<String>> {
    let (array, axes, gpu) = links;
    let (mut call, out) =
        (Call::new(Tensor::of(&array, Use::Saved)?)?, Tensor::of(&out, Use::Written)?);
    links_in(&call.tensors[0], &axes)?;
    let steps: Box<dyn Iterator<Item = f64> + Send> = match time {
        Some(time) => Box::new(Schedule::new(time, step).map_err(raised)?.steps()),
        None => Box::new(std::iter::repeat_n(step, count)),
    };
    let job = Smoothing {
        steps,
        is_stout: time.is_none(),
        out: links_in(&out, &axes)?.array,
        is_on_host: out.gpu.is_none(),
    };
    let _kept = if job.is_on_host { Some(out) } else { call.add(out).map(|()| None)? };
    Ok(on_array(&call, (&axes, gpu), job)?.1)
}
