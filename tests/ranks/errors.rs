//! Whatever goes wrong on one rank, all get an error, and none waits for ever.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{self, Command};

use latsum::mpi::{self, Threading};
use latsum::{
    Backend, Cpu, Error, Field, Lanes, Lattice, LatticeMut, Neighbours, Order, Parity, RankError,
    Ranks, Result, Shape, View, site_fn,
};

use crate::{assert_error, lattice, on_ranks};

fn ones(cpu: &Cpu, len: usize) -> Result<Field<f64, Cpu>> {
    Field::from_fn(cpu, lattice(&[len]), |_| 1.0)
}

/// Leaves this process room for about so many more bytes.
fn limit_memory(bytes: usize) {
    let limit = format!("--as={}", crate::costs::status_bytes("VmSize") + bytes);
    let pid = process::id().to_string();
    assert!(Command::new("prlimit").args(["--pid", &pid, &limit]).status().unwrap().success());
}

#[test]
fn a_failed_allocation_ends_the_call_everywhere_and_the_next_works() {
    on_ranks(&[3], || {
        let ranks = Ranks::world()?;
        let cpu = ranks.cpu()?;
        let wide = Field::<f64, _>::zeros(&cpu, lattice(&[3 << 23]))?;
        if ranks.rank() == 1 {
            limit_memory(32 << 20);
        }
        let check = |error: Error| match error {
            Error::HostMemory { .. } => assert_eq!(ranks.rank(), 1),
            Error::Ranks(RankError::Failed { rank: 1, cause, .. }) if ranks.rank() != 1 => {
                assert!(cause.contains("do not fit in host memory"), "{cause}");
            }
            other => panic!("{other}"),
        };
        check(wide.zeros_like().unwrap_err());
        // Its ghosts, and then its results.
        check(site_fn!([x = Neighbours(&wide)], x.shift(0, 1 << 23).get()).run().unwrap_err());
        check(ones(&cpu, 3 << 18)?.slice_sum(0).unwrap_err());
        assert_eq!(ones(&cpu, 10)?.sum_d()?, 10.0);
        Ok(())
    });
}

#[test]
fn all_learn_the_cause_on_the_first_rank_that_failed() {
    on_ranks(&[4], || {
        let ranks = Ranks::world()?;
        let shape = Shape::from(lattice(&[4])).with_site_len(1);
        let outcome = Field::from_fn(&ranks.cpu()?, shape, |x| vec![0.0; x[0].max(1)]);
        let own = |found| format!("expected 1 elements a site, but found {found}");
        let others = format!("on rank 2: {}", own(2));
        assert_eq!(
            outcome.unwrap_err().to_string(),
            [&*others, &others, &own(2), &own(3)][ranks.rank()]
        );

        let long = latsum::io::Reader::open("é".repeat(3000)).map(drop);
        assert_error(ranks.agree(if ranks.rank() == 3 { long } else { Ok(()) }), "ééé");
        Ok(())
    });
}

#[test]
fn a_rank_that_leaves_ends_the_calls_of_the_others() {
    on_ranks(&[3], || {
        let x = ones(&Ranks::world()?.cpu()?, 9)?;
        if x.backend().ranks().rank() == 2 {
            let panics = AssertUnwindSafe(move || assert_eq!(x.local().sum_d().unwrap(), 0.0));
            assert!(catch_unwind(panics).is_err());
        } else {
            assert_error(x.norm2(), "1 of 3 ranks have left the job");
            assert_error(x.zeros_like(), "1 of 3 ranks have left the job");
            drop(x);
        }
        assert_error(Ranks::world(), "has been finalised");
        Ok(())
    });
}

#[test]
fn ranks_that_are_out_of_step_are_told() {
    on_ranks(&[2], || {
        let ranks = Ranks::world()?;
        let (cpu, is_first) = (ranks.cpu()?, ranks.rank() == 0);
        assert_error(ones(&cpu, 8 + ranks.rank()), "out of step");
        let x = ones(&cpu, 8)?;
        let stencil = site_fn!([x = Neighbours(&x)], x.shift(0, 1).get());
        assert_error(
            if is_first { stencil.run() } else { x.slice_sum(0).map(|_| 0.0) },
            "out of step",
        );
        assert_eq!(x.sum_d()?, 8.0);
        Ok(())
    });
}

#[test]
fn splits_and_mixtures_that_cannot_work_are_refused() {
    on_ranks(&[4], || {
        let world = Ranks::world()?;
        assert_error(world.clone().with_grid([1, 3]), "[1, 3] must multiply to 4");
        assert_error(
            ones(&world.cpu()?, 3),
            "4 ranks cannot split a 3 lattice; the most that can is 3",
        );
        let along_x = world.clone().with_grid([4, 1])?.cpu()?;
        let mut x = Field::<f64, _>::zeros(&along_x, lattice(&[4, 8]))?;
        assert_error(x.pick_checkerboard(Parity::Even), "as 4.1; they can as 1.4, 2.2");
        for other in [Cpu::new(), world.cpu()?] {
            let y = Field::<f64, _>::zeros(&other, x.geometry())?;
            assert_error(x.axpy(1.0, &y), "cannot mix fields of different `Ranks`");
        }
        Ok(())
    });
}

#[test]
fn the_state_of_mpi_is_respected() {
    on_ranks(&[2], || {
        let (universe, _) = mpi::initialize_with_threading(Threading::Funneled).unwrap();
        let x = ones(&Ranks::new(&universe.world())?.cpu()?, 8)?;
        std::thread::scope(|scope| {
            _ = scope.spawn(|| assert_error(x.sum_d(), "only its main thread"))
        });
        assert_eq!(x.sum_d()?, 8.0);
        drop(universe);
        assert_error(x.sum_d(), "has been finalised");
        Ok(())
    });
}

#[test]
fn an_update_that_fails_on_some_ranks_only_ends_all_that_follows() {
    on_ranks(&[3], || {
        let ranks = Ranks::world()?;
        let (mut x, longer) = (ones(&ranks.cpu()?, 8)?, ones(&ranks.cpu()?, 9)?);
        assert_error(x.axpy(1.0, &longer), "but found one on a 9 lattice");
        if ranks.rank() == 0 {
            assert_error(x.local().inner_product(&longer), "but found one on a 9 lattice");
        }
        assert_eq!(x.sum_d()?, 8.0);

        if ranks.rank() == 1 {
            assert_error(x.axpy(1.0, &longer), "but found one on a 9 lattice");
        }
        for _ in 0..ranks.rank() {
            assert_error(x.sum_d(), "cannot go on, after an error on rank 1: expected a field on");
        }
        Ok(())
    });
}

#[test]
fn borrowed_memory_is_merged_over_the_ranks_but_has_no_halos() {
    on_ranks(&[3], || {
        let ranks = Ranks::world()?;
        let (cpu, rank) = (ranks.cpu()?, ranks.rank());
        let reals = [rank as f64; 4];
        let view = |shape| View::<f64, _>::from_slice(&cpu, shape, Order::Grid, &reals);
        let hop = |x: &View<'_, f64, Cpu>| site_fn!([x = Neighbours(x)], x.shift(1, 1).get()).run();
        let shape = Shape::from(lattice(&[2, 3])).with_lanes(Lanes::Count(2));

        assert_error(view(shape.clone().with_box([0..2, 0..1])), "on a back end of 3 ranks");
        let x = view(shape)?;
        assert_error(hop(&x), "halos cannot be fetched for memory in the order Grid");
        assert_eq!(x.slice_sum(1)?, [0.0, 2.0, 4.0]);
        Ok(())
    });
}

#[test]
fn ranks_with_other_seeds_parameters_or_operations_are_told() {
    on_ranks(&[3], || {
        let ranks = Ranks::world()?;
        let (cpu, is_last) = (ranks.cpu()?, ranks.rank() == 2);
        let seeded = Field::<f64, _>::gaussian(&cpu, lattice(&[8, 3]), u64::from(is_last));
        assert_error(seeded, "the ranks differ in their random numbers");
        let cause = "the ranks differ in beta: rank 0 has 5, and rank 2 has 6";
        assert_error(ranks.agree_on("beta", if is_last { 6 } else { 5 }), cause);

        let x = Field::<f64, _>::gaussian(&cpu, lattice(&[8, 3]), 1)?;
        assert_error(x.slice_momentum_sums(1, &[[is_last.into()]]), "rank 2 has [[1]]");
        assert_error(if is_last { x.norm2() } else { x.inner_product_re(&x) }, "out of step");
        assert_error(if is_last { x.minimum() } else { x.maximum() }, "out of step");
        Ok(())
    });
}
