//! Rectangular Wilson loops.
//!
//! The sides grow by one link at a time, so that no stencil reaches further than a neighbour.

use latsum_lattice::{Double, Links, Real};

use super::algebra::{Around, Square};
use super::matrices::Matrices;
use super::{Gauge, TIME, mean};
use crate::backend::Backend;
use crate::base::{ExactSum, inlined};
use crate::call::Operation;
use crate::error::{Error, Result};
use crate::field::Lattice;
use crate::work::WordContext;

/// The mean of Re tr W / N for loops that are 1 to `distance` long along x, y or z, and 1 to `time` along t.
///
/// That of r × t is at `[r - 1][t - 1]`. Neither side may be longer than the lattice.
pub fn wilson_loops<T: Real, const COLOURS: usize>(
    u: &impl Lattice<Site = Links<T, COLOURS>>,
    distance: usize,
    time: usize,
) -> Result<Vec<Vec<f64>>> {
    Gauge::of(u)?.wilson_loops(distance, time)
}

#[doc(hidden)]
impl<B: Backend> Gauge<'_, B> {
    pub fn wilson_loops(&self, distance: usize, time: usize) -> Result<Vec<Vec<f64>>> {
        let geometry = self.geometry();
        let (space, times) = (&geometry.extents()[..TIME], geometry.extents()[TIME]);
        if time > times || space.iter().any(|&extent| distance > extent) {
            return Err(Error::LoopSize { distance, time, geometry: geometry.clone().into() });
        }
        let [mut sides, mut paths, mut spare] =
            [self.new_field(2)?, self.new_field(2)?, self.new_field(2)?];
        let mut sums = vec![vec![ExactSum::new(); time]; distance];
        for direction in 0..TIME as u64 {
            for (r, sums) in sums.iter_mut().enumerate() {
                let mut call = self.stencil("wilson_loops", &["u", "sides"]);
                call.read_near(&sides);
                call.write(&mut spare);
                call.pass([direction, (r > 0).into()]);
                self.start::<Widening>(call)?;
                std::mem::swap(&mut sides, &mut spare);

                for (t, sum) in sums.iter_mut().enumerate() {
                    let mut call =
                        self.call("wilson_loops", &["u", "sides", "", "paths"]).rounded_to(None);
                    call.read(&sides);
                    call.write(&mut spare);
                    call.read_near(if t == 0 { &sides } else { &paths });
                    *sum += &self.run::<Lengthening>(call)?.exact[0];
                    std::mem::swap(&mut paths, &mut spare);
                }
            }
        }
        let rows = TIME * self.colours * geometry.volume();
        Ok(sums
            .iter()
            .map(|sums| sums.iter().map(|sum| mean(sum.to_f64(), rows)).collect())
            .collect())
    }
}

/// A site of this field has the line from x to x + r, and then the link along t at x + r.
const SIDES: usize = 1;
const NEW: usize = 2;
/// This one starts with the path from x to x + r through the later time.
const PATHS: usize = 3;

/// Makes the sides for the next r. Its arguments are their direction, and whether there are any so far.
struct Widening;

impl Operation for Widening {
    const SUMS: usize = 0;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let (matrices, direction) = (Matrices::new(site), site.argument(0.into()));
        let (u, ahead) = (matrices.field(0), matrices.field(SIDES).moved(direction, 1));
        let (line, far_link) =
            (u.link(direction).copy(), u.moved(direction, 1).link(TIME.into()).copy());
        matrices.repeat(
            0.into()..site.argument(1.into()),
            inlined!(|_| {
                line.assign(line * ahead.link(0.into()));
                far_link.assign(ahead.link(1.into()));
            }),
        );
        line.store(NEW, 0.into());
        far_link.store(NEW, 1.into());
    }
}

/// Makes the paths for the next t, and closes them.
struct Lengthening;

impl Operation for Lengthening {
    const SUMS: usize = 1;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let matrices = Matrices::new(site);
        let (sides, later) = (matrices.field(SIDES), matrices.field(PATHS).moved(TIME.into(), 1));
        let path = (matrices.field(0).link(TIME.into()) * later.link(0.into()))
            .times_dagger(sides.link(1.into()));
        path.store(NEW, 0.into());
        site.contribute(0, sides.link(0.into()).dot_re(path));
    }
}
