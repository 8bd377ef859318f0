//! How long the first call of a kernel takes on a GPU. Run it twice with `LATSUM_CACHE_DIR` set to a
//! new folder: the first run compiles, and the second finds the kernels on disk.

#[path = "../src/bin/latsum/bench/suite/hopping.rs"]
mod hopping;

use std::time::Instant;

use latsum::{
    Backend, Cuda, Geometry, Lattice, LatticeMut, Result, block_inner_product, qcd, range_fn,
};

use self::hopping::{Fermion, Gauge, hop};

fn main() -> Result<()> {
    let gpu = match Cuda::new(0) {
        Ok(gpu) => gpu,
        Err(error) => {
            eprintln!("Nothing was measured: {error}");
            return Ok(());
        }
    };
    let geometry = Geometry::new([8; 4])?;
    let x = Fermion::<f64, _>::gaussian(&gpu, &geometry, 1)?;
    let (mut y, u) = (x.to_field()?, Gauge::<f64, _>::gaussian(&gpu, &geometry, 2)?);
    gpu.synchronize()?;

    time("sum_d", || x.sum_d())?;
    time("norm2", || x.norm2())?;
    time("inner_product", || x.inner_product(&y))?;
    time("axpy_norm2", || y.axpy_norm2(0.5, &x))?;
    time("8 x 8 block product", || block_inner_product(&[&x; 8], &[&y; 8]))?;
    time("range sum", || range_fn!(&gpu, [i in 0..1000], [], i.to_number()).run())?;
    time("Wilson hopping", || hop(&mut y, &u, &x, false).and_then(|()| gpu.synchronize()))?;
    time("plaquette", || qcd::plaquette(&u))?;
    time("clover", || qcd::clover(&u))
}

fn time<T>(work: &str, call: impl FnOnce() -> Result<T>) -> Result<()> {
    let start = Instant::now();
    call()?;
    println!("{work:<20} {:>8.1} ms", start.elapsed().as_secs_f64() * 1e3);
    Ok(())
}
