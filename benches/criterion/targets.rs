//! The speed targets under criterion: a group for each row, with latsum beside its peers.
//!
//! Set `LATSUM_CUB` to the library built from `benches/peers/cub.cu` to measure beside CUB too, and
//! `LATSUM_BLAS` to a CBLAS for the CPU's block products.

#[path = "../../src/bin/latsum/bench/suite/mod.rs"]
mod suite;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use criterion::{Criterion, SamplingMode, Throughput};
use latsum::{Cpu, Cuda};

use self::suite::blas::Blas;
use self::suite::{GpuPeers, Report, Row};

fn main() -> Result<()> {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();

    let measure = &mut |row: Row<'_>| {
        let target = row.target.map_or(String::new(), |target| format!(" (target {target:.2})"));
        let name = format!("{}/{}{target}", row.backend, row.work);
        let mut group = criterion.benchmark_group(name);
        group
            .sampling_mode(SamplingMode::Flat)
            .throughput(Throughput::BytesDecimal(row.bytes as u64));
        let cublas = row.cublas.map(|call| ("cuBLAS", call));
        for (name, mut call) in [("latsum", row.ours)].into_iter().chain(row.peers).chain(cublas) {
            call()?;
            group
                .bench_function(name, |bencher| bencher.iter(|| call().expect("it worked before")));
        }
        group.finish();
        Ok(())
    };

    let report = &mut Report { filter: "", measure };
    let blas = std::env::var_os("LATSUM_BLAS").map(|path| Blas::load(path.as_ref()));
    suite::cpu_rows(&Cpu::new(), blas.transpose()?.as_ref(), report)?;
    match Cuda::new(0) {
        Ok(gpu) => {
            let cub = std::env::var_os("LATSUM_CUB").map(PathBuf::from);
            suite::gpu_rows(&GpuPeers::new(&gpu, cub.as_deref())?, report)?;
        }
        Err(error) => eprintln!("The GPU rows were not measured: {error}"),
    }
    criterion.final_summary();
    Ok(())
}
