//! Whose threads do the work, and that it never changes a result.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, ThreadId};
use std::time::Duration;

use latsum::{
    Buffer, Cpu, Field, Geometry, Lattice, LatticeMut, Spinor, Threads, range_fn, site_fn,
};

/// Says that it has `count` threads, and does the shares that `chosen` picks, each on a new thread.
pub(crate) struct Host {
    pub(crate) count: usize,
    pub(crate) chosen: fn(usize) -> Vec<usize>,
}

impl Threads for Host {
    fn count(&self) -> usize {
        self.count
    }

    fn broadcast(&self, shares: usize, work: &(dyn Fn(usize) + Sync)) {
        assert!((2..=self.count).contains(&shares));
        thread::scope(|scope| {
            for share in (self.chosen)(shares) {
                scope.spawn(move || {
                    catch_unwind(AssertUnwindSafe(|| work(share))).expect("no panic")
                });
            }
        });
    }
}

pub(crate) fn all(shares: usize) -> Vec<usize> {
    (0..shares).collect()
}

/// Results of each skeleton. The larger field is worth stealing from.
fn results(cpu: &Cpu, side: usize) -> Vec<f64> {
    let geometry = Geometry::new([side; 4]).unwrap();
    let [x, mut y] =
        [1, 2].map(|seed| Field::<Spinor<f64>, _>::gaussian(cpu, &geometry, seed).unwrap());
    let mut results = vec![y.axpy_norm2(0.5, &x).unwrap(), y.sum_d().unwrap()[3][2].im];
    results.extend(y.slice_sum(2).unwrap().iter().map(|sum| sum[0][1].re));
    results.extend(y.slice_norm2(3).unwrap());
    results.push(y.max_site_norm2().unwrap().unwrap().value);
    let mut prefixes = Buffer::<i64, 1, _>::zeros(cpu, [1 << 17]).unwrap();
    let total = range_fn!(cpu, [i in 0..1 << 17], [], i).inclusive_scan(&mut prefixes).unwrap();
    results.extend([total, prefixes.as_slice()[99_999]].map(|sum| sum as f64));
    results
}

#[test]
fn a_host_may_leave_shares_out_or_give_them_twice() {
    let choices: [fn(usize) -> Vec<usize>; 4] =
        [all, |_| Vec::new(), |shares| vec![shares - 1, shares, usize::MAX], |n| all(n).repeat(2)];
    for side in [6, 18] {
        let expected = results(&Cpu::new().with_threads(1).unwrap(), side);
        for (count, chosen) in
            [0, 3].into_iter().flat_map(|count| choices.map(|each| (count, each)))
        {
            assert_eq!(results(&Cpu::new().on_threads(Host { count, chosen }), side), expected);
        }
    }
}

#[test]
fn a_small_field_is_shared_among_the_threads_of_the_host() {
    static SEEN: Mutex<Vec<ThreadId>> = Mutex::new(Vec::new());
    let cpu = Cpu::new().on_threads(Host { count: 4, chosen: all });
    let x = Field::<Spinor<f32>, _>::zeros(&cpu, Geometry::new([8; 4]).unwrap()).unwrap();
    site_fn!([_x = &x], SEEN.lock().unwrap().push(thread::current().id())).run().unwrap();
    let mut seen: HashSet<_> = SEEN.lock().unwrap().drain(..).collect();
    seen.remove(&thread::current().id());
    assert_eq!(seen.len(), 4);
}

#[test]
fn a_panic_reaches_the_caller_and_the_next_call_works() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let host = Cpu::new().on_threads(Host { count: 3, chosen: all });
    for cpu in [host, Cpu::new().with_threads(3).unwrap()] {
        let x = Field::from_fn(&cpu, Geometry::new([1 << 20]).unwrap(), |_| 1.0).unwrap();
        CALLS.store(0, Ordering::Relaxed);
        let sum = site_fn!([x = &x], {
            assert!(CALLS.fetch_add(1, Ordering::Relaxed) < 5000, "on purpose");
            x
        });
        let panic = catch_unwind(AssertUnwindSafe(|| sum.run())).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"on purpose"));
        assert_eq!(x.norm2().unwrap(), f64::from(1 << 20));
    }
}

#[test]
fn calls_that_come_as_the_threads_fall_asleep_are_right() {
    let cpu = Cpu::new().with_threads(3).unwrap();
    let ones = || Field::from_fn(&cpu, Geometry::new([1 << 14]).unwrap(), |_| 1.0).unwrap();
    thread::scope(|scope| {
        for pause in [0, 1] {
            scope.spawn(move || {
                let (x, mut y) = (ones(), ones());
                for call in 2..2000 {
                    assert_eq!(y.axpy_norm2(1.0, &x).unwrap(), ((call * call) << 14) as f64);
                    thread::sleep(Duration::from_micros(pause * (call % 3 / 2) * (call % 700)));
                }
            });
        }
    });
}

#[test]
fn a_call_from_a_rayon_pool_stays_in_it() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let sum = pool.install(|| {
        let x = Field::from_fn(&Cpu::new(), Geometry::new([1 << 20]).unwrap(), |_| 1.0)?;
        site_fn!([x = &x], {
            assert_eq!(rayon::current_num_threads(), 3);
            x
        })
        .run()
    });
    assert_eq!(sum.unwrap(), f64::from(1 << 20));
}
