//! `latsum info`.

use std::io::Write;

use anyhow::{Context, Result};
use latsum::{Cpu, Cuda, Ranks, Simd};

use crate::options::{RUNTIMES, Runtime};
use crate::output::write_table;

pub(crate) fn run(ranks: &Ranks, out: &mut impl Write) -> Result<()> {
    rayon::ThreadPoolBuilder::new().build_global().context("cannot start the threads")?;
    let cpu = Cpu::new();
    let tiers: Vec<_> = Simd::available().map(|tier| tier.to_string()).collect();
    let built = if cfg!(feature = "mpi") { "" } else { " (built without MPI)" };
    let mut rows = vec![
        ["latsum".into(), env!("CARGO_PKG_VERSION").into()],
        ["SIMD".into(), format!("{} (available: {})", cpu.simd(), tiers.join(", "))],
        ["threads".into(), cpu.threads().to_string()],
        ["ranks".into(), format!("{}{built}", ranks.size())],
    ];
    for Runtime { name, count, open } in RUNTIMES {
        match count() {
            Ok(count) => {
                rows.extend((0..count).map(|n| [format!("{name} GPU {n}"), describe(open(n))]))
            }
            Err(error) => rows.push([format!("{name} GPU"), error.to_string()]),
        }
    }
    write_table(out, rows)
}

fn describe(gpu: latsum::Result<Cuda>) -> String {
    match gpu {
        Ok(gpu) => format!("{}, {} MiB", gpu.device_name(), gpu.total_memory() >> 20),
        Err(error) => error.to_string(),
    }
}
