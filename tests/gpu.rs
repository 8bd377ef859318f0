//! The suite on a real GPU: `cargo test --release --test gpu -- --ignored`.

mod suite;
mod support;

use latsum::{
    Backend, Complex64, Cpu, Cuda, Field, Geometry, Lattice, LatticeMut, Neighbours, Parity,
    Propagator, Result, Site, Spinor, cg_update, gram_matrix, site_fn,
};

fn gpu() -> Cuda {
    Cuda::new(0).unwrap()
}

suite::instantiate!([gpu()], #[ignore = "needs a GPU"]);

#[test]
#[ignore = "needs a GPU"]
fn streams_get_their_own_sums() {
    suite::hosts::own_sums_in_threads(gpu);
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
#[ignore = "needs a GPU with 20 GiB"]
fn indices_pass_32_bits() {
    let last = (1 << 32) + 4;
    let mut field = Field::<f32, _>::zeros(&gpu(), Geometry::new([last + 1]).unwrap()).unwrap();
    field.poke([0], &1.0).unwrap();
    field.poke([last], &2.0).unwrap();
    assert_eq!((field.sum_d().unwrap(), field.norm2().unwrap()), (3.0, 5.0));
}
