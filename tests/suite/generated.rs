//! Site functions that are drawn at random.
//!
//! A seed is the key of one body, which makes a straight-line program of it. So a GPU compiles a
//! kernel of its own for each, and the scalar reference runs the same program site by site.

use latsum::{Backend, Coordinates, Field, Key, Lattice, Max, Neighbours, Number, site_fn};
use latsum_lattice::random::philox;

use super::awkward_shapes;
use super::reference::{Plain, with_one_nan};
use super::site_functions::operation;
use crate::support::numbers::assert_same_bits;

const REGISTERS: usize = 6;
const STEPS: u64 = 14;

/// A plain helper, as users may write them.
fn program<N: Number>(
    seed: u64,
    mut registers: [N; REGISTERS],
    round: fn(N) -> N,
) -> [N; REGISTERS] {
    for step in 0..STEPS {
        let [which, a, b, c, to, ..] = philox(seed, [step, 0])[0].to_le_bytes().map(usize::from);
        let [x, y, z] = [a, b, c].map(|k| registers[k % REGISTERS]);
        registers[to % REGISTERS] = round(operation(which, x, y, z));
    }
    registers
}

/// A direction, and an even number of steps along it: that stays on a checkerboard.
fn neighbour(seed: u64, dimensions: usize) -> (usize, isize) {
    let [direction, steps] = philox(seed, [0, 1]);
    (direction as usize % dimensions, 2 * (steps % 5) as isize - 4)
}

pub(crate) fn generated_functions_have_the_bits_of_scalar_code(backend: &impl Backend) {
    for (seed, shape) in (0..16).zip(awkward_shapes(1).into_iter().cycle()) {
        let input = Field::<[f32; 3], _>::gaussian(backend, shape.clone(), seed).unwrap();
        let mut output = Field::<[f64; REGISTERS], _>::zeros(backend, shape).unwrap();
        let (plain, geometry, scalar) = (Plain::of(&input), input.geometry(), 0.1 * seed as f64);
        let (direction, steps) = neighbour(seed, geometry.extents().len());

        macro_rules! run {
            ($real:ty, |$results:ident| $value:expr) => {
                site_fn!(
                    $real,
                    [
                        out = &mut output,
                        f = Neighbours(&input),
                        x = Coordinates,
                        scalar,
                        key = Key((seed, direction, steps))
                    ],
                    {
                        let ((seed, direction, steps), [a, b, c]) = (key, f.get());
                        let far = f.shift(direction, steps).element(1).get();
                        let $results =
                            program(seed, [a, b, c, far, x.along(direction), scalar], |x| x);
                        out.set($results);
                        $value
                    }
                )
                .run()
                .unwrap()
            };
        }
        let (totals, round): (_, fn(f64) -> f64) = if seed % 3 == 2 {
            run!(f32, |results| ());
            (None, |x| (x as f32).into())
        } else {
            (Some(run!(f64, |results| (results, Max(results[0])))), |x| x)
        };

        let found = Plain::of(&output);
        for ((x, f), (_, found)) in plain.sites.iter().zip(&found.sites) {
            let (mut far, extent) = (x.clone(), geometry.extents()[direction] as isize);
            far[direction] = (x[direction] as isize + steps).rem_euclid(extent) as usize;
            let far = plain.sites[geometry.index(far).unwrap()].1[1];
            let expected =
                program(seed, [f[0], f[1], f[2], far, x[direction] as f64, round(scalar)], round);
            assert_same_bits(&with_one_nan(found), &with_one_nan(&expected), &(seed, x));
        }
        if let Some((sums, greatest)) = totals {
            let expected: Vec<_> = (0..REGISTERS).map(|k| found.sum(|_, reals| reals[k])).collect();
            assert_same_bits(&sums, &expected, &seed);
            let firsts = found.sites.iter().map(|(_, reals)| reals[0]);
            let expected = with_one_nan(&[firsts.fold(f64::NEG_INFINITY, Number::max)]);
            assert_same_bits(&[greatest.unwrap().value], &expected, &seed);
        }
    }
}
