//! The suite on every SIMD tier that this processor has.

mod suite;
mod support;

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use latsum::{
    Buffer, Cpu, Error, Field, Geometry, Lanes, Lattice, LatticeMut, Shape, Simd, Spinor, View,
    ViewMut, range_fn,
};

/// The widest tier runs on the caller's pool, and the others on pools of their own.
fn backends() -> Vec<Cpu> {
    let on = |(simd, threads)| Cpu::new().with_simd(simd)?.with_threads(threads);
    let narrower = Simd::available().filter(|&simd| simd != Cpu::new().simd());
    narrower.zip([1, 3]).map(on).map(Result::unwrap).chain([Cpu::new()]).collect()
}

suite::instantiate!(backends());

#[test]
fn the_thread_count_changes_nothing() {
    let geometry = Geometry::new([1 << 21]).unwrap();
    for threads in [1, 2, 3, 8] {
        let cpu = Cpu::new().with_threads(threads).unwrap();
        let field = Field::from_fn(&cpu, &geometry, |x| [1e16, 1.0, -1e16, 1.0][x[0] % 4]).unwrap();
        assert_eq!((cpu.threads(), field.sum_d().unwrap()), (threads, f64::from(1 << 20)));
    }
}

#[test]
fn ranges_pass_32_bits() {
    for len in [(1 << 31) - 1, (1 << 32) + 5] {
        suite::loops::reducers::count(&Cpu::new(), len);
    }
}

#[test]
fn a_body_that_panics_leaves_no_thread_of_a_scan_waiting() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let cpu = Cpu::new().with_threads(3).unwrap();
    let mut out = Buffer::<i64, 1, _>::zeros(&cpu, [1 << 20]).unwrap();
    let scan = range_fn!(&cpu, [i in 0..1 << 20], [], {
        assert_ne!(CALLS.fetch_add(1, Ordering::Relaxed), 5000, "on purpose");
        i
    });
    assert!(catch_unwind(AssertUnwindSafe(|| scan.inclusive_scan(&mut out))).is_err());
}

#[test]
fn impossible_thread_counts_are_errors() {
    for count in [0, 1025, usize::MAX] {
        let outcome = Cpu::new().with_threads(count);
        assert!(matches!(outcome, Err(Error::Threads { threads, .. }) if threads == count));
    }
}

#[test]
fn sums_work_while_a_thread_ends() {
    struct SumOnDrop(Field<f64, Cpu>, mpsc::Sender<f64>);

    impl Drop for SumOnDrop {
        fn drop(&mut self) {
            self.1.send(self.0.sum_d().unwrap()).unwrap();
        }
    }

    thread_local!(static HELD: Cell<Option<SumOnDrop>> = const { Cell::new(None) });

    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(|| {
        let ones = || Field::from_fn(&Cpu::new(), Geometry::new([9]).unwrap(), |_| 1.0).unwrap();
        HELD.set(Some(SumOnDrop(ones(), sender)));
        // latsum's own thread-local memory is made later, and so is dropped sooner.
        ones().sum_d().unwrap();
    });
    assert_eq!(receiver.recv(), Ok(9.0));
}

#[test]
fn memory_is_outer_site_then_component_then_lane() {
    let shape = Shape::from(Geometry::new([2, 2]).unwrap()).with_lanes(Lanes::Count(2));
    let field = Field::from_fn(&Cpu::new(), shape, |x| [x[0] as f32, 10.0 + x[1] as f32]).unwrap();
    assert_eq!(field.packed(), [0.0, 0.0, 10.0, 11.0, 1.0, 1.0, 10.0, 11.0]);
}

#[test]
fn borrowed_memory_need_not_be_aligned() {
    for cpu in backends() {
        let mut x =
            Field::<Spinor<f32>, _>::gaussian(&cpu, Geometry::new([4; 4]).unwrap(), 1).unwrap();
        let y = Field::<Spinor<f64>, _>::gaussian(&cpu, x.shape(), 2).unwrap();
        let mut reals = [&[7.0], x.packed(), &[7.0]].concat();
        let inner = &mut reals[1..=x.packed().len()];
        let mut view = ViewMut::<Spinor<f32>, _>::from_packed(&cpu, x.shape(), inner).unwrap();
        assert_eq!(view.axpy_norm2(0.3, &y).unwrap(), x.axpy_norm2(0.3, &y).unwrap());
        assert_eq!(view.sum_d().unwrap(), x.sum_d().unwrap());
        assert_eq!(view.slice_sum(1).unwrap(), x.slice_sum(1).unwrap());
        assert_eq!(reals, [&[7.0], x.packed(), &[7.0]].concat());
    }
}

#[test]
fn borrowed_memory_must_fit_its_shape() {
    let shape = Shape::from(Geometry::new([3]).unwrap()).with_lanes(Lanes::Count(2));
    let sum = |reals| View::<f64, _>::from_packed(&Cpu::new(), shape.clone(), reals)?.sum_d();
    assert_eq!(sum(&[1.0, 2.0, 4.0, 0.0]).unwrap(), 7.0);
    let (short, padded) = (sum(&[1.0, 2.0, 4.0]), sum(&[1.0, 2.0, 4.0, 8.0]));
    assert_eq!(short.unwrap_err().to_string(), "expected 4 reals, but found 3");
    assert!(padded.unwrap_err().to_string().starts_with("real 3 of the packed memory is padding"));
}
