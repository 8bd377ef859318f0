//! `latsum bench`.

mod suite;
mod timing;

use std::array;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use latsum::{Backend, Ranks, Simd};
use serde::Serialize;

use self::suite::{Report, Row};
use self::timing::median_seconds;
use crate::options::Hardware;
use crate::output::write_json_line;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Measure only the rows whose work contains this text
    #[arg(default_value = "", hide_default_value = true)]
    work: String,

    #[command(flatten)]
    hardware: Hardware,

    /// The CPU's SIMD tier [default: the widest]
    #[arg(long, value_name = "TIER", value_parser = simd_tier())]
    simd: Option<Simd>,

    /// Also measure beside CUB, in this library built from benches/peers/cub.cu
    #[arg(long, value_name = "LIBRARY")]
    cub: Option<PathBuf>,

    /// Also measure the CPU's block products beside this CBLAS, such as libopenblas.so.0
    #[arg(long, value_name = "LIBRARY")]
    blas: Option<PathBuf>,

    /// Print a JSON object on a line for each row
    #[arg(long)]
    json: bool,
}

fn simd_tier() -> impl TypedValueParser<Value = Simd> {
    let names = PossibleValuesParser::new(Simd::available().map(|tier| &*tier.to_string().leak()));
    names.try_map(|name| Simd::available().find(|tier| tier.to_string() == name).ok_or("no tier"))
}

/// What `--json` prints. Programs rely on these keys.
#[derive(Serialize)]
struct Measurement {
    work: String,
    backend: &'static str,
    /// The peer's time over ours, so more is better in every row.
    ratio: f64,
    target: Option<f64>,
    met: Option<bool>,
    bytes: usize,
    seconds: f64,
    /// The fastest of the row's peers.
    peer: &'static str,
    peer_seconds: f64,
    /// The same work by cuBLAS, where that is not the peer.
    #[serde(skip_serializing_if = "Option::is_none")]
    cublas_seconds: Option<f64>,
}

pub(crate) fn run(arguments: &Arguments, out: &mut impl Write) -> Result<()> {
    let mut backends = arguments.hardware.open(&Ranks::single())?;
    backends.gpu.take_if(|gpu| gpu.name() == "hip");
    ensure!(
        backends.cpu.is_some() || backends.gpu.is_some(),
        "the GPU's peers are written for CUDA, so there are no rows for HIP"
    );
    // This also keeps the rows, which are most of the command's code, out of such a build.
    if cfg!(debug_assertions) {
        bail!("the times of a build with debug assertions mean nothing: build with --release");
    }
    let gpu_peers = (backends.gpu.as_ref())
        .map(|gpu| suite::GpuPeers::new(gpu, arguments.cub.as_deref()))
        .transpose()?;
    if !arguments.json {
        let heading = "work,backend,µs,GB/s,cuBLAS µs,peer,peer µs,ratio,target,";
        write_line(out, array::from_fn(|k| heading.split(',').nth(k).unwrap_or_default().into()))?;
    }
    let mut rows = 0;
    let measure = &mut |row: Row<'_>| {
        rows += 1;
        let measurement = measure(row)?;
        if arguments.json {
            write_json_line(out, &measurement)?;
        } else {
            write_line(out, cells(measurement))?;
        }
        Ok(out.flush()?)
    };
    let report = &mut Report { filter: &arguments.work, measure };
    if let Some(cpu) = backends.cpu {
        let simd = arguments.simd.unwrap_or(cpu.simd());
        let blas = arguments.blas.as_deref().map(suite::blas::Blas::load).transpose()?;
        suite::cpu_rows(&cpu.with_simd(simd)?, blas.as_ref(), report)?;
    }
    gpu_peers.map_or(Ok(()), |peers| suite::gpu_rows(&peers, report))?;
    ensure!(rows > 0, "no row's work contains {:?}", arguments.work);
    Ok(())
}

fn measure(mut row: Row<'_>) -> Result<Measurement> {
    let mut calls = vec![&mut *row.ours];
    calls.extend(row.peers.iter_mut().map(|(_, call)| &mut **call));
    calls.extend(row.cublas.as_deref_mut());
    let times = median_seconds(&mut calls)?;
    let cublas_seconds = times.get(1 + row.peers.len()).copied();
    let (peer, peer_seconds) = (row.peers.iter().zip(&times[1..]))
        .map(|((name, _), &seconds)| (*name, seconds))
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .expect("every row has a peer");
    let Row { work, backend, bytes, target, .. } = row;
    let (seconds, ratio) = (times[0], peer_seconds / times[0]);
    let met = target.map(|target| ratio >= target);
    Ok(Measurement {
        work,
        backend,
        ratio,
        target,
        met,
        bytes,
        seconds,
        peer,
        peer_seconds,
        cublas_seconds,
    })
}

fn cells(row: Measurement) -> [String; 10] {
    let micro = |seconds: f64| format!("{:.1}", seconds * 1e6);
    [
        row.work.clone(),
        row.backend.into(),
        micro(row.seconds),
        format!("{:.1}", row.bytes as f64 / row.seconds / 1e9),
        row.cublas_seconds.map(micro).unwrap_or_default(),
        row.peer.into(),
        micro(row.peer_seconds),
        format!("{:.3}", row.ratio),
        row.target.map(|target| format!("{target:.3}")).unwrap_or_default(),
        row.met.map_or("", |met| if met { "met" } else { "MISSED" }).into(),
    ]
}

/// The widths are fixed so that each row can be shown as soon as it is measured.
fn write_line(out: &mut impl Write, [a, b, c, d, e, f, g, h, i, j]: [String; 10]) -> Result<()> {
    let line = format!("{a:<42} {b:<7} {c:>8} {d:>6} {e:>9}  {f:<12} {g:>8} {h:>6} {i:>6}  {j}");
    Ok(writeln!(out, "{}", line.trim_end())?)
}
