//! The suite on a real GPU: `cargo test --release --test gpu -- --ignored`.

mod suite;
mod support;

use latsum::{Cpu, Cuda, Field, Geometry, Lattice, Propagator, Site, Spinor};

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
#[ignore = "needs a GPU with 20 GiB"]
fn indices_pass_32_bits() {
    let last = (1 << 32) + 4;
    let mut field = Field::<f32, _>::zeros(&gpu(), Geometry::new([last + 1]).unwrap()).unwrap();
    field.poke([0], &1.0).unwrap();
    field.poke([last], &2.0).unwrap();
    assert_eq!((field.sum_d().unwrap(), field.norm2().unwrap()), (3.0, 5.0));
}
