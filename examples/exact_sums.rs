//! The same sums on the CPU and, if there is one, on a GPU: `cargo run --example exact_sums`.

use latsum::{Backend, Cpu, Cuda, Field, Geometry, Lattice, Result, Spinor};

/// Generic code names no back end.
fn report(backend: &impl Backend) -> Result<()> {
    let geometry = Geometry::new([16, 16, 16, 32])?;
    let mut psi = Field::<Spinor<f32>, _>::gaussian(backend, &geometry, 42)?;
    println!("{}: |psi|² = {}", backend.name(), psi.norm2()?);
    println!("  sum of spin 0, colour 0 = {:?}", psi.sum_d()?[0][0]);

    // A small change to a large norm, as in the energy difference of a trajectory.
    let (before, before_unrounded) = (psi.norm2()?, psi.exact_norm2()?);
    let mut site = psi.peek([1, 2, 3, 4])?;
    site[0][0].re = site[0][0].re.next_up();
    psi.poke([1, 2, 3, 4], &site)?;
    println!("  change from rounded norms   = {:e}", psi.norm2()? - before);
    println!(
        "  change from unrounded norms = {:e}",
        (psi.exact_norm2()? - before_unrounded).to_f64()
    );
    Ok(())
}

fn main() -> Result<()> {
    report(&Cpu::new())?;
    match Cuda::new(0) {
        Ok(gpu) => report(&gpu)?,
        Err(error) => println!("{error}"),
    }
    Ok(())
}
