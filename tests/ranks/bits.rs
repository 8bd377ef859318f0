//! Every result has the bits that one process gets, which the main suite holds against an oracle.

use latsum::mpi::topology::Color;
use latsum::mpi::traits::Communicator;
use latsum::{
    Backend, Complex64, Coordinates, Cpu, ExactSum, Field, Geometry, Key, Lanes, Lattice,
    LatticeMut, Links, Max, Neighbours, Order, Parity, Ranks, Result, Shape, Simd, View,
    block_inner_product, deferred, gram_matrix, mpi, qcd, site_fn,
};

use crate::{assert_error, emulator, every_grid, in_process, lattice, on_ranks};

type Pair<B> = Field<[Complex64; 2], B>;

/// Shortest round-trip digits tell all bits apart.
macro_rules! shown {
    ($($result:expr),* $(,)?) => { vec![$((stringify!($result), format!("{:?}", $result))),*] };
}

type Shown = Vec<(&'static str, String)>;

#[track_caller]
fn assert_same(found: Shown, expected: &Shown, context: impl std::fmt::Debug) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!(found == expected, "{} differs on {context:?}", found.0);
    }
}

fn reductions<B: Backend>(backend: &B, sites: &Geometry) -> Result<Shown> {
    let (mut x, y) = (Pair::gaussian(backend, sites, 1)?, Pair::uniform(backend, sites, 2)?);
    // Each rank's sum has other limbs.
    let wide = |x: &[usize]| (x.iter().sum::<usize>() as f32 * 4.0 - 60.0).exp2();
    let (real, last) = (Field::from_fn(backend, sites, wide)?, sites.extents().len() - 1);
    let corner = sites.coordinates(sites.volume() - 1)?;
    x.poke(&corner, &[Complex64::new(7.0, -0.0); 2])?;
    let mut results = shown![
        (x.sum_d()?, real.sum()?, x.norm2()?, x.inner_product_norm2(&y)?),
        x.exact_sum()?.iter().map(ExactSum::to_bytes).collect::<Vec<_>>(),
        (real.minimum()?, real.maximum()?, x.max_site_norm2()?, x.peek(&corner)?),
        x.axpy_norm2(&deferred::norm2(&y)?, &y)?,
        (x.vdot(&y)?, real.vnorm2()?, x.axpy_vnorm2(-0.3, &y)?),
        (gram_matrix(&[&x, &y, &x])?, block_inner_product(&[&x; 9], &[&y, &x])?),
        x.slice_momentum_sums(last, &[vec![1; last]])?,
        (x.to_sites()?, x.to(&Cpu::new())?.to(backend)?.to_lanes(Lanes::Count(2))?.to_reals()?),
    ];
    for axis in [0, last] {
        let places = site_fn!([real = &real, x = Coordinates], {
            (x.is_odd().select(real, x.along(1)), Max(real))
        });
        results.extend(shown![
            real.slice_sum(axis)?,
            x.slice_norm2(axis)?,
            places.run_by_slice(axis)?
        ]);
    }
    Ok(results)
}

/// From the sites of `to`, in x, y, z and t and perhaps s.
fn shifted<B: Backend>(backend: &B, to: Shape, from: Shape, shift: [isize; 4]) -> Result<Shown> {
    let from = Field::<[f32; 3], _>::uniform(backend, from, 3)?;
    let mut to = Field::<f32, _>::zeros(backend, to)?;
    let x = to.geometry().extents().len() - 4;
    site_fn!([to = &mut to, from = Neighbours(&from), steps = Key((x, shift))], {
        let (mut ahead, mut behind) = (from.element(1), from.element(2));
        for (direction, steps) in (steps.0..).zip(steps.1) {
            (ahead, behind) = (ahead.shift(direction, steps), behind.shift(direction, -steps));
        }
        to.set(ahead.get() - behind.get());
    })
    .run()?;
    Ok(shown![to.to_reals()?])
}

fn stencils(backend: &impl Backend, shifts: &[[isize; 4]]) -> Result<Shown> {
    let four = lattice(&[8, 8, 8, 12]);
    let [even, odd] = [Parity::Even, Parity::Odd].map(|parity| four.checkerboard(parity).unwrap());
    let [even_five, odd_five] = [&even, &odd].map(|half| half.with_fifth_dimension(2).unwrap());
    let ragged = lattice(&[5, 7, 4, 5]);
    let mut results = Vec::new();
    for (to, from) in [
        (&four, &four),
        (&ragged, &ragged),
        (&odd, &even),
        (&even_five, &odd_five),
        (&even_five, &four),
    ] {
        let shape = |sites| Shape::from(sites).with_lanes(Lanes::Count(16));
        for &shift in shifts {
            results.extend(shifted(backend, shape(to), shape(from), shift)?);
        }
    }
    Ok(results)
}

fn observables<B: Backend>(backend: &B, extents: [usize; 4]) -> Result<Shown> {
    let u = Field::<Links<f64, 2>, B>::gaussian(backend, lattice(&extents), 4)?;
    let mut unitary = u.to_field()?;
    site_fn!(
        [u = &mut unitary],
        for mu in 0..4 {
            u.element(mu).set(qcd::exponential(qcd::to_algebra(u.element(mu).get())));
        }
    )
    .run()?;
    let mut flow = qcd::Flow::new(&unitary.local())?;
    Ok(shown![
        flow.history(qcd::Schedule::new(0.1, 0.1)?, qcd::Trace::Kept)
            .collect::<Result<Vec<_>>>()?,
        flow.links().fingerprint()?,
        qcd::wilson_loops(&u, 2, 3)?,
        qcd::clover_by_time(&u, qcd::Trace::Removed)?,
        qcd::plaquette(&u)?,
        qcd::plaquette_by_time(&u)?,
        qcd::link_trace(&u.local())?,
        qcd::polyakov_loop(&u)?,
        qcd::clover(&u)?,
        qcd::unitarity_violation(&u)?,
    ])
}

/// Ranks 0 and 1 take a GPU, and the others the CPU.
fn check_mixed(world: &Ranks) -> Result<()> {
    fn all(backend: &impl Backend) -> Result<Shown> {
        let half = lattice(&[8, 4, 4, 12]).checkerboard(Parity::Odd)?;
        let results = [reductions(backend, &half)?, observables(backend, [8, 4, 4, 8])?];
        Ok([results.concat(), stencils(backend, &[[1, -1, 0, 9]])?].concat())
    }

    let expected = all(&Cpu::new())?;
    for grid in [[2, 1, 1, 2], [1, 2, 2, 1], [1, 1, 1, 4]] {
        let ranks = world.clone().with_grid(grid)?;
        let found = if ranks.rank() < 2 { all(&ranks.gpu()?) } else { all(&ranks.cpu()?) };
        assert_same(found?, &expected, &ranks);
    }
    Ok(())
}

#[test]
fn reductions_do_not_depend_on_the_split() {
    on_ranks(&[2, 3, 4], || {
        let (world, half) = (Ranks::world()?, lattice(&[8, 12]).checkerboard(Parity::Odd)?);
        for sites in [lattice(&[8, 12]), lattice(&[7, 5]), half.with_fifth_dimension(3)?, half] {
            let expected = reductions(&Cpu::new(), &sites)?;
            for cpu in every_grid(&world, 2).into_iter().chain([world.cpu()?]) {
                assert_same(reductions(&cpu, &sites)?, &expected, (&sites, &cpu));
            }
        }
        Ok(())
    });
}

#[test]
fn neighbours_are_found_on_any_rank() {
    on_ranks(&[2, 3, 4], || {
        // Faces, a corner, and sites that are several ranks away.
        let shifts = [[1, 0, 0, 0], [0, 0, 0, 1], [1, -1, 1, 0], [3, 8, -5, 7], [0, -2, 2, 1001]];
        let expected = stencils(&Cpu::new(), &shifts)?;
        let tiers: Vec<_> = Simd::available().collect();
        for (cpu, &simd) in every_grid(&Ranks::world()?, 4).into_iter().zip(tiers.iter().cycle()) {
            assert_same(stencils(&cpu.clone().with_simd(simd)?, &shifts)?, &expected, (cpu, simd));
        }
        Ok(())
    });
}

#[test]
fn observables_do_not_depend_on_the_split() {
    on_ranks(&[2, 3, 4], || {
        let grids = every_grid(&Ranks::world()?, 4);
        for extents in [[4, 4, 8, 8], [5, 4, 4, 7]] {
            let expected = observables(&Cpu::new(), extents)?;
            for cpu in &grids {
                assert_same(observables(cpu, extents)?, &expected, (extents, cpu));
            }
        }
        Ok(())
    });
}

#[test]
fn emulated_gpus_and_cpus_share_a_lattice() {
    on_ranks(&[4], || {
        in_process::load(&emulator::FOLDER);
        let world = Ranks::world()?;
        assert_eq!(world.gpu()?.ordinal(), world.rank() % 2);
        check_mixed(&world)
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpus_and_cpus_share_a_lattice() {
    on_ranks(&[4], || check_mixed(&Ranks::world()?));
}

#[test]
fn the_order_of_the_ranks_does_not_matter() {
    on_ranks(&[1, 2, 4], || {
        let (cpu, terms) = (Ranks::world()?.cpu()?, [1e16, 1.0, -1e16, 1.0]);
        let orders = (0..256).map(|n: usize| [0, 2, 4, 6].map(|bits| n >> bits & 3));
        for order in orders.filter(|order| (0..4).all(|k| order.contains(&k))) {
            let field = Field::from_sites(&cpu, lattice(&[4]), &order.map(|k| terms[k]))?;
            assert_eq!(field.sum_d()?, 2.0);
        }
        for (terms, sum) in [
            ([f64::MAX, f64::MAX, -f64::MAX, 0.0], f64::MAX),
            ([1.0, f64::NEG_INFINITY, 2.0, 3.0], f64::NEG_INFINITY),
            ([f64::INFINITY, 0.0, 0.0, f64::NEG_INFINITY], f64::NAN),
            ([-0.0; 4], 0.0),
        ] {
            // Five sums take the other way than one.
            let many = Field::from_sites(&cpu, lattice(&[4]), &terms.map(|term| [term; 5]))?;
            let one = Field::from_sites(&cpu, lattice(&[4]), &terms)?;
            assert_eq!([one.sum_d()?, many.sum_d()?[4]].map(f64::to_bits), [sum.to_bits(); 2]);
        }
        Ok(())
    });
}

#[test]
fn extrema_are_global_and_the_first_site_wins() {
    on_ranks(&[2, 4], || {
        let world = Ranks::world()?;
        let field = Field::from_sites(&world.cpu()?, lattice(&[4]), &[1.0, 5.0, 3.0, 2.0])?;
        let (least, greatest) = (field.minimum()?.unwrap(), field.maximum()?.unwrap());
        assert_eq!((least.value, greatest.value, greatest.coordinates), (1.0, 5.0, vec![1]));
        for cpu in every_grid(&world, 2) {
            let first = |value: fn(&[usize]) -> f64| {
                let field = Field::from_fn(&cpu, lattice(&[4, 5]), value)?;
                Ok::<_, latsum::Error>(field.maximum()?.unwrap().coordinates)
            };
            assert_eq!(first(|_| -3.0)?, [0, 0]);
            // Along x the first of these is on a later rank than the second.
            assert_eq!(first(|x| f64::from(x == [3, 0] || x == [0, 1]))?, [3, 0]);
        }
        Ok(())
    });
}

#[test]
fn the_plaquette_crosses_ranks() {
    on_ranks(&[4], || {
        let links = |x: &[usize]| {
            let mut links: Links<f64> = latsum::Vector([latsum::ColourMatrix::identity(); 4]);
            let phase = Complex64::I.powu(x[0] as u32);
            links[1][0][0] = latsum::Complex::new(phase.re, phase.im);
            links[1][1][1] = latsum::Complex::new(phase.re, -phase.im);
            links
        };
        for cpu in every_grid(&Ranks::world()?, 4) {
            let u = Field::from_fn(&cpu, lattice(&[4; 4]), links)?;
            assert_eq!(qcd::plaquette(&u)?.all, 8.0 / 9.0);
        }
        Ok(())
    });
}

#[test]
fn local_results_count_one_box_and_wait_for_nobody() {
    on_ranks(&[3], || {
        let ranks = Ranks::world()?;
        let x = Field::from_fn(&ranks.cpu()?, lattice(&[2, 7]), |x| x[1] as f64)?;
        let (times, sum) = [(0..3, 6.0), (3..5, 14.0), (5..7, 22.0)][ranks.rank()].clone();
        assert_eq!(ranks.box_of(x.geometry())?, [0..2, times.clone()]);
        assert_eq!(x.layout().origin(), [0, times.start]);
        assert_eq!(x.layout().geometry().extents(), [2, times.len()]);
        for _ in 0..=ranks.rank() {
            let slices = (0..7).map(|t| if times.contains(&t) { 2.0 * t as f64 } else { 0.0 });
            assert_eq!(x.local().slice_sum(1)?, slices.collect::<Vec<_>>());
            assert_eq!(x.local().sum_d()?, sum);
            assert_eq!(x.local().maximum()?.unwrap().coordinates, [0, times.end - 1]);
            assert_eq!(block_inner_product(&[&x], &[x.local()])?[0][0].re, x.local().norm2()?);
        }
        assert_eq!(ranks.sum(&[x.local().exact_norm2()?])?, [x.exact_norm2()?]);
        Ok(())
    });
}

#[test]
fn very_many_results_and_none_at_all_are_merged() {
    on_ranks(&[2], || {
        let cpu = Ranks::world()?.cpu()?;
        let value = |t: usize| t as f64 - 4321.5;
        let x = Field::from_fn(&cpu, lattice(&[1, 9001]), |x| value(x[1]))?;
        assert_eq!(x.slice_sum(1)?, (0..9001).map(value).collect::<Vec<_>>());
        let maxima = site_fn!([x = &x], Max(x)).run_by_slice(1)?.into_iter().flatten();
        assert!(maxima.map(|maximum| maximum.value).eq((0..9001).map(value)));
        let empty = Field::<f64, _>::zeros(&cpu, lattice(&[3, 0]))?;
        assert_eq!((empty.slice_sum(0)?, empty.maximum()?), (vec![0.0; 3], None));
        Ok(())
    });
}

#[test]
fn ranks_that_the_program_has_placed_hold_their_own_boxes() {
    on_ranks(&[4], || {
        let (world, grid) = (Ranks::world()?, [2, 1, 1, 2]);
        let cartesian = |dims: &[i32]| {
            let all = mpi::topology::SimpleCommunicator::world();
            Ranks::new(
                &all.create_cartesian_communicator(dims, &vec![true; dims.len()], false).unwrap(),
            )
        };
        // MPI has the last direction running fastest.
        let [x, t] = [world.rank() / 2, world.rank() % 2];
        let (sites, reals) = (lattice(&[2, 1, 1, 2]), [(10 * x + t) as f64; 2]);
        let sliced = |ranks: &Ranks| {
            let shape = Shape::from(&sites).with_lanes(Lanes::Count(1));
            View::<f64, _>::from_slice(&ranks.cpu()?, shape, Order::Grid, &reals)?.slice_sum(0)
        };
        let expected = observables(&Cpu::new(), [4, 2, 2, 6])?;
        for ranks in [
            cartesian(&[2, 1, 1, 2])?,
            cartesian(&[1, 2, 1, 1, 2])?.with_grid(grid)?,
            world.clone().with_place(grid, [x, 0, 0, t])?,
        ] {
            assert_eq!((ranks.rank(), sliced(&ranks)?), (world.rank(), vec![1.0, 21.0]));
            assert_same(observables(&ranks.cpu()?, [4, 2, 2, 6])?, &expected, &ranks);
        }
        assert_error(sliced(&world), "Grid numbers the ranks of the grid [2, 1, 1, 2] otherwise");
        assert_error(
            world.with_place(grid, [x, 0, 0, 0]),
            "rank 1 has the coordinates [0, 0, 0, 0]",
        );
        Ok(())
    });
}

#[test]
fn a_communicator_of_the_callers_has_lattices_of_its_own() {
    on_ranks(&[4], || {
        let universe = mpi::initialize().unwrap();
        let half = universe.world().rank() / 2;
        let pair = universe.world().split_by_color(Color::with_value(half)).unwrap();
        let ranks = Ranks::new(&pair)?;
        let x = Field::from_fn(&ranks.cpu()?, lattice(&[10 + half as usize]), |_| 1.0)?;
        assert_eq!((ranks.size(), x.sum_d()?), (2, 10.0 + f64::from(half)));
        assert_eq!(Ranks::world()?.size(), 4);
        Ok(())
    });
}
