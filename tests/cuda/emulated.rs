//! The suite on the GPU back end, with its kernels run on the host at warp sizes 32 and 64, through
//! both drivers.

use latsum::{
    Backend, Buffer, Complex, Cuda, Error, Field, Geometry, Hip, Lanes, Lattice, LatticeMut,
    Matrix, Order, View, deferred, range_fn, site_fn,
};

use crate::support::alone::{alone, forked};
use crate::{emulator, hosts, in_process, suite};

fn open(ordinal: usize) -> latsum::Result<Cuda> {
    in_process::load(&emulator::FOLDER);
    Cuda::new(ordinal)
}

fn open_hip(ordinal: usize) -> latsum::Result<Cuda> {
    in_process::load(&emulator::FOLDER);
    Hip::new(ordinal)
}

suite::instantiate!([open(0), open_hip(0), open_hip(1)].map(Result::unwrap));
hosts::instantiate!(|| open(0).unwrap());

#[test]
fn a_thread_without_a_context_asks_the_right_stream() {
    alone(|| {
        open(0).unwrap();
        let x = Field::<f64, _>::zeros(
            &hosts::on_stream(std::ptr::null_mut()),
            Geometry::new([9]).unwrap(),
        );
        // SAFETY: no other thread is running. With no result to find, the wait asks the stream.
        unsafe { std::env::set_var("EMULATOR_FAULT", "1") };
        let error = hosts::norm_awaited_elsewhere(&x.unwrap()).unwrap_err();
        assert!(error.to_string().contains("CUDA_ERROR_ILLEGAL_ADDRESS"), "{error}");
    });
}

#[test]
fn a_kernel_that_would_never_finish_compiling_is_refused() {
    let mut y = Field::<Matrix<Complex<f64>, 256>, _>::zeros(
        &open(0).unwrap(),
        Geometry::new([1]).unwrap(),
    )
    .unwrap();
    let error = site_fn!([y = &mut y, a = 2.0], y.set(a * y.get())).run().unwrap_err();
    assert!(error.to_string().contains("lines, and the limit is"), "{error}");
}

#[test]
fn the_lanes_are_the_warp_of_the_device() {
    for (gpu, name, warp) in [
        (open(0), "cuda", 32),
        (open(1), "cuda", 64),
        (open_hip(0), "hip", 32),
        (open_hip(1), "hip", 64),
    ] {
        let field = Field::<f32, _>::zeros(&gpu.unwrap(), Geometry::new([8; 4]).unwrap()).unwrap();
        assert_eq!((field.backend().name(), field.layout().lanes()), (name, warp));
    }
}

#[test]
fn a_fork_cannot_use_hip() {
    alone(|| {
        open_hip(0).unwrap();
        forked(|| {
            assert!(
                Hip::new(0).unwrap_err().to_string().contains("a fork of one that has used HIP")
            )
        });
    });
}

#[test]
fn pinned_memory_carries_data_between_streams_of_hip() {
    hosts::pinned_memory_carries_data_between_streams(|| open_hip(1).unwrap());
}

#[test]
fn streams_get_their_own_sums() {
    suite::hosts::own_sums_in_threads(|| open(0).unwrap());
}

#[test]
fn fields_move_between_devices() {
    let field =
        Field::<f64, _>::uniform(&open(0).unwrap(), Geometry::new([999]).unwrap(), 1).unwrap();
    let moved = field.to(&open(1).unwrap()).unwrap();
    assert_eq!((moved.backend().ordinal(), moved.sum_d().unwrap()), (1, field.sum_d().unwrap()));
}

#[test]
fn one_call_cannot_mix_streams_or_devices() {
    let ones = |gpu| Field::from_fn(&gpu, Geometry::new([9]).unwrap(), |_| 1.0).unwrap();
    let mut x = ones(open(0).unwrap());
    assert_eq!(x.inner_product_re(&ones(x.backend().clone())).unwrap(), 9.0);
    for ordinal in [0, 1] {
        let y = ones(open(ordinal).unwrap());
        let buffer = Buffer::<f64, 1, _>::zeros(y.backend(), [9]).unwrap();
        let in_loop = range_fn!(x.backend(), [_ in 0..9], [_buffer = &buffer], ()).run();
        for outcome in [x.axpy(1.0, &y), x.scale(&deferred::norm2(&y).unwrap()), in_loop] {
            assert!(
                matches!(outcome, Err(Error::MixedBackends { second, .. }) if second == ordinal)
            );
        }
    }
}

#[test]
fn a_view_takes_only_memory_of_its_own_gpu() {
    [open, open_hip].into_iter().for_each(check_pointers);
}

fn check_pointers(open: fn(usize) -> latsum::Result<Cuda>) {
    let (gpu, host) = (open(0).unwrap(), [1.0; 32]);
    let line = Geometry::new([32]).unwrap();
    let [own, other] = [0, 1].map(|k| Field::from_sites(&open(k).unwrap(), &line, &host).unwrap());
    let [own_address, other_address] = [&own, &other].map(|field| field.device_address().unwrap());
    let view = |address: u64| {
        // SAFETY: the fields outlive the view, and nothing else works on them.
        unsafe {
            View::<f64, _>::from_device_pointer(&gpu, &line, Order::SiteMajor, address as _, 32)
        }
    };
    assert_eq!(view(own_address).unwrap().sum_d().unwrap(), 32.0);
    for (address, cause) in [
        (0, "the first is not device or managed memory"),
        (host.as_ptr() as u64, "the first is not device or managed memory"),
        (own_address + 8, "the last is not device or managed memory"),
        (own_address + 4, "not aligned to 8 bytes"),
        (other_address, "the first is on GPU 1"),
    ] {
        let message = view(address).unwrap_err().to_string();
        assert!(message.ends_with(cause), "{message}");
    }
}

#[test]
fn a_device_that_is_not_there_is_an_error() {
    let error = open(1 << 32).unwrap_err();
    assert!(matches!(&error, Error::NoGpu { reason, .. } if reason.contains("no GPU 4294967296")));
}

#[test]
fn a_log_is_that_of_the_cpu() {
    alone(|| {
        let folder = tempfile::tempdir().unwrap();
        suite::logged::record_and_replay(
            &open(0).unwrap(),
            Lanes::Auto,
            &folder.path().join("log"),
        )
        .unwrap();
    });
}
