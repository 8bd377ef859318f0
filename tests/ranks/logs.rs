//! One log serves any ranks.

use latsum::logbook::{self, Detail};
use latsum::{Backend, Cpu, Field, Lanes, Lattice, Ranks};

use crate::{assert_error, lattice, on_ranks, path};

#[path = "../suite/logged.rs"]
mod logged;

#[test]
fn a_log_is_that_of_one_process() {
    on_ranks(&[2, 3], || {
        logged::record_and_replay(&Ranks::world()?.cpu()?, Lanes::Auto, &path("log"))
    });
}

#[test]
fn a_bit_of_one_rank_is_found_by_all() {
    on_ranks(&[3], || {
        let (world, corner) = (Ranks::world()?, [3, 5]);
        let old = Field::<f64, _>::gaussian(&world.cpu()?, lattice(&[4, 6]), 1)?;
        let mut new = old.to_field()?;
        new.poke(corner, &old.peek(corner)?.next_up())?;
        let alone = old.to(&Cpu::new())?;
        assert_eq!(old.fingerprint()?, alone.fingerprint()?);
        for found in [old.difference(&new)?, alone.difference(&new)?] {
            assert_eq!(found.map(|found| (found.reals, found.site)), Some((1, corner.into())));
        }

        logbook::record(path("log"), Detail::Operands)?;
        old.norm2()?;
        world.agree(logbook::finish())?;
        assert_error(world.agree(logbook::record(path("log"), Detail::Results)), "exists already");
        logbook::finish()?;
        logbook::replay(path("log"))?;
        assert_error(new.norm2(), "call 1 (norm2) differs: the fingerprint of the operand x");
        assert_error(new.backend().ranks().agree(logbook::finish()), "call 1");
        new.norm2().map(drop)
    });
}
