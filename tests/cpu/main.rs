//! The suite on every SIMD tier that this processor has.

mod flow;
#[cfg(target_os = "linux")]
mod limits;
mod logs;
#[path = "../suite/mod.rs"]
mod suite;
#[path = "../support/mod.rs"]
mod support;
mod threads;

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use latsum::{
    Buffer, Complex, Cpu, Error, Field, Geometry, Lanes, Lattice, Order, Parity, Shape, Simd, View,
    io, range_fn,
};
use suite::borrowed::{Loan, compare};

/// The widest tier has the default threads, and the others pools of their own.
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

/// Zeros that are only read take no memory.
#[test]
fn a_dot_passes_2_to_the_30_entries() {
    let (cpu, len) = (Cpu::new(), (1 << 30) + 1);
    let mut reals = vec![0.0_f32; 2 * len];
    (reals[1], reals[len + 1], reals[2 * len - 2], reals[2 * len - 1]) = (1.0, 2.0, 3.0, 4.0);
    let x = View::<Complex<f32>, _>::from_slice(
        &cpu,
        Geometry::new([len]).unwrap(),
        Order::SiteMajor,
        &reals,
    )
    .unwrap();
    assert_eq!(x.vdot(&x).unwrap(), 30.0.into());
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

/// A CPU compiles nothing anew, so it can try far more of these than the suite does.
#[test]
fn every_order_has_the_bits_of_the_oracle_for_any_site_and_lanes() {
    let whole = Geometry::new([4, 4, 4, 4]).unwrap();
    let even = whole.checkerboard(Parity::Even).unwrap();
    let ragged = Geometry::new([3, 5, 1, 9]).unwrap();
    let mut loans = Vec::new();
    for entries in [1, 2, 5] {
        for order in [Order::SiteMajor, Order::ComponentMajor] {
            loans.extend([&even, &ragged].map(|sites| Loan::new(sites, order, &[1; 4], entries)));
        }
        for split in [[1, 1, 1, 1], [1, 1, 1, 2], [1, 1, 2, 2], [2, 1, 2, 2], [2, 2, 2, 4]] {
            loans.push(Loan::new(&whole, Order::Grid, &split, entries));
        }
        for (order, gap) in
            [(Order::SiteMajor, 3), (Order::EvenThenOdd, 0), (Order::OddThenEven, 4)]
        {
            let loan = |sites| Loan { gap, tail: 2, ..Loan::new(sites, order, &[1; 4], entries) };
            loans.extend([&whole, &ragged].map(loan));
            loans.push(Loan { ranges: vec![0..4, 1..4, 0..4, 2..4], ..loan(&whole) });
        }
        loans.push(Loan::new(&even, Order::Packed, &[1, 1, 1, 2], entries));
    }
    // Grid's f32 on AVX-512, with the lanes of a slice along x apart.
    loans.push(Loan::new(&whole, Order::Grid, &[1, 2, 2, 2], 12));
    // These sites are too large to be staged.
    let small = Geometry::new([2, 1, 1, 10]).unwrap();
    loans.push(Loan::new(&small, Order::Grid, &[1, 1, 1, 2], 600));
    loans.push(Loan::new(&small, Order::ComponentMajor, &[1; 4], 600));
    loans.push(Loan { gap: 1, ..Loan::new(&small, Order::EvenThenOdd, &[1; 4], 600) });
    let backwards: Vec<_> = (0..600).map(|entry| -2 * entry).collect();
    loans.push(Loan::strided(&[2, 1, 1, 10], &[12_000, 0, 0, -1200], &backwards));
    loans.push(Loan::strided(&[20, 2, 3, 2], &[4, -100, 400, 200], &[0]));
    loans.push(Loan::strided(&[16, 3, 1, 2], &[2, 64, 0, 32], &[0, 200, 400]));
    for (cpu, skipped) in backends().iter().zip([0, 1, 1]) {
        for loan in loans.iter().map(|loan| Loan { skipped, ..loan.clone() }) {
            compare::<Complex<f64>, _>(cpu, &loan, &[0, 3]);
            compare::<Complex<f32>, _>(cpu, &loan, &[1, 2]);
            compare::<f64, _>(cpu, &loan, &[0, 2]);
        }
    }
}

#[test]
fn a_view_is_written_to_a_file_unless_it_is_a_box() {
    let (cpu, folder) = (Cpu::new(), tempfile::tempdir().unwrap());
    let (path, reals) = (folder.path().join("field.npy"), [1.0, 2.0, 3.0, 10.0, 20.0, 30.0]);
    let write = |shape: Shape| {
        let view = View::<[f64; 2], _>::from_slice(&cpu, shape, Order::ComponentMajor, &reals)?;
        io::write_npy(&path, &view)
    };
    write(Geometry::new([3]).unwrap().into()).unwrap();
    let error =
        write(Shape::from(Geometry::new([3, 2]).unwrap()).with_box([0..3, 1..2])).unwrap_err();
    assert!(error.to_string().starts_with("a file needs sites"), "{error}");
    let read: Field<f64, _> = io::Reader::open(&path).unwrap().read(&cpu).unwrap();
    assert_eq!(read.to_reals().unwrap(), [1.0, 10.0, 2.0, 20.0, 3.0, 30.0]);
}
