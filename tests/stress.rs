//! A real GPU under load. These tests watch the memory of the process and of the whole device, so
//! they have a program of their own, and take turns.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use cudarc::driver::CudaContext;
use latsum::{
    Backend, Buffer, Complex, Cpu, Cuda, Error, Field, Geometry, Lanes, Lattice, LatticeMut,
    Result, Shape, Site, Spinor, range_fn,
};
use sysinfo::{ProcessesToUpdate, System};

const THREADS: usize = 8;
const ROUNDS: usize = 10;
const REDUCTIONS: usize = 1_000_000;

/// The smallest allocation, lost at each reduction, would be many times this.
const HOST_NOISE_BYTES: u64 = 2 << 20;

fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn free_device_bytes() -> usize {
    let context = CudaContext::new(0).unwrap();
    context.synchronize().unwrap();
    context.mem_get_info().unwrap().0
}

fn resident_host_bytes() -> u64 {
    let (mut system, own) = (System::new().unwrap(), sysinfo::get_current_pid().unwrap());
    system.refresh_processes(ProcessesToUpdate::Some(&[own]), false);
    system.process(own).unwrap().memory()
}

type Reduction = Box<dyn Fn() -> Result<Vec<f64>> + Sync>;

/// Six kinds, on lattices from one site to some that fill the device with blocks.
fn reductions<B: Backend>(backend: &B, seed: u64) -> Result<Vec<Reduction>> {
    let mut all = Vec::<Reduction>::new();
    for extents in [[1; 4], [3, 5, 1, 7], [4; 4], [8; 4], [7, 9, 11, 13], [16; 4], [24, 24, 24, 8]]
    {
        let geometry = Geometry::new(extents)?;
        let spinors = |seed| Field::<Spinor<f32>, _>::gaussian(backend, &geometry, seed);
        let reals = || Field::<f64, _>::gaussian(backend, &geometry, seed);
        let x = spinors(seed)?;
        all.push(Box::new(move || Ok(x.sum_d()?.to_reals())));
        let x = spinors(seed)?;
        all.push(Box::new(move || Ok(vec![x.norm2()?])));
        let (x, y) = (spinors(seed)?, spinors(!seed)?);
        all.push(Box::new(move || Ok(x.inner_product(&y)?.to_reals())));
        let x = reals()?;
        all.push(Box::new(move || x.slice_sum(3)));
        let x = reals()?;
        all.push(Box::new(move || Ok(vec![x.max_site_norm2()?.unwrap().value])));
        let (backend, values) = (backend.clone(), reals()?.to_reals()?);
        let x = Buffer::from_fn(&backend, [values.len()], |[i]| values[i])?;
        all.push(Box::new(move || {
            Ok(vec![range_fn!(&backend, [i in 0..x.len()], [x = &x], x.at([i])).run()?])
        }));
    }
    Ok(all)
}

fn bits(reduction: &Reduction) -> Vec<u64> {
    reduction().unwrap().into_iter().map(f64::to_bits).collect()
}

#[test]
#[ignore = "needs a GPU"]
fn a_million_reductions_from_eight_threads_keep_their_bits_and_their_memory() {
    let (_turn, shared) = (turn(), Cuda::new(0).unwrap());
    let work = |thread: usize| {
        let gpu = if thread.is_multiple_of(2) { shared.clone() } else { Cuda::new(0).unwrap() };
        let expected = reductions(&Cpu::new(), thread as u64).unwrap();
        let found = reductions(&gpu, thread as u64).unwrap();
        found.into_iter().zip(expected.iter().map(bits)).collect::<Vec<_>>()
    };
    let works: Vec<_> = (0..THREADS).map(work).collect();
    let round = |count: usize| {
        thread::scope(|scope| {
            for (thread, work) in works.iter().enumerate() {
                let calls = work.iter().enumerate().cycle().skip(5 * thread).take(count / THREADS);
                scope.spawn(move || {
                    for (k, (reduction, expected)) in calls {
                        assert_eq!(&bits(reduction), expected, "reduction {k} of thread {thread}");
                    }
                });
            }
        });
        (free_device_bytes(), resident_host_bytes())
    };

    let (free_when_warm, resident_when_warm) = round(REDUCTIONS / ROUNDS);
    for _ in 0..ROUNDS {
        let (free, resident) = round(REDUCTIONS / ROUNDS);
        println!("{free} bytes are free on the device, and {resident} resident on the host");
        assert!(free >= free_when_warm, "{free_when_warm} were free");
        assert!(resident <= resident_when_warm + HOST_NOISE_BYTES, "{resident_when_warm} were");
    }
}

#[test]
#[ignore = "needs 20 GiB on a GPU and on the host"]
fn fields_of_more_than_2_to_the_32_reals_have_the_bits_of_the_cpu() {
    fn results<S: Site>(backend: &impl Backend, extents: [usize; 4]) -> Result<String> {
        let mut x = Field::<S, _>::uniform(backend, Geometry::new(extents)?, 7)?;
        assert!(x.geometry().volume() * x.reals_per_site() > 1 << 32);
        x.scale(3.0)?;
        let last = x.peek(extents.map(|extent| extent - 1))?.to_reals();
        let sums = (x.exact_sum()?, x.exact_norm2()?, x.slice_norm2(3)?, x.max_site_norm2()?);
        Ok(format!("{last:?} {sums:?}"))
    }
    fn compare<S: Site>(extents: [usize; 4]) {
        let on_gpu = results::<S>(&Cuda::new(0).unwrap(), extents).unwrap();
        assert_eq!(on_gpu, results::<S>(&Cpu::new(), extents).unwrap());
    }

    let _turn = turn();
    compare::<f32>([256, 256, 256, 258]);
    compare::<Spinor<f32>>([128, 128, 128, 88]);
}

#[test]
#[ignore = "fills a GPU's memory"]
fn a_full_device_is_an_error_and_the_next_call_works() {
    let (_turn, gpu) = (turn(), Cuda::new(0).unwrap());
    let field = |sites| Field::<f64, _>::zeros(&gpu, Geometry::new([sites]).unwrap());
    let x = Field::<f64, _>::gaussian(&gpu, Geometry::new([1 << 24]).unwrap(), 1).unwrap();
    let norm2 = x.norm2().unwrap();

    let mut ballast = Vec::new();
    for sites in [1 << 29, 1 << 23, 1 << 17] {
        let error = loop {
            match field(sites) {
                Ok(field) => ballast.push(field),
                Err(error) => break error,
            }
        };
        assert!(
            matches!(error, Error::DeviceMemory { bytes, .. } if bytes == 8 * sites),
            "{error}"
        );
        assert_eq!(x.norm2().unwrap(), norm2);
    }
    assert!(matches!(x.to_field(), Err(Error::DeviceMemory { .. })));

    drop(ballast);
    assert_eq!(x.to_field().unwrap().norm2().unwrap(), norm2);
    assert_eq!(field(1 << 29).unwrap().sum_d().unwrap(), 0.0);
}

#[test]
#[ignore = "needs 9 GiB on a GPU"]
fn a_dot_passes_2_to_the_30_entries() -> Result<()> {
    let (_turn, len) = (turn(), (1 << 30) + 1);
    let line = Shape::from(Geometry::new([len])?).with_lanes(Lanes::Count(1));
    let mut x = Field::<Complex<f32>, _>::zeros(&Cuda::new(0)?, line)?;
    for (site, re, im) in [(0, 0.0, 1.0), (len / 2, 2.0, 0.0), (len - 1, 3.0, 4.0)] {
        x.poke([site], &Complex::new(re, im))?;
    }
    assert_eq!(x.vdot(&x)?, 30.0.into());
    Ok(())
}
