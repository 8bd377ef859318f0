use latsum::{Backend, Buffer, Cpu, Pinned, range_fn};

use super::row;
use crate::suite::assert_error;

pub(crate) fn buffers_are_copied_between_back_ends(backend: &impl Backend) {
    let extents = [2, 3, 1, 2, 5, 2];
    let number = |x: [usize; 6]| (0..6).rev().fold(0, |number, d| number * extents[d] + x[d]);
    let on_host = Buffer::from_fn(&Cpu::new(), extents, |x| number(x) as i64).unwrap();
    let expected: Vec<_> = (0..120).collect();
    assert_eq!(on_host.as_slice(), expected);

    let there = on_host.to(backend).unwrap();
    let mut again = Buffer::zeros(backend, extents).unwrap();
    assert_eq!((again.to_vec().unwrap(), again.extents()), (vec![0; 120], extents));
    again.copy_from(&there).unwrap();
    drop(there);
    assert_eq!(again.to(&Cpu::new()).unwrap().as_slice(), expected);

    let empty = Buffer::<f32, 2, _>::zeros(backend, [7, 0]).unwrap().to(backend).unwrap();
    assert!(empty.is_empty() && empty.to_vec().unwrap().is_empty());
}

pub(crate) fn pinned_copies_keep_their_place_in_the_queue(backend: &impl Backend) {
    for len in [0, 300_000] {
        let [mut input, mut output] =
            [(); 2].map(|()| Pinned::<i32, _>::zeros(backend, len).unwrap());
        let mut x = Buffer::zeros(backend, [len]).unwrap();
        for round in 1..4 {
            input.as_mut_slice().unwrap().fill(round);
            x.upload(&input).unwrap();
            // This has to wait for the upload.
            input.as_mut_slice().unwrap().fill(-1);
            let loop_ = range_fn!(backend, [i in 0..len], [x = &mut x], x.set(x.get() * i)).defer();
            x.download(&mut output).unwrap();
            assert!(
                output.as_slice().unwrap().iter().copied().eq((0..len as i32).map(|i| round * i))
            );
            loop_.unwrap().wait().unwrap();
        }
    }
}

pub(crate) fn buffers_that_do_not_fit_are_errors(backend: &impl Backend) {
    assert_error(
        Buffer::from_slice(backend, [2, 2], &[1.0; 3]),
        "expected 4 elements, but found 3",
    );
    assert_error(Buffer::<f64, 2, _>::zeros(backend, [1 << 40; 2]), "overflows 63 bits");
    assert_error(Buffer::<f64, 1, _>::zeros(backend, [1 << 61]), "overflows 63 bits");
    assert_error(Buffer::<f64, 1, _>::zeros(backend, [1 << 50]), "bytes do not fit");
    assert_error(Pinned::<f64, _>::zeros(backend, 1 << 50), "bytes do not fit");

    let (mut x, mut host) = (row(backend, &[1.0; 3]), Pinned::zeros(backend, 4).unwrap());
    assert_error(x.copy_from(&row(backend, &[1.0; 4])), "extents [3], but found one of [4]");
    assert_error(x.upload(&host), "expected 3 elements, but found 4");
    assert_error(x.download(&mut host), "expected 3 elements, but found 4");
}
