//! The density, bulk velocity and pressure of a plasma, as a Vlasov code takes them:
//! `cargo run --release --example vlasov`.

mod distribution;
mod moments;

use latsum::{Backend, Cpu, Cuda, Result};

use crate::distribution::{Distribution, Maxwellian};
use crate::moments::Moments;

/// A flow that is slowed, compressed and heated. Hotter cells have more blocks.
fn shock() -> [Maxwellian; 6] {
    [0.0, 0.05, 0.3, 0.7, 0.95, 1.0].map(|behind| {
        let density = 1.0 + 3.0 * behind;
        Maxwellian { density, drift: [4.0 / density, behind, 0.25], temperature: 0.2 + behind }
    })
}

fn report(backend: &impl Backend) -> Result<()> {
    let plasma = Distribution::new(backend, &shock())?;
    let (cells, total) = moments::of_all_cells(&plasma)?;
    println!("{}: the densities add up to {total}", backend.name());
    println!("blocks   density  bulk velocity                     pressure");
    for (cell, ends) in cells.iter().zip(plasma.starts.to_vec()?.windows(2)) {
        assert_eq!(*cell, moments::of_one_cell(&plasma, ends[0]..ends[1])?);
        let Moments { density, bulk_velocity, pressure } = cell;
        println!("{:6}  {density:.6}  {bulk_velocity:9.6?}  {pressure:.6}", ends[1] - ends[0]);
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    fn all_cells(backend: &impl Backend) -> (Vec<Moments>, f64) {
        moments::of_all_cells(&Distribution::new(backend, &shock()).unwrap()).unwrap()
    }

    #[test]
    fn the_moments_are_those_of_the_maxwellians() {
        let (cells, total) = all_cells(&Cpu::new());
        assert!((total - 15.0).abs() < 1e-6);
        for (found, Maxwellian { density, drift, temperature }) in cells.iter().zip(shock()) {
            let errors = [0, 1, 2].map(|d| found.bulk_velocity[d] - drift[d]);
            let others = [found.density - density, found.pressure - density * temperature];
            assert!(errors.iter().chain(&others).all(|error| error.abs() < 1e-6), "{found:?}");
        }
    }

    #[test]
    fn both_ways_have_the_same_bits() {
        report(&Cpu::new()).unwrap();
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn the_moments_have_the_same_bits_on_a_gpu() {
        let gpu = Cuda::new(0).unwrap();
        assert_eq!(all_cells(&gpu), all_cells(&Cpu::new()));
        report(&gpu).unwrap();
    }
}
