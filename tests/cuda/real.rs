//! The suite on a real GPU: NVIDIA's, or else AMD's. With `LATSUM_TEST_HIP`, it is always opened through HIP.

use latsum::range::Inner;
use latsum::{
    Backend, Buffer, Complex64, Cpu, Cuda, Field, Geometry, Hip, Lanes, Lattice, LatticeMut,
    Neighbours, Parity, Propagator, Ranks, Result, Site, Spinor, cg_update, gram_matrix,
    inner_reduce, range_fn, reduce, site_fn,
};

use crate::support::alone::alone;
use crate::{hosts, suite};

fn gpu() -> Cuda {
    let is_hip = std::env::var_os("LATSUM_TEST_HIP").is_some();
    let gpu = if is_hip { Hip::new(0) } else { Ranks::single().gpu() }.unwrap();
    assert!(!gpu.device_name().to_lowercase().contains("emulat"), "run only the ignored tests");
    gpu
}

suite::instantiate!([gpu()], #[ignore = "needs a GPU"]);

/// These call CUDA themselves.
mod in_cuda {
    crate::hosts::instantiate!(|| latsum::Cuda::new(0).unwrap(), #[ignore = "needs a GPU"]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_thread_without_a_context_waits_for_a_busy_default_stream() {
    let (gpu, geometry) =
        (hosts::on_stream(std::ptr::null_mut()), Geometry::new([1 << 24]).unwrap());
    let mut x = Field::<f32, _>::uniform(&gpu, geometry, 1).unwrap();
    let expected = x.norm2().unwrap();
    (0..100).for_each(|_| x.scale(-1.0).unwrap());
    assert_eq!(hosts::norm_awaited_elsewhere(&x).unwrap(), expected);
}

#[test]
#[ignore = "needs a GPU"]
fn streams_get_their_own_sums() {
    suite::hosts::own_sums_in_threads(gpu);
}

/// racecheck cannot follow several host threads, but can follow this.
#[test]
#[ignore = "needs a GPU"]
fn the_work_of_those_threads_is_right_on_one() {
    let gpu = gpu();
    (0..suite::hosts::THREADS).for_each(|thread| drop(suite::hosts::own_sums(&gpu, thread)));
}

/// These fill the device with blocks, which the suite's small fields do not.
#[test]
#[ignore = "needs a GPU"]
fn large_fields_have_the_bits_of_the_cpu() {
    fn compare<S: Site>(extents: [usize; 4]) {
        let geometry = Geometry::new(extents).unwrap();
        let on_cpu = Field::<S, _>::gaussian(&Cpu::new(), &geometry, 5).unwrap();
        let on_gpu = Field::<S, _>::gaussian(&gpu(), &geometry, 5).unwrap();
        let expected = (on_cpu.exact_sum().unwrap(), on_cpu.exact_norm2().unwrap());
        for _ in 0..20 {
            assert_eq!((on_gpu.exact_sum().unwrap(), on_gpu.exact_norm2().unwrap()), expected);
        }
    }

    compare::<f32>([64, 64, 64, 61]);
    compare::<Spinor<f64>>([32, 32, 32, 16]);
    compare::<Propagator<f32>>([17, 15, 13, 11]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_large_solver_step_has_the_bits_of_the_cpu() {
    fn results<B: Backend>(backend: &B) -> Result<Vec<String>> {
        let geometry = Geometry::new([24, 16, 12, 20])?;
        let field = |seed| Field::<Spinor<f32>, _>::gaussian(backend, &geometry, seed);
        let (mut x, p, mut r, q) = (field(1)?, field(2)?, field(3)?, field(4)?);
        let odd = p.pick_checkerboard(Parity::Odd)?;
        x.set_checkerboard(&odd)?;
        let hop = site_fn!([p = &p, q = Neighbours(&q)], p.inner_product(q.shift(2, -1).get()));
        let mut results = vec![
            format!("{:?}", hop.run_by_slice(1)?),
            format!("{:?}", cg_update(Complex64::new(0.3, -2.0), &mut x, &p, &mut r, &q)?),
            format!("{:?}", (x.inner_product_norm2(&r)?, x.max_site_norm2()?)),
            format!("{:?}", gram_matrix(&[&x, &p, &r, &q, &x])?),
            format!("{:?}", r.slice_momentum_sums(3, &[[0, 0, 1], [2, -1, 5]])?),
        ];
        for axis in 0..4 {
            results.push(format!("{:?}", (x.slice_sum(axis)?, odd.slice_norm2(axis)?)));
        }
        Ok(results)
    }

    let expected = results(&Cpu::new()).unwrap();
    for _ in 0..5 {
        assert_eq!(results(&gpu()).unwrap(), expected);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn ranges_pass_32_bits() {
    for len in [(1 << 31) - 1, (1 << 32) + 5, (1 << 39) - 255] {
        suite::loops::reducers::count(&gpu(), len);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_thousand_scans_leave_nothing_behind() {
    suite::loops::scans::repeat_scans(&gpu(), 1 << 22, 1000);
}

#[test]
#[ignore = "needs a GPU"]
fn large_loops_have_the_bits_of_the_cpu() {
    fn results<B: Backend>(backend: &B) -> Result<(String, Vec<f64>)> {
        let len = 30_000_001;
        let x = Buffer::from_fn(backend, [len], |[i]| (i as f64).sin() / 1024.0)?;
        let mut out = Buffer::zeros(backend, [len])?;
        let reduced = range_fn!(backend, [i in 0..len], [x = &x], {
            (x.at([i]), reduce::product(x.at([i]) + 1.0), reduce::min_at(x.at([i]), [i]))
        });
        let nested = range_fn!(backend, [m in 0..7000], [x = &x, inner = Inner], {
            let (sum, product) =
                inner_reduce!(inner, k in m..m * 3, (x.at([k]), reduce::product(x.at([k]) + 1.0)));
            reduce::product(sum + product)
        });
        let total = range_fn!(backend, [i in 0..len], [x = &x], x.at([i])).inclusive_scan(&mut out);
        Ok((format!("{:?}", (reduced.run()?, nested.run()?, total?)), out.to_vec()?))
    }

    let expected = results(&Cpu::new()).unwrap();
    for _ in 0..3 {
        let found = results(&gpu()).unwrap();
        assert_eq!(found.0, expected.0);
        assert!(found.1 == expected.1);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_log_is_that_of_the_cpu() {
    alone(|| {
        let folder = tempfile::tempdir().unwrap();
        suite::logged::record_and_replay(&gpu(), Lanes::Auto, &folder.path().join("log")).unwrap();
    });
}
