//! Inner loops, and reductions on two levels.

use latsum::range::Inner;
use latsum::{Backend, Buffer, Int, Result, inner_fold, inner_reduce, range_fn, reduce};

use super::{Difference, assert_same, exact, near_one, reduced, row, troubling};
use crate::suite::assert_error;

/// The starts of segments of unequal lengths, and their end. Between them, these leagues get every
/// size of team on every back end.
fn leagues() -> [Vec<i64>; 4] {
    [(150_000, 3), (1600, 140), (300, 600), (5, 9000)].map(|(members, longest): (i64, i64)| {
        let lengths =
            (0..members).map(|m| [longest, 0, 1, m * 37 % longest, longest - 1][m as usize % 5]);
        (lengths.chain([0]).scan(0, |start, len| Some(std::mem::replace(start, *start + len))))
            .collect()
    })
}

fn segments<'a, T>(values: &'a [T], starts: &'a [i64]) -> impl Iterator<Item = &'a [T]> {
    starts.windows(2).map(|ends| &values[ends[0] as usize..ends[1] as usize])
}

/// The sum of each segment, and the sum of those.
fn segment_sums(backend: &impl Backend, values: &[f64], starts: &[i64]) -> Result<(Vec<f64>, f64)> {
    let (members, values, starts) = (starts.len() - 1, row(backend, values), row(backend, starts));
    let mut sums = Buffer::zeros(backend, [members])?;
    let total = range_fn!(backend, [m in 0..members], [values = &values, starts = &starts, sums = &mut sums, inner = Inner], {
        sums.set(inner_reduce!(inner, k in starts.at([m])..starts.at([m + 1]), values.at([k])));
        sums.get()
    })
    .run()?;
    Ok((sums.to_vec()?, total))
}

pub(crate) fn segment_sums_equal_the_oracle(backend: &impl Backend) {
    for starts in leagues() {
        let starts = &starts[..];
        for values in troubling(starts[starts.len() - 1] as usize) {
            let (sums, total) = segment_sums(backend, &values, starts).unwrap();
            let expected = segments(&values, starts)
                .map(|terms| terms.iter().copied().sum::<latsum::ExactSum>().to_f64());
            assert_same(&sums, expected.collect::<Vec<_>>());
            let some = segments(&values, starts).zip(&sums).step_by(sums.len().div_ceil(100));
            some.for_each(|(terms, sum)| assert_same(sum, exact(terms.iter().copied())));
            assert_same(total, exact(sums));
        }
    }
}

pub(crate) fn segment_sums_round_once(backend: &impl Backend) {
    let (tiny, huge) = (|bits: i32| 2_f64.powi(-bits), f64::MAX);
    let cases = [
        ([1.5, tiny(53), tiny(200)], 1.5 + tiny(52)),
        ([1.5, tiny(53), 0.0], 1.5),
        ([1.5 + tiny(52), tiny(53), -tiny(200)], 1.5 + tiny(52)),
        ([1e300, 5e-324, -1e300], 5e-324),
        ([huge, huge, -huge], huge),
        ([huge, 2_f64.powi(970), -1.0], huge),
        ([huge, 2_f64.powi(970), 0.0], f64::INFINITY),
        // The error of the rounded sum overflows, in one order.
        ([-1.5 * 2_f64.powi(971), huge, 0.0], huge.next_down()),
        ([huge, -1.5 * 2_f64.powi(971), 0.0], huge.next_down()),
        ([-0.0; 3], 0.0),
        ([-f64::INFINITY, 1.0, huge], -f64::INFINITY),
        ([-f64::INFINITY, 1.0, f64::INFINITY], f64::NAN),
    ];
    for copies in [1, 30, 15_000] {
        let (values, sums) = (cases.map(|case| case.0).repeat(copies), cases.map(|case| case.1));
        let starts: Vec<_> = (0..=values.len() as i64).map(|m| 3 * m).collect();
        assert_same(
            segment_sums(backend, values.as_flattened(), &starts).unwrap().0,
            sums.repeat(copies),
        );
    }
}

pub(crate) fn a_million_tiny_segments_sum(backend: &impl Backend) {
    let starts: Vec<_> = (0..=1_000_000).map(|m| 2 * m).collect();
    let found = segment_sums(backend, &vec![1.0; 2_000_000], &starts).unwrap();
    assert_eq!(found, (vec![2.0; 1_000_000], 2e6));
}

pub(crate) fn a_segment_outside_its_buffer_is_an_error(backend: &impl Backend) {
    for mut starts in leagues() {
        let last = starts.len() - 1;
        let values = vec![1.0; starts[last] as usize];
        starts[last] += 1;
        let cause = format!("index {} along axis 0 is outside `values`", values.len());
        assert_error(segment_sums(backend, &values, &starts), &cause);
        starts[last] = i64::MAX;
        assert_error(segment_sums(backend, &values, &starts), "is outside `values`");
    }
}

pub(crate) fn inner_joins_follow_the_tree_and_feed_an_outer_one(backend: &impl Backend) {
    for starts in leagues() {
        let (members, values) = (starts.len() - 1, near_one(starts[starts.len() - 1] as usize));
        let (x, ends) = (row(backend, &values), row(backend, &starts));
        let mut out = Buffer::<f64, 1, _>::zeros(backend, [members]).unwrap();
        let found = range_fn!(backend, [m in 0..members], [x = &x, ends = &ends, out = &mut out, inner = Inner], {
            let (lower, upper) = (ends.at([m]), ends.at([m + 1]));
            let (count, (is_some, (least, [place]))) =
                inner_reduce!(inner, k in lower..upper, (Int::from(1), reduce::min_at(x.at([k]), [k])));
            // The second reduction uses the first.
            let difference = inner_reduce!(inner, k in lower..upper, Difference::of(x.at([k]) / least));
            out.set(difference);
            (Difference::of(difference), count, is_some.select_int(place, 0))
        });
        let (mut differences, mut places) = (Vec::new(), 0);
        for (terms, start) in segments(&values, &starts).zip(&starts) {
            let least = terms.iter().copied().fold(f64::INFINITY, f64::min);
            places += terms.iter().position(|&x| x == least).map_or(0, |k| start + k as i64);
            let scaled: Vec<_> = terms.iter().map(|x| x / least).collect();
            differences.push(reduced(0.0, &scaled, |a, b| a - b));
        }
        let expected = (reduced(0.0, &differences, |a, b| a - b), values.len() as i64, places);
        assert_eq!(found.run().unwrap(), expected);
        assert_eq!(out.to_vec().unwrap(), differences);
    }
}

pub(crate) fn inner_loops_nest(backend: &impl Backend) {
    let run = |members: i64, term: i64| {
        range_fn!(backend, [a in 0..members, b in 1..4], [term, inner = Inner], {
            let rounds = inner_fold!(inner, round in 0..b, (total, last) = (a, a), {
                let sum = inner_reduce!(inner, j in round..a % 7, inner_reduce!(inner, k in -1..j, k + term));
                (total * 3 + sum - last, total)
            });
            rounds.0
        })
        .run()
    };
    for members in [2, 70_000] {
        let one = |a: i64, b| {
            let sum = |round| (round..a % 7).flat_map(|j| -1..j).map(|k| k + 5).sum::<i64>();
            (0..b).fold((a, a), |(total, last), round| (total * 3 + sum(round) - last, total)).0
        };
        let expected = (0..members).flat_map(|a| (1..4).map(move |b| one(a, b))).sum::<i64>();
        assert_eq!(run(members, 5).unwrap(), expected);
    }
    assert_error(run(70_000, i64::MAX - 9), "does not fit in i64");
}
