//! Indices, arithmetic, loads and stores.

use std::ops::Range;

use latsum::range::Inner;
use latsum::{
    Backend, Buffer, Complex64, Int, Key, Lattice, LatticeMut, deferred, inner_fold, range_fn,
    reduce,
};

use super::{LENGTHS, assert_same, exact, row};
use crate::suite::{assert_error, line};

/// Each index of a range, with the first axis fastest.
fn indices<const D: usize>(axes: &[Range<i64>; D]) -> Vec<[i64; D]> {
    (0..D).fold(vec![[0; D]], |lower, d| {
        let with =
            |k| lower.iter().map(move |x| std::array::from_fn(|e| if e == d { k } else { x[e] }));
        axes[d].clone().flat_map(with).collect()
    })
}

pub(crate) fn ranges_of_any_bounds_visit_each_index_once(backend: &impl Backend) {
    const FAR: i64 = 1 << 40;
    for axes in [
        [-2..1, 5..7, FAR..FAR + 5, 0..1, -FAR..3 - FAR, 7..11],
        [i64::MIN..i64::MIN + 9, 0..2, 0..1, 0..1, 0..3, i64::MAX - 100..i64::MAX],
        [0..1, 0..1, 0..1, 0..1, 0..1, 3..4],
        [0..4, 0..4, 0..4, 0..7, 0..5, 0..9],
        [i64::MIN..i64::MAX, 0..9, 4..4, 0..9, 0..9, 0..9],
        [0..9, 0..9, 0..9, Range { start: 9, end: -9 }, 0..9, 0..9],
    ] {
        let [a, b, c, d, e, f] = axes.clone();
        let found = range_fn!(backend, [a in a, b in b, c in c, d in d, e in e, f in f], [], {
            let x = [a, b, c, d, e, f];
            let hash = ((((a * 31 + b) * 37 + c) * 41 + d) * 43 + e) * 47 + f;
            let is_odd = (hash & 1).equals(1);
            (Int::from(1), (hash * hash) >> 24, reduce::first(is_odd, x), reduce::last(is_odd, x))
        });
        let all = if axes.iter().any(Range::is_empty) { Vec::new() } else { indices(&axes) };
        let hash = |x: &[i64; 6]| {
            (x.iter().zip([0, 31, 37, 41, 43, 47]))
                .fold(0_i64, |hash, (&k, factor)| hash.wrapping_mul(factor).wrapping_add(k))
        };
        let mut odd = all.iter().copied().filter(|x| hash(x) & 1 == 1);
        let squares = all.iter().map(|x| hash(x).wrapping_pow(2) >> 24).sum();
        assert_eq!(
            found.run().unwrap(),
            (all.len() as i64, squares, odd.clone().next(), odd.next_back())
        );
    }
}

pub(crate) fn a_loop_writes_its_own_elements_and_no_others(backend: &impl Backend) {
    let number = |[i, j, k]: [i64; 3]| (i + 100 * j + 10_000 * k) as f64 / 3.0;
    let x = Buffer::from_fn(backend, [21, 7, 40], |x| number(x.map(|k| k as i64))).unwrap();
    for axes in
        [[0..20, 0..6, 0..39], [3..17, 1..5, 2..39], [0..20, 0..6, 5..6], [4..5, 0..6, 0..9]]
    {
        let mut out = Buffer::from_fn(backend, [20, 6, 39], |_| -1.0_f32).unwrap();
        let [a, b, c] = axes.clone();
        let sum = range_fn!(backend, [i in a, j in b, k in c], [x = &x, out = &mut out], {
            out.set(out.get() + x.at([i, j, k]) * x.at([i + 1, j + 1, k + 1]));
            out.get()
        });
        let value = |x: [i64; 3]| (number(x) * number(x.map(|k| k + 1)) - 1.0) as f32;
        assert_eq!(sum.run().unwrap(), exact(indices(&axes).into_iter().map(|x| value(x).into())));
        let expected = indices(&[0..20, 0..6, 0..39])
            .into_iter()
            .map(|x| if (0..3).all(|d| axes[d].contains(&x[d])) { value(x) } else { -1.0 });
        assert_eq!(out.to_vec().unwrap(), expected.collect::<Vec<_>>());
    }
}

pub(crate) fn integers_follow_the_scalar_definition(backend: &impl Backend) {
    let integers = [0, 1, -1, 2, -7, 63, 64, 1000, (1 << 53) + 1, -(1 << 40), i64::MAX, i64::MIN];
    let numbers = [
        0.0,
        -0.9,
        2.5,
        -2.5,
        1e18,
        9.3e18,
        -9.3e18,
        -2_f64.powi(63),
        f64::NAN,
        f64::INFINITY,
        5e-324,
        -1e300,
    ];
    let (k, x) = (row(backend, &integers), row(backend, &numbers));
    let mut out = Buffer::<i64, 3, _>::zeros(backend, [12, 12, 16]).unwrap();
    range_fn!(backend, [i in 0..12, j in 0..12, which in 0..16], [k = &k, x = &x, out = &mut out], {
        let (a, b) = (k.at([i]), k.at([j]));
        let order = a.less_than(b).select_int(1, 0) + a.equals(b).select_int(2, 0);
        let results = [
            a + b, a - b, a * b, a / b, a % b, a.rem_euclid(b), a << b, a >> b,
            (a & b) ^ (3 | !b), a.min(b), a.max(b), -a.abs(), order,
            Int::truncate(x.at([i])), Int::truncate(a.to_number() * 0.5), 100 / a,
        ];
        for (number, result) in (0..).zip(results) {
            out.set(which.equals(number).select_int(result, out.get()));
        }
    })
    .run()
    .unwrap();

    let quotient = |a: i64, b| if b == 0 { 0 } else { a.wrapping_div(b) };
    let expected = indices(&[0..12, 0..12, 0..16]).into_iter().map(|at| {
        let [i, j, which] = at.map(|k| k as usize);
        let (a, b) = (integers[i], integers[j]);
        let (rest, periodic) =
            if b == 0 { (a, a) } else { (a.wrapping_rem(b), a.wrapping_rem_euclid(b)) };
        [
            a.wrapping_add(b),
            a.wrapping_sub(b),
            a.wrapping_mul(b),
            quotient(a, b),
            rest,
            periodic,
            a.wrapping_shl(b as u32),
            a.wrapping_shr(b as u32),
            (a & b) ^ (3 | !b),
            a.min(b),
            a.max(b),
            a.wrapping_abs().wrapping_neg(),
            i64::from(a < b) + 2 * i64::from(a == b),
            numbers[i] as i64,
            (a as f64 * 0.5) as i64,
            quotient(100, a),
        ][which]
    });
    assert_eq!(out.to_vec().unwrap(), expected.collect::<Vec<_>>());
}

pub(crate) fn loads_at_computed_indices_are_checked(backend: &impl Backend) {
    let table = Buffer::from_fn(backend, [5, 9], |[i, j]| (i + 10 * j) as f32).unwrap();
    let look_up = |rows: &[i32], columns: &[i64]| {
        let (len, rows, columns) = (rows.len(), row(backend, rows), row(backend, columns));
        range_fn!(backend, [k in 0..len], [table = &table, rows = &rows, columns = &columns], {
            let (i, j) = (rows.at([k]), columns.at([k]));
            (table.at([i, j]), table.at_or([i - 1, j + 1], -0.5), rows.at_or([k + 1], 7), table.extents())
        })
        .run()
    };
    for len in LENGTHS {
        let rows: Vec<_> = (0..len as i32).map(|k| k * k % 5).collect();
        let columns: Vec<_> = (0..len as i64).map(|k| k / 3 % 9).collect();
        let pairs = rows.iter().zip(&columns).map(|(&i, &j)| (f64::from(i), j as f64));
        let guarded =
            pairs.clone().map(|(i, j)| if i > 0.0 && j < 8.0 { i + 10.0 * j + 9.0 } else { -0.5 });
        let next = rows.iter().skip(1).chain(&[7]).take(len).map(|&i| i64::from(i)).sum();
        let expected = (
            exact(pairs.map(|(i, j)| i + 10.0 * j)),
            exact(guarded),
            next,
            [5, 9].map(|e| e * len as i64),
        );
        assert_eq!(look_up(&rows, &columns).unwrap(), expected);
    }

    // The first two have an offset within the table.
    for (place, i, j, axis, index) in
        [(0, 5, 0, 0, 5), (77, -1, 1, 0, -1), (998, 0, 9, 1, 9), (3, 0, i64::MIN, 1, i64::MIN)]
    {
        let (mut rows, mut columns) = ([0; 999], [0; 999]);
        (rows[place], columns[place]) = (i, j);
        let cause =
            format!("index {index} along axis {axis} is outside `table`, whose extents are [5, 9]");
        assert_error(look_up(&rows, &columns), &cause);
        assert_eq!(look_up(&[1], &[1]).unwrap().0, 11.0);
    }
}

pub(crate) fn a_range_that_leaves_its_buffers_writes_nothing(backend: &impl Backend) {
    let (x, mut out) = (row(backend, &[1_i64 << 31; 8]), row(backend, &[0_i32; 9]));
    let mut copy = |range: Range<i64>, less: i64| {
        range_fn!(backend, [i in range], [x = &x, out = &mut out, less], out.set(x.at([i]) - less))
            .run()
    };
    assert_error(copy(0..9, 1), "index 8 along axis 0 is outside `x`, whose extents are [8]");
    assert_error(copy(-3..2, 1), "index -3 along axis 0 is outside `x`");
    assert_error(copy(20..1 << 50, 1), "index 20 along axis 0 is outside `x`");
    assert_error(copy(i64::MIN..i64::MAX, 1), "a range has at most 2^50 indices");
    copy(99..99, 1).unwrap();
    assert_error(copy(2..3, 0), "2147483648 does not fit in `out`, which holds i32");
    assert_error(copy(2..3, (1 << 32) + 1), "-2147483649 does not fit in `out`");
    copy(2..3, 1).unwrap();
    copy(4..5, 1 << 32).unwrap();
    assert_eq!(out.to_vec().unwrap(), [0, 0, i32::MAX, 0, i32::MIN, 0, 0, 0, 0]);

    let count = |end: usize, n: usize| range_fn!(backend, [_ in 0..end], [n], n).run();
    assert_error(count(usize::MAX, 1), "18446744073709551615 does not fit in i64");
    assert_error(count(0, 1 << 63), "9223372036854775808 does not fit in i64");
}

pub(crate) fn a_fault_ends_a_loop_that_would_never_end(backend: &impl Backend) {
    let x = row(backend, &[1.0; 100]);
    let sum = |outer: i64, end: i64| {
        range_fn!(backend, [i in 0..outer], [x = &x, end, inner = Inner], {
            inner_fold!(inner, k in i - 1..end + i, sum = x.at([i]), sum + x.at([k.max(0)]))
        })
        .run()
    };
    assert_error(sum(1 << 36, -1), "is outside `x`");
    assert_error(sum(1, i64::MAX), "is outside `x`");
    assert_eq!(sum(3, 4).unwrap(), 18.0);
}

pub(crate) fn results_stay_on_the_device_and_arguments_are_not_baked_in(backend: &impl Backend) {
    let (mut field, x) = (line(backend, &[3.0, 4.0]), row(backend, &[2.0, 8.0, -1.0]));
    let search = |end: i64, scale: f64| {
        range_fn!(backend, [i in 0..end], [x = &x, scale], (scale * x.at([i]), reduce::max_at(x.at([i + 0]), [i])))
            .defer()
            .unwrap()
    };
    let norm2 = deferred::norm2(&field).unwrap();
    for (end, scale, is_doubled, expected) in
        [(3, 1.0, false, 42.0), (1, 0.5, true, 56.0), (0, 1.0, true, 0.0)]
    {
        let found = search(end, scale);
        let then = range_fn!(backend, [_ in 0..1], [x = &x, found = &found, norm2 = &norm2, is_doubled = Key(is_doubled)], {
            let (sum, (is_some, (_, [place]))) = found;
            let value = is_some.select(sum + norm2 + x.at_or([place], 0.0), 0.0);
            if is_doubled { value * 2.0 } else { value }
        });
        let then = then.defer().unwrap();
        drop(found);
        assert_eq!(then.wait().unwrap(), expected);
        field.scale(&then).unwrap();
    }
    assert_same(field.to_sites().unwrap(), [0.0, 0.0]);
    assert_eq!(field.norm2().unwrap(), 0.0);
}

pub(crate) fn a_failed_loop_fails_those_that_take_its_result(backend: &impl Backend) {
    let (x, z) = (row(backend, &[1_i64, 2]), line(backend, &[Complex64::new(3.0, 4.0)]));
    let chain = |end: i64| {
        let n = range_fn!(backend, [i in 0..end], [x = &x], x.at([i + 1])).defer()?;
        let product = deferred::inner_product(&z, &z)?;
        range_fn!(backend, [_ in 0..1], [n = &n, product = &product, inner = Inner], {
            inner_fold!(inner, _ in 0..n, sum = product.im, sum + product.re)
        })
        .run()
    };
    assert_eq!(chain(1).unwrap(), 50.0);
    let message = chain(2).unwrap_err().to_string();
    assert!(message.contains("outside `x`") || message.contains("a loop that failed"), "{message}");
}

pub(crate) fn a_kernel_that_writes_is_not_reused_for_a_body_that_does_not(backend: &impl Backend) {
    thread_local!(static WRITES: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    for (writes, len, expected) in [(true, 600, 1.0), (false, 1, 0.0)] {
        WRITES.set(writes);
        let mut y = row(backend, &vec![0.0_f64; len]);
        let body = range_fn!(backend, [_ in 0..600], [y = &mut y, one = 1.0], {
            if WRITES.get() {
                y.set(one);
            }
        });
        body.run().unwrap();
        assert_eq!(y.to_vec().unwrap(), vec![expected; len]);
    }
}
