use latsum::range::{Inner, Rows};
use latsum::reduce::Reducer;
use latsum::{Backend, Buffer, Double, Result, inner_reduce, inner_scan, range_fn, reduce};

use super::{Difference, LENGTHS, near_one, prefixes, row};
use crate::suite::assert_error;

/// With these, tiles and chunks have subtrees of several levels behind them.
fn lengths() -> impl Iterator<Item = usize> {
    LENGTHS.into_iter().chain([4 * 8192, 23 * 8192 + 5])
}

pub(crate) fn scans_follow_the_tree(backend: &impl Backend) {
    for len in lengths() {
        let terms = near_one(len);
        let (x, mut out) =
            (row(backend, &terms), Buffer::<f64, 1, _>::zeros(backend, [len]).unwrap());
        let expected = prefixes(0.0, &terms, |a, b| a + b);
        let total = range_fn!(backend, [i in 0..len], [x = &x], x.at([i])).inclusive_scan(&mut out);
        assert_eq!((&out.to_vec().unwrap()[..], total.unwrap()), (&expected[1..], expected[len]));

        let expected = prefixes(0.25, &terms, |a, b| a - b);
        let scan = range_fn!(backend, [i in 0..len], [x = &x], Difference::of(x.at([i])));
        let total = scan.starting_from(0.25).exclusive_scan(&mut out);
        assert_eq!((&out.to_vec().unwrap()[..], total.unwrap()), (&expected[..len], expected[len]));
    }
}

/// The recurrence y = a·y + b from y = 0, as the composition of the pairs (a, b).
struct Recurrence;

impl Reducer for Recurrence {
    type State = (f64, f64);
    type Output = f64;
    const IDENTITY: (f64, f64) = (1.0, 0.0);

    #[inline(always)]
    fn join<N: Double>((a, b): (N, N), (c, d): (N, N)) -> (N, N) {
        (a * c, b.mul_add(c, d))
    }
    #[inline(always)]
    fn finish<N: Double>((_, y): (N, N)) -> N {
        y
    }
}

pub(crate) fn a_scan_in_place_runs_its_body_once_and_keeps_to_its_range(backend: &impl Backend) {
    for len in lengths() {
        let before: Vec<_> = near_one(len + 5).into_iter().map(|x| x as f32).collect();
        let (mut x, mut runs) = (row(backend, &before), row(backend, &vec![0_i32; len + 5]));
        let total = range_fn!(backend, [_ in 3..len + 3], [x = &mut x, runs = &mut runs], {
            runs.set(runs.get() + 1);
            Recurrence::of((x.get() * 0.9, x.get()))
        })
        .inclusive_scan_in_place();

        let terms: Vec<_> =
            before[3..len + 3].iter().map(|&x| (f64::from(x) * 0.9, x.into())).collect();
        let found = prefixes(Recurrence::IDENTITY, &terms, Recurrence::join::<f64>);
        let mut expected = before.clone();
        expected.splice(3..len + 3, found[1..].iter().map(|&(_, y)| y as f32));
        assert_eq!((x.to_vec().unwrap(), total.unwrap()), (expected, found[len].1));
        assert_eq!(runs.to_vec().unwrap(), [&[0; 3], &vec![1; len][..], &[0; 2]].concat());
    }
}

fn offsets<B: Backend>(counts: &mut Buffer<i32, 1, B>, scale: i64) -> Result<i64> {
    let (backend, len) = (&counts.backend().clone(), counts.len());
    range_fn!(backend, [_ in 0..len], [counts, scale], counts.get() * scale)
        .exclusive_scan_in_place()
}

pub(crate) fn integer_scans_are_true_or_errors(backend: &impl Backend) {
    for len in lengths() {
        let terms: Vec<_> = (0..len as i32).map(|k| k % 11 - 4).collect();
        let (mut counts, expected) = (row(backend, &terms), prefixes(0, &terms, |a, b| a + b));
        assert_eq!(offsets(&mut counts, 1).unwrap(), i64::from(expected[len]));
        assert_eq!(counts.to_vec().unwrap(), expected[..len]);
    }
    // The total is not stored, and so may pass the buffer's type.
    assert_eq!(offsets(&mut row(backend, &[i32::MAX, 1]), 1).unwrap(), 1 << 31);
    assert_error(
        offsets(&mut row(backend, &[i32::MAX, 1, 0]), 1),
        "2147483648 does not fit in `counts`",
    );
    assert_error(offsets(&mut row(backend, &[1; 99_999]), 1 << 20), "does not fit in `counts`");

    let sums = |terms: &[i64], len: usize| {
        let (x, mut out) =
            (row(backend, terms), Buffer::<i64, 1, _>::zeros(backend, [terms.len()])?);
        range_fn!(backend, [i in 0..len], [x = &x], x.at([i + 0])).inclusive_scan(&mut out)
    };
    let (max, min) = (i64::MAX, i64::MIN);
    assert_eq!(sums(&[min, 0, max, max], 4).unwrap(), max - 1);
    assert_error(sums(&[max, 1, -1], 3), "does not fit in i64");
    assert_error(sums(&[1, 1], 3), "index 2 along axis 0 is outside `out`");

    let mut x = row(backend, &[1.0]);
    let outcome = range_fn!(backend, [i in 0..1], [_x = &mut x], i).inclusive_scan_in_place();
    assert_error(outcome, "one `&mut` buffer for its integers, but there are 0");
}

/// Each result has the size of a stale one's, and another value.
pub(crate) fn repeat_scans(backend: &impl Backend, len: usize, rounds: i64) {
    let mut out = Buffer::<f64, 1, _>::zeros(backend, [len]).unwrap();
    for c in (0..rounds).map(|round| (1 + round % 2) as f64) {
        let total = range_fn!(backend, [_ in 0..len], [c], c).exclusive_scan(&mut out).unwrap();
        let all_are_right = range_fn!(backend, [i in 0..len], [out = &out, c], {
            reduce::all(out.at([i]).equals(c * i.to_number()))
        });
        assert_eq!((total, all_are_right.run().unwrap()), (c * len as f64, true));
    }
}

pub(crate) fn no_scan_leaves_anything_for_the_next(backend: &impl Backend) {
    repeat_scans(backend, 1 << 18, 10);
    repeat_scans(backend, 0, 1);
}

pub(crate) fn a_scan_takes_any_reducer_and_inner_reductions(backend: &impl Backend) {
    let mut out = Buffer::<i64, 1, _>::zeros(backend, [9000]).unwrap();
    let total = range_fn!(backend, [i in 0..9000], [inner = Inner], {
        reduce::max(inner_reduce!(inner, k in 0..i % 5, (i * k) % 1009))
    })
    .inclusive_scan(&mut out);
    let terms: Vec<i64> = (0..9000).map(|i| (0..i % 5).map(|k| i * k % 1009).sum()).collect();
    let expected = prefixes(i64::MIN, &terms, i64::max);
    assert_eq!((&out.to_vec().unwrap()[..], total.unwrap()), (&expected[1..], expected[9000]));
}

pub(crate) fn compaction_keeps_the_order(backend: &impl Backend) {
    let compact = |terms: &[f32], end: usize, limit: f64, room: usize| {
        let (x, mut out) = (row(backend, terms), row(backend, &vec![-1.0_f32; room]));
        let kept = range_fn!(backend, [i in 1..end + 1], [x = &x, limit], {
            reduce::keep(x.at([i - 1]).less_than(limit), x.at([i - 1]))
        })
        .compact(&mut out);
        (kept, out.to_vec().unwrap())
    };
    for (len, limit) in lengths().flat_map(|len| [0.0, 0.99, 2.0].map(|limit| (len, limit))) {
        let terms: Vec<_> = near_one(len).into_iter().map(|x| x as f32).collect();
        let expected: Vec<_> = terms.iter().copied().filter(|&x| f64::from(x) < limit).collect();
        let (kept, out) = compact(&terms, len, limit, expected.len() + 1);
        assert_eq!((kept.unwrap(), out), (expected.len(), [&expected[..], &[-1.0]].concat()));
    }
    let (outcome, out) = compact(&[0.5; 9000], 9000, 1.0, 10);
    assert_error(outcome, "9000 elements are kept, but the buffer has room for 10");
    assert_eq!(out, [0.5; 10]);
    assert_error(compact(&[0.5; 9000], 1 << 32, 0.0, 0).0, "is outside `x`");

    let all = range_fn!(backend, [i in 0..1], [], reduce::keep(i.equals(i), i));
    let outcome = all.starting_from(Some(1)).compact(&mut row(backend, &[0_i64; 2]));
    assert_error(outcome, "a compaction takes no starting value");
}

pub(crate) fn an_inner_scan_has_the_bits_of_an_outer_one(backend: &impl Backend) {
    // These make teams of each size, and rows of every length up to `len`.
    for (len, rows) in [(5, 9000), (70, 300), (1100, 40), (5000, 2)] {
        let terms = near_one(len + rows);
        let (x, mut out) = (
            row(backend, &terms),
            Buffer::<f64, 2, _>::zeros(backend, [len + 1, rows + 1]).unwrap(),
        );
        let mut totals = Buffer::<f64, 1, _>::zeros(backend, [rows]).unwrap();
        range_fn!(backend, [m in 0..rows], [x = &x, out = Rows(&mut out), totals = &mut totals, len, inner = Inner], {
            let end = len - m * 7 % (len + 1) + 1;
            totals.set(inner_scan!(inner, k in 1..end, Difference::of(x.at([m + k])), out.inclusive()));
        })
        .run()
        .unwrap();
        let (out, totals) = (out.to_vec().unwrap(), totals.to_vec().unwrap());
        for (m, found) in out.chunks(len + 1).enumerate() {
            let own = if m < rows { len - m * 7 % (len + 1) } else { 0 };
            let mut expected = prefixes(0.0, &terms[m + 1..][..own], |a, b| a - b);
            assert!(m == rows || totals[m] == expected[own]);
            expected.resize(len + 1, 0.0);
            assert_eq!(found, expected);
        }
    }
}

pub(crate) fn an_inner_scan_keeps_to_its_row(backend: &impl Backend) {
    let offsets = |rows: usize, (lower, upper): (i64, i64), step: i64| {
        let mut out = Buffer::<i32, 2, _>::zeros(backend, [3, 2])?;
        let totals = range_fn!(backend, [m in 0..rows], [out = Rows(&mut out), lower, upper, step, inner = Inner], {
            inner_scan!(inner, k in lower..upper, (k + m) * step, out.exclusive())
        });
        Ok((totals.run()?, out.to_vec()?))
    };
    assert_eq!(offsets(2, (0, 3), 1).unwrap(), (9, vec![0, 0, 1, 0, 1, 3]));
    assert_eq!(offsets(2, (9, 4), 1).unwrap(), (0, vec![0; 6]));
    assert_error(offsets(3, (0, 3), 1), "index 2 along axis 1 is outside `out`");
    assert_error(offsets(2, (0, 4), 1), "index 3 along axis 0 is outside `out`");
    assert_error(offsets(2, (-1, 2), 1), "index -1 along axis 0 is outside `out`");
    assert_error(offsets(2, (0, 3), 1 << 30), "3221225472 does not fit in `out`");
}
