use latsum::reduce::Reducer;
use latsum::{
    Backend, Buffer, ColourMatrix, Complex, Double, Int, Matrix, Number, Site, range_fn, reduce,
};

use super::{Difference, LENGTHS, assert_same, exact, near_one, reduced, row, troubling};
use crate::suite::assert_error;
use crate::support::numbers::assert_same_bits;

type Located<V> = Option<(V, [i64; 1])>;
type Search<V> = (V, (V, V), (Located<V>, Located<V>));

fn search<B: Backend>(backend: &B, terms: &[f64]) -> Search<f64> {
    let x = row(backend, terms);
    range_fn!(backend, [i in 0..terms.len()], [x = &x], {
        let x = x.at([i]);
        (x, reduce::min_max(x), reduce::min_max_at(x, [i]))
    })
    .run()
    .unwrap()
}

/// The first NaN, or else the first of the greatest.
fn greatest(terms: &[f64], sign: f64) -> Located<f64> {
    let order = |&(_, a): &(usize, &f64), &(_, b): &(usize, &f64)| match (a.is_nan(), b.is_nan()) {
        (false, false) => (sign * a).total_cmp(&(sign * b)),
        (a, b) => a.cmp(&b),
    };
    terms.iter().enumerate().rev().max_by(order).map(|(k, &value)| (value, [k as i64]))
}

pub(crate) fn sums_and_extrema_equal_the_oracle(backend: &impl Backend) {
    for terms in LENGTHS.into_iter().flat_map(troubling) {
        let (least, most) = (greatest(&terms, -1.0), greatest(&terms, 1.0));
        let values =
            (least.map_or(f64::INFINITY, |x| x.0), most.map_or(f64::NEG_INFINITY, |x| x.0));
        assert_same(search(backend, &terms), (exact(terms.iter().copied()), values, (least, most)));
    }
}

pub(crate) fn sums_of_ranges_round_once(backend: &impl Backend) {
    let sum = |terms: &[f64]| search(backend, terms).0;
    let (tiny, huge) = (|bits: i32| 2_f64.powi(-bits), f64::MAX);
    assert_eq!(sum(&[1e16, 1.0, -1e16, 1.0].repeat(1 << 16)), 131_072.0);
    assert_eq!(sum(&[1.5, tiny(53), tiny(100)]), 1.5 + tiny(52));
    assert_eq!(sum(&[1.5, tiny(53)]), 1.5);
    assert_eq!(sum(&[&[1.5, tiny(53)], &[0.0; 9000][..], &[tiny(200)]].concat()), 1.5 + tiny(52));
    assert_eq!(sum(&[huge, huge, -huge]), huge);
    assert_eq!(sum(&[-1.5 * 2_f64.powi(971), huge]), huge.next_down());
    let edges = [sum(&[-0.0]), sum(&[-f64::INFINITY, 1.0]), sum(&[f64::INFINITY, -f64::INFINITY])];
    assert_same_bits(&edges, &[0.0, -f64::INFINITY, f64::from_bits(0x7ff8 << 48)], backend);
    for len in [1, 31, 32, 33, 64, 65, 1025] {
        assert_eq!(sum(&vec![1.0; len]), len as f64);
    }
}

pub(crate) fn extrema_of_ranges_follow_the_contract(backend: &impl Backend) {
    let (infinity, nan) = (f64::INFINITY, f64::from_bits(0x7ff8 << 48));
    assert_eq!(search(backend, &[-3.0, -1.0, -2.0]).1, (-3.0, -1.0));
    assert_eq!(search(backend, &[infinity; 10]).1.0, infinity);
    assert_eq!(search(backend, &[infinity]).2.0, Some((infinity, [0])));
    assert_eq!(search(backend, &[-infinity]).2.1, Some((-infinity, [0])));
    assert_eq!(search(backend, &[2.0; 20]).2, (Some((2.0, [0])), Some((2.0, [0]))));
    assert_same(search(backend, &[0.0, -0.0, 0.0]).2, (Some((-0.0, [1])), Some((0.0, [0]))));
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let (least, most) = search(backend, &order.map(|k| [1.0, -nan, 0.0][k])).1;
        assert_same_bits(&[least, most], &[nan; 2], backend);
    }
    for place in 0..128 {
        let terms: Vec<_> = (0..128).map(|k| f64::from(k == place)).collect();
        let (sum, (_, most), (_, at)) = search(backend, &terms);
        assert_eq!((sum, most, at), (1.0, 1.0, Some((1.0, [place]))));
    }
    assert_eq!(search(backend, &[]), (0.0, (infinity, -infinity), (None, None)));
}

pub(crate) fn integers_and_truths_reduce_like_scalars(backend: &impl Backend) {
    let lengths = LENGTHS
        .into_iter()
        .map(|len| (0..len as i32).map(|k| i32::MAX - (k * 7 % 13) * 16).collect());
    for terms in lengths.chain([vec![i32::MIN; 3], vec![5, -2, 5, -2]]) {
        let x = row(backend, &terms);
        let found = range_fn!(backend, [i in 0..terms.len()], [x = &x], {
            let (k, is_small) = (x.at([i]), x.at([i]).less_than(i64::from(i32::MAX) - 100));
            (
                (k, reduce::min_max(k), reduce::min_max_at(k, [i])),
                (reduce::all(!is_small), reduce::any(is_small), reduce::bit_and(k), reduce::bit_or(k)),
                (reduce::first(is_small, [i]), reduce::last(is_small, [i])),
            )
        });
        let wide: Vec<_> = terms.iter().map(|&k| i64::from(k)).collect();
        let (least, most) = (wide.iter().min(), wide.iter().max());
        let at = |k: &i64| (*k, [wide.iter().position(|own| own == k).unwrap() as i64]);
        let small: Vec<_> =
            (0..).zip(&terms).filter(|&(_, &k)| k < i32::MAX - 100).map(|(i, _)| [i]).collect();
        let values = (*least.unwrap_or(&i64::MAX), *most.unwrap_or(&i64::MIN));
        let (and, or) = wide.iter().fold((-1, 0), |(and, or), k| (and & k, or | k));
        let expected = (
            (wide.iter().sum(), values, (least.map(at), most.map(at))),
            (small.is_empty(), !small.is_empty(), and, or),
            (small.first().copied(), small.last().copied()),
        );
        assert_eq!(found.run().unwrap(), expected);
    }
}

pub(crate) fn integers_never_wrap_silently(backend: &impl Backend) {
    // The terms lie far apart, among ones that change nothing.
    let reduce = |terms: &[i64], factors: &[i64]| {
        let (terms, factors) = (row(backend, terms), row(backend, factors));
        range_fn!(backend, [j in 0..3000, i in 0..4], [terms = &terms, factors = &factors], {
            let place = j.equals(1500).select_int(i, -1);
            (terms.at_or([place], 0), reduce::product(factors.at_or([place], 1)))
        })
        .run()
    };
    let (max, min) = (i64::MAX, i64::MIN);
    assert_eq!(reduce(&[max, max, -max], &[max, max, max, 0]).unwrap(), (max, 0));
    assert_eq!(reduce(&[min, min, max, 1], &[1 << 62, 2, -1]).unwrap(), (min, min));
    assert_eq!(
        reduce(&[], &[3_037_000_499, 3_037_000_499]).unwrap(),
        (0, 3_037_000_499_i64.pow(2))
    );
    for terms in [&[max, 1][..], &[min, -1], &[min, min, min, min]] {
        assert_error(reduce(terms, &[]), "does not fit in i64");
    }
    for factors in [&[min, -1][..], &[1 << 32, 1 << 32], &[3_037_000_500; 2], &[max; 4]] {
        assert_error(reduce(&[], factors), "does not fit in i64");
    }
}

pub(crate) fn products_and_joins_follow_the_tree(backend: &impl Backend) {
    let run = |terms: &[f64], start: Option<(f64, f64, Complex<f64>, f64)>| {
        let x = row(backend, terms);
        let function = range_fn!(backend, [i in 0..terms.len()], [x = &x], {
            let x = x.at([i]);
            (Difference::of(x), reduce::product(x), reduce::product(Complex::new(x, x - 1.0)), x)
        });
        if let Some(start) = start { function.starting_from(start) } else { function }
            .run()
            .unwrap()
    };
    for len in LENGTHS.into_iter().chain([300_001]) {
        let terms = near_one(len);
        let complex: Vec<_> = terms.iter().map(|&x| Complex::new(x, x - 1.0)).collect();
        for start in [None, Some((0.1, -0.3, Complex::new(0.7, 0.2), 1e-13))] {
            let (a, b, c, d) = start.unwrap_or((0.0, 1.0, Complex::new(1.0, 0.0), 0.0));
            let expected = (
                reduced(a, &terms, |a, b| a - b),
                reduced(b, &terms, |a, b| a * b),
                reduced(c, &complex, |a, b| a * b),
                exact(terms.iter().copied().chain([d])),
            );
            assert_same(run(&terms, start), expected);
        }
    }
    // Four in a row cancel, so only the root's join with the identity is left.
    assert_same(run(&(1..=1000).map(f64::from).collect::<Vec<_>>(), None).0, 0.0);
    assert_same(run(&[], Some((0.0, 1.0, Complex::new(1.0, 0.0), -0.0))).3, 0.0);
}

/// The trace of an ordered product of colour matrices. With a sum beside it, its tree does not fit
/// in shared memory.
struct WilsonLine;

impl Reducer for WilsonLine {
    type State = ColourMatrix<f64>;
    type Output = Complex<f64>;
    const IDENTITY: Self::State = {
        let (o, l) = (Complex { re: 0.0, im: 0.0 }, Complex { re: 1.0, im: 0.0 });
        Matrix([[l, o, o], [o, l, o], [o, o, l]])
    };

    #[inline(always)]
    fn join<N: Double>(left: ColourMatrix<N>, right: ColourMatrix<N>) -> ColourMatrix<N> {
        left * right
    }
    #[inline(always)]
    fn finish<N: Double>(line: ColourMatrix<N>) -> Complex<N> {
        line.trace()
    }
}

pub(crate) fn a_reducer_may_have_a_large_state_and_a_finish(backend: &impl Backend) {
    #[inline(always)]
    fn link<N: Double>(i: Int<N>) -> ColourMatrix<N> {
        let (x, zero) = ((i & 15).to_number() / 16.0, N::constant(0.0));
        let [o, c, s] = [zero, (1.0 - x * x).sqrt(), x].map(|re| Complex::new(re, zero));
        Matrix([[o, c, s], [o, -s, c], [Complex::new(x, c.re), o, o]])
    }

    let found = range_fn!(backend, [i in 0..3001], [], (WilsonLine::of(link(i)), i.to_number()));
    let links: Vec<_> = (0..3001).map(|i| link::<f64>(i.into())).collect();
    let line = reduced(WilsonLine::IDENTITY, &links, |a, b| a * b);
    assert_eq!(found.run().unwrap(), (line.trace(), 1500.0 * 3001.0));
    assert!(line.to_reals().iter().all(|real| real.abs() <= 1.001));
}

pub(crate) fn results_may_be_arrays_of_any_length(backend: &impl Backend) {
    let (sums, maxima) = range_fn!(backend, [i in 0..7, j in 0..9], [], {
        let mut terms = [Number::constant(0.0); 256];
        for (k, term) in (0..).zip(&mut terms) {
            *term = (i.min(0) + k).to_number();
        }
        (terms, [reduce::max(i), reduce::max(j), reduce::max(i * j)])
    })
    .run()
    .unwrap();
    assert_eq!((sums, maxima), (std::array::from_fn(|k| 63.0 * k as f64), [6, 8, 48]));

    for width in [0, 180, 181, 2374] {
        let m = Buffer::from_fn(backend, [100, width], |[_, j]| j as f64).unwrap();
        let sums = || range_fn!(backend, [i in 0..100, j in 0..width], [m = &m], m.at([i, j]));
        let columns: Vec<_> = (0..width).map(|j| 100.0 * j as f64).collect();
        assert_eq!(sums().run_by_slice(1).unwrap(), columns);
        let row_sum = 0.5 + (0..width).sum::<usize>() as f64;
        assert_eq!(sums().starting_from(0.5).run_by_slice(0).unwrap(), [row_sum; 100]);
        assert_error(sums().run_by_slice(2), "there is no axis 2 in a range of rank 2");
    }
}

/// It is too slow for the emulator, so each of the other back ends has a test that calls it.
#[allow(dead_code)]
pub(crate) fn count(backend: &impl Backend, len: i64) {
    let found = range_fn!(backend, [i in 0..len], [], (Int::from(1), reduce::max(i))).run();
    assert_eq!(found.unwrap(), (len, len - 1));
}
