//! Time and peak memory against the size of f64 spinor fields, on Linux. It prints a table, and
//! draws `target/bandwidth.svg`. The largest fields take 6 GiB.
//!
//! Set `LATSUM_CUB` to the library built from `benches/peers/cub.cu` to measure beside CUB too.

mod peak_memory;
mod plot;
#[expect(dead_code, reason = "only its peers are used")]
#[path = "../../src/bin/latsum/bench/suite/mod.rs"]
mod suite;
#[path = "../../src/bin/latsum/bench/timing.rs"]
mod timing;

use std::cell::RefCell;
use std::path::PathBuf;

use anyhow::Result;
use latsum::{Backend, Cpu, Cuda, Geometry, Lattice, LatticeMut};

use self::plot::Panel;
use self::suite::contestant::Contestant;
use self::suite::cublas::Routine;
use self::suite::hopping::Fermion;
use self::suite::{GpuPeers, bytes, call};

/// They rise, so that each size sets a new peak of memory.
const SIDES: [usize; 9] = [4, 6, 8, 12, 16, 24, 32, 48, 64];

const WORK: [&str; 4] = ["sum_d", "norm2", "inner_product", "axpy_norm2"];

fn main() -> Result<()> {
    let names = WORK.map(|name| format!("{name:>14}")).concat();
    println!("µs         size{names}     plain sum fields MiB  peak MiB");
    // The CPU is first, as the GPU's driver takes host memory too.
    let cpu = Cpu::new();
    let title = format!("CPU: {} threads, {}", cpu.threads(), cpu.simd());
    let mut panels = vec![sweep(&cpu, title, peak_memory::of_process)?];
    match Cuda::new(0) {
        Ok(gpu) => {
            let cub = std::env::var_os("LATSUM_CUB").map(PathBuf::from);
            let (peers, title) = (GpuPeers::new(&gpu, cub.as_deref())?, gpu.device_name().into());
            panels.push(sweep(&peers, title, || peak_memory::of_device(&gpu))?);
        }
        Err(error) => eprintln!("No GPU was measured: {error}"),
    }
    plot::write("target/bandwidth.svg", &panels)
}

fn sweep(
    contestant: &impl Contestant,
    title: String,
    peak_bytes: impl Fn() -> Result<usize>,
) -> Result<Panel> {
    let (backend, mut panel) = (contestant.backend(), Panel::new(title));
    for side in SIDES {
        let x = Fermion::<f64, _>::gaussian(backend, Geometry::new([side; 4])?, 1)?;
        let (y, field_bytes) = (RefCell::new(x.to_field()?), bytes(&x));
        let mut calls = vec![
            call(|| Ok(x.sum_d()?)),
            call(|| Ok(x.norm2()?)),
            call(|| Ok(x.inner_product(&*y.borrow())?)),
            call(|| Ok(y.borrow_mut().axpy_norm2(0.001, &x)?)),
        ];
        calls.extend(contestant.readers(&x)?.into_iter().map(|(_, call)| call));
        let first_cublas = calls.len();
        calls.extend(contestant.cublas(Routine::InnerProduct, &x)?);
        let seconds = timing::median_seconds(
            &mut calls.iter_mut().map(|call| &mut **call).collect::<Vec<_>>(),
        )?;
        let plain = seconds[WORK.len()..first_cublas].iter().copied().fold(f64::MAX, f64::min);

        panel.add(plot::SUM, field_bytes, seconds[0]);
        panel.add(plot::PLAIN_SUM, field_bytes, plain);
        panel.add(plot::PRODUCT, 2 * field_bytes, seconds[2]);
        if let Some(&cublas) = seconds.get(first_cublas) {
            panel.add(plot::CUBLAS, field_bytes, cublas);
        }
        let times = seconds[..WORK.len()].iter().chain([&plain]);
        let times: String = times.map(|seconds| format!("{:>14.1}", seconds * 1e6)).collect();
        let [fields, peak] = [2 * field_bytes, peak_bytes()?].map(|bytes| bytes as f64 / 1048576.0);
        println!("{:<10} {side:>2}^4{times} {fields:>10.1} {peak:>9.1}", backend.name());
    }
    Ok(panel)
}
