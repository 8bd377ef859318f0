//! What a global `norm2` costs, beside the local one and a plain all-reduce of one double.
//!
//! Start it under mpirun. With the argument `cuda`, the ranks take GPUs.

use std::hint::black_box;
use std::time::Instant;

use latsum::mpi::collective::SystemOperation;
use latsum::mpi::topology::SimpleCommunicator;
use latsum::mpi::traits::CommunicatorCollectives;
use latsum::{Backend, Field, Geometry, Lattice, Ranks, Result, Spinor, mpi};

/// The global call may take this many times as long as the other two.
const TARGET: f64 = 1.5;

/// The calls take turns, so that a change in the machine's load falls on both.
const TURNS: usize = 41;
const SITES_PER_TURN: usize = 1 << 19;

fn main() -> Result<()> {
    let universe = mpi::initialize().expect("nothing has started MPI");
    let (world, ranks) = (universe.world(), Ranks::world()?);
    let grid = [1, 1, 1, ranks.size()];
    let ranks = ranks.with_grid(grid)?;
    if ranks.rank() == 0 {
        println!("ranks  backend  box    global µs  local + plain µs  ratio  target");
    }
    for side in [4, 8, 16, 32] {
        if std::env::args().any(|argument| argument == "cuda") {
            measure(&ranks.gpu()?, &world, side)?;
        } else {
            measure(&ranks.cpu()?, &world, side)?;
        }
    }
    Ok(())
}

fn measure(backend: &impl Backend, world: &SimpleCommunicator, side: usize) -> Result<()> {
    let ranks = backend.ranks();
    let sites = Geometry::new([side, side, side, side * ranks.size()])?;
    let x = Field::<Spinor<f64>, _>::gaussian(backend, sites, 1)?;
    let local = x.local();
    let plain = || {
        let mut sum = 0.0;
        world.all_reduce_into(&local.norm2()?, &mut sum, SystemOperation::sum());
        Ok(sum)
    };
    let calls: [&dyn Fn() -> Result<f64>; 2] = [&|| x.norm2(), &plain];

    let (repeats, mut times) = (SITES_PER_TURN.div_ceil(side.pow(4)).min(200), [vec![], vec![]]);
    for _ in 0..TURNS {
        for (call, times) in calls.iter().zip(&mut times) {
            let start = Instant::now();
            (0..repeats).try_for_each(|_| black_box(call()).map(drop))?;
            times.push(start.elapsed().as_secs_f64() * 1e6 / repeats as f64);
        }
    }
    let [global, plain] =
        times.map(|mut times| *times.select_nth_unstable_by(TURNS / 2, f64::total_cmp).1);
    if ranks.rank() == 0 {
        let (size, name, ratio) = (ranks.size(), backend.name(), global / plain);
        let verdict = if ratio <= TARGET { "met" } else { "MISSED" };
        println!(
            "{size:>5}  {name:<7}  {side:>2}⁴  {global:>11.1}  {plain:>16.1}  {ratio:>5.2}  {TARGET:>6}  {verdict}"
        );
    }
    Ok(())
}
