use latsum::{Backend, Buffer, Complex, range_fn};

use super::{exact, row, troubling};
use crate::suite::assert_error;
use crate::support::numbers::assert_same_bits;

pub(crate) fn a_loop_sums_into_the_bins_that_it_names(backend: &impl Backend) {
    let sums = |terms: &[f64], index: &[i32], bins| {
        let (x, index) = (row(backend, terms), row(backend, index));
        let loop_ = range_fn!(backend, [i in 0..terms.len()], [x = &x, index = &index], (index.at([i]), x.at([i])));
        loop_.indexed_sum(bins)?.to_vec()
    };
    for (terms, bins) in troubling(9001).zip([1, 2, 5, 64, 100, 4096, 4097, 3, 1000, 17]) {
        let index: Vec<_> = (0..9001).map(|k| (k * k / 7 % bins) as i32).collect();
        let mut members = vec![Vec::new(); bins];
        index.iter().zip(&terms).for_each(|(&bin, &term)| members[bin as usize].push(term));
        assert_same_bits(
            &sums(&terms, &index, bins).unwrap(),
            &members.into_iter().map(exact).collect::<Vec<_>>(),
            &bins,
        );
    }
    let (crowd, mut index) = ([1e16, 1.0, -1e16, 1.0].repeat(1 << 16), vec![2; 1 << 18]);
    assert_eq!(sums(&crowd, &index, 4).unwrap(), [0.0, 0.0, 131_072.0, 0.0]);
    for stray in [-1, 4] {
        index[200_000] = stray;
        assert_error(
            sums(&crowd, &index, 4),
            &format!("the index at [200000] is {stray}, which names none of the 4 bins"),
        );
    }
    assert_eq!(sums(&[], &[], 2).unwrap(), [0.0; 2]);
}

pub(crate) fn bins_take_several_numbers_and_report_faults(backend: &impl Backend) {
    let x = Buffer::from_fn(backend, [7], |[i]| i as f32).unwrap();
    let sums = |end, bins| {
        let loop_ = range_fn!(backend, [i in 0..end, j in -2..1], [x = &x], (i % 2 - j, Complex::new(x.at([i]), j.to_number())));
        loop_.indexed_sum(bins)?.to_vec()
    };
    assert_eq!(sums(7, 4).unwrap(), [12.0, 0.0, 21.0, -4.0, 21.0, -11.0, 9.0, -6.0]);
    assert_error(sums(2, 3), "the index at [1, -2] is 3");
    assert_error(sums(8, 4), "index 7 along axis 0 is outside `x`");

    let mut out = row(backend, &[0.0]);
    assert_error(
        range_fn!(backend, [i in 0..1], [out = &mut out], (i, out.get())).indexed_sum(1),
        "no `&mut`",
    );
}
