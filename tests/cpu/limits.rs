//! A process that forks, or is short of stack, memory or threads, gets a result or an error.

use std::panic::AssertUnwindSafe;
use std::{fs, thread};

use latsum::{
    Complex, Cpu, Error, Field, Geometry, Lanes, Lattice, Matrix, Order, Result, Shape, Vector,
    View, site_fn,
};

use crate::support::alone::{alone, forked};

/// Large enough to be shared between threads.
const LEN: usize = 1 << 20;

fn line(len: usize) -> Geometry {
    Geometry::new([len]).unwrap()
}

fn viewed<'a>(cpu: &'a Cpu, reals: &'a [f64]) -> View<'a, f64, Cpu> {
    View::from_slice(cpu, line(reals.len()), Order::SiteMajor, reals).unwrap()
}

/// Runs `work` with about so many more bytes of address space.
fn within<R>(bytes: usize, work: impl FnOnce() -> R) -> R {
    let pages: usize =
        fs::read_to_string("/proc/self/statm").unwrap().split(' ').next().unwrap().parse().unwrap();
    let limit = |rlim_cur| {
        let limits = libc::rlimit { rlim_cur, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: the call only reads them.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limits) }, 0);
    };
    limit((pages * 4096 + bytes) as u64);
    let result = work();
    limit(libc::RLIM_INFINITY);
    result
}

#[test]
fn back_ends_work_in_a_fork() {
    alone(|| {
        let (cpus, ones) =
            (AssertUnwindSafe([Cpu::new(), Cpu::new().with_threads(3).unwrap()]), vec![1.0; LEN]);
        let check = || {
            for cpu in cpus.iter() {
                assert_eq!(viewed(cpu, &ones).to_field().unwrap().sum_d().unwrap(), LEN as f64);
            }
        };
        check();
        forked(AssertUnwindSafe(|| {
            check();
            forked(AssertUnwindSafe(check));
        }));
        forked(move || drop(cpus));
    });
}

#[test]
fn threads_that_cannot_start_now_may_start_later() {
    alone(|| {
        let (cpu, ones) = (Cpu::new(), vec![1.0; LEN]);
        within(2 << 20, || {
            assert_eq!((viewed(&cpu, &ones).sum_d().unwrap(), cpu.threads()), (LEN as f64, 1));
            assert!(matches!(Field::<f64, _>::zeros(&cpu, line(1)), Err(Error::Threads { .. })));
            assert!(matches!(Cpu::new().with_threads(2), Err(Error::Threads { .. })));
        });
        assert_eq!(cpu.threads(), rayon::current_num_threads());
        assert_eq!(viewed(&cpu, &ones).to_field().unwrap().sum_d().unwrap(), LEN as f64);
    });
}

#[test]
fn results_that_do_not_fit_are_errors() {
    alone(|| {
        let shape = Shape::from(line(200_000)).with_site_len(1);
        let x = &Field::<Vec<f64>, _>::uniform(&Cpu::new(), shape, 1).unwrap();
        let calls: [&dyn Fn() -> Result<()>; 5] = [
            &|| x.slice_sum(0).map(drop),
            &|| x.exact_slice_sum(0).map(drop),
            &|| x.slice_norm2(0).map(drop),
            &|| x.slice_momentum_sums(0, &[[]; 2]).map(drop),
            &|| x.to_sites().map(drop),
        ];
        for call in calls {
            let mut limits = (1..100).map(|step| (step * step) << 18);
            let fits = limits.position(|bytes| match within(bytes, call) {
                Err(Error::HostMemory { bytes, available, .. }) if available < bytes => false,
                outcome => outcome.map(|()| true).unwrap(),
            });
            assert!(fits > Some(0));
        }
    });
}

#[test]
fn large_site_objects_need_no_large_stack() {
    type Large = Matrix<Complex<f64>, 256>;
    let work = |cpu: &Cpu| {
        let shape = Shape::from(line(3)).with_lanes(Lanes::Count(4));
        let mut y = Field::<Large, _>::from_fn(cpu, shape, |_| Large::identity())?;
        let norm2 = site_fn!([y = &mut y, a = 2.0], {
            y.set(a * y.get());
            y.get().norm2()
        });
        Result::<_>::Ok((norm2.run()?, y.to_sites()?[2][255][255].re))
    };
    for cpu in crate::backends() {
        let small = thread::Builder::new().stack_size(256 << 10);
        let found = thread::scope(|scope| small.spawn_scoped(scope, || work(&cpu)).unwrap().join());
        assert_eq!(found.unwrap().unwrap(), (3.0 * 256.0 * 4.0, 2.0));
    }

    let huge = Field::<Vector<[f32; 1024], 1025>, _>::zeros(&Cpu::new(), line(1)).unwrap();
    let error = site_fn!([_huge = latsum::Neighbours(&huge)], ()).run().unwrap_err();
    assert!(error.to_string().ends_with("1049600 reals, and the limit is 1048576"), "{error}");
}
