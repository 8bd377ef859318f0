//! `latsum sum` with no file: one seeded field, summed on every back end.

use std::hint::black_box;
use std::io::Write;
use std::time::Instant;

use anyhow::{Result, ensure};
use latsum::{
    Backend, Field, FixedSite, Geometry, Lanes, Lattice, Shape, Spinor, logbook, site_fn,
};

use crate::options::Backends;
use crate::output::{write_json_line, write_table};
use crate::slices::Slices;
use crate::sum::Sums;

const EXTENTS: [usize; 4] = [32; 4];
const SEED: u64 = 42;

/// A count, not a time: all ranks must make the same calls.
const TIMED_SUMS: usize = 15;

type Site = Spinor<f64>;

/// Component 0 by a plain loop over the sites, forwards and backwards.
type Naive = [f64; 2];

struct Run {
    sums: Sums,
    hardware: String,
    bytes_per_second: f64,
}

impl Run {
    /// Also fills `naive` if that is still empty.
    fn on(
        backend: &impl Backend,
        hardware: String,
        shape: &Shape,
        axis: Option<usize>,
        naive: &mut Option<Naive>,
    ) -> Result<Self> {
        // A log has the sums once, on however many back ends they are taken.
        let _repeated = naive.is_some().then(logbook::pause);
        let field = Field::<Site, _>::gaussian(backend, shape.clone(), SEED)?;
        let (sums, _timed) = (Sums::of(&field, axis)?, logbook::pause());
        let time = |_| {
            let start = Instant::now();
            black_box(field.sum_d()).map(|_| start.elapsed())
        };
        let mut times = (0..TIMED_SUMS).map(time).collect::<Result<Vec<_>, _>>()?;
        let seconds = times.select_nth_unstable(TIMED_SUMS / 2).1.as_secs_f64();
        if naive.is_none() {
            let mut first = Field::<f64, _>::zeros(backend, field.shape())?;
            site_fn!([first = &mut first, field = &field], first.set(field[0][0].re)).run()?;
            let terms = first.to_reals()?;
            *naive = Some([terms.iter().sum(), terms.iter().rev().sum()]);
        }
        let ranks = backend.ranks().size();
        let hardware = if ranks > 1 { format!("{hardware}, rank 0 of {ranks}") } else { hardware };
        let bytes = field.geometry().volume() * size_of::<Site>();
        Ok(Self { sums, hardware, bytes_per_second: bytes as f64 / seconds })
    }

    fn bits(&self) -> impl Iterator<Item = u64> {
        let slices = self.sums.slices.iter().flat_map(Slices::reals);
        self.sums.sum.iter().chain([&self.sums.norm2]).chain(slices).map(|real| real.0.to_bits())
    }
}

pub(crate) fn run(
    backends: &Backends,
    lanes: Lanes,
    axis: Option<usize>,
    json: bool,
    out: &mut impl Write,
) -> Result<()> {
    let geometry = Geometry::new(EXTENTS)?;
    let shape = Shape::from(&geometry).with_lanes(lanes);
    let (mut runs, mut naive) = (Vec::new(), None);
    if let Some(cpu) = &backends.cpu {
        let hardware = format!("{}, {} threads", cpu.simd(), cpu.threads());
        runs.push(Run::on(cpu, hardware, &shape, axis, &mut naive)?);
    }
    if let Some(gpu) = &backends.gpu {
        runs.push(Run::on(gpu, gpu.device_name().into(), &shape, axis, &mut naive)?);
    }
    if json {
        // The back end that a file would get; the other has to agree with it.
        write_json_line(out, &runs[runs.len() - 1].sums)?;
    } else {
        writeln!(out, "A Gaussian field of f64 spinors on {geometry} sites, with seed {SEED}.\n")?;
        write_comparison(out, &runs, naive.expect("there is a back end"))?;
        runs[0].sums.slices.iter().try_for_each(|slices| slices.write_text(out, &["re", "im"]))?;
    }
    let agree = runs.iter().all(|run| run.bits().eq(runs[0].bits()));
    ensure!(agree, "the back ends disagree, which is a fault in latsum or in the hardware");
    if runs.len() > 1 && !json {
        writeln!(out, "\nAll {} sums and the norm have the same bits on both.", Site::REALS)?;
    }
    Ok(())
}

fn write_comparison(out: &mut impl Write, runs: &[Run], naive: Naive) -> Result<()> {
    let row = |method: String, sum: f64, remark: String| {
        [method, format!("{sum:?}"), format!("{:016x}", sum.to_bits()), remark]
    };
    let heading = ["", "sum of component 0", "bits", ""].map(String::from);
    let exact_rows = runs.iter().map(|run| {
        let speed = format!("exact, at {:.1} GB/s", run.bytes_per_second / 1e9);
        row(format!("{} ({})", run.sums.backend, run.hardware), run.sums.sum[0].0, speed)
    });
    let exact = runs[0].sums.sum[0].0;
    let naive_rows = ["forwards", "backwards"].into_iter().zip(naive).map(|(way, sum)| {
        let units = sum.to_bits().abs_diff(exact.to_bits());
        row(format!("naive loop, {way}"), sum, format!("off by {units} units in the last place"))
    });
    write_table(out, [heading].into_iter().chain(exact_rows).chain(naive_rows))
}
