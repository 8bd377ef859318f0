//! What the ranks cost: a global `norm2` beside the local one and a plain all-reduce of one double,
//! and the plaquette beside that of a lattice as large as one rank's box.
//!
//! Start it under mpirun. With the argument `cuda`, the ranks take GPUs.

use std::hint::black_box;
use std::time::Instant;

use latsum::mpi::collective::SystemOperation;
use latsum::mpi::topology::SimpleCommunicator;
use latsum::mpi::traits::CommunicatorCollectives;
use latsum::{Backend, Field, Geometry, Lattice, Links, Ranks, Result, Spinor, mpi, qcd};

/// The calls take turns, so that a change in the machine's load falls on both.
const TURNS: usize = 11;
const SITES_PER_TURN: usize = 1 << 19;
const MOST_REPEATS: usize = 200;

fn main() -> Result<()> {
    let universe = mpi::initialize().expect("nothing has started MPI");
    let (world, ranks) = (universe.world(), Ranks::world()?);
    let grid = [1, 1, 1, ranks.size()];
    let ranks = ranks.with_grid(grid)?;
    if ranks.rank() == 0 {
        println!("ranks  backend  work       box         µs    peer µs  times  at most");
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
    let report = |work: &str, [ours, peer]: [f64; 2], target: &str| {
        let (size, name, ratio) = (ranks.size(), backend.name(), ours / peer);
        if ranks.rank() == 0 {
            let times = format!("{ours:>9.1}  {peer:>9.1}  {ratio:>5.2}");
            println!("{size:>5}  {name:<7}  {work:<9}  {side:>2}⁴  {times}  {target:>7}");
        }
    };
    let sites = Geometry::new([side, side, side, side * ranks.size()])?;
    let repeats = SITES_PER_TURN.div_ceil(side.pow(4)).min(MOST_REPEATS);

    let x = Field::<Spinor<f64>, _>::gaussian(backend, &sites, 1)?;
    let local = x.local();
    let plain = || {
        let mut sum = 0.0;
        world.all_reduce_into(&local.norm2()?, &mut sum, SystemOperation::sum());
        Ok(sum)
    };
    report("norm2", median_micros([&|| x.norm2(), &plain], repeats)?, "1.5");

    let alone = backend.clone().with_ranks(&Ranks::single());
    let whole = Field::<Links<f64>, _>::gaussian(backend, &sites, 2)?;
    let own = Field::<Links<f64>, _>::gaussian(&alone, whole.layout().geometry(), 2)?;
    let plaquette = |u: &Field<Links<f64>, _>| qcd::plaquette(u).map(|mean| mean.all);
    let times = median_micros([&|| plaquette(&whole), &|| plaquette(&own)], repeats.div_ceil(8))?;
    report("plaquette", times, "");
    Ok(())
}

/// The repeats are counted, not timed, as all ranks must make the same calls.
fn median_micros(calls: [&dyn Fn() -> Result<f64>; 2], repeats: usize) -> Result<[f64; 2]> {
    let mut times = [vec![], vec![]];
    for _ in 0..TURNS {
        for (call, times) in calls.iter().zip(&mut times) {
            // This takes up the wait for ranks that were slower in the turn before.
            call()?;
            let start = Instant::now();
            (0..repeats).try_for_each(|_| black_box(call()).map(drop))?;
            times.push(start.elapsed().as_secs_f64() * 1e6 / repeats as f64);
        }
    }
    Ok(times.map(|mut times| *times.select_nth_unstable_by(TURNS / 2, f64::total_cmp).1))
}
