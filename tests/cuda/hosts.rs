//! What a host program may do to the GPU behind latsum's back, on the emulator and on a real one.

use std::ffi::c_void;
use std::{ptr, thread};

use cudarc::driver::sys::{self, CUstreamCaptureMode};
use latsum::{Cuda, Field, Geometry, Lattice, LatticeMut, Result, deferred};

use crate::support::alone::{alone, forked};

fn ones(gpu: &Cuda) -> Result<Field<f64, Cuda>> {
    Field::from_fn(gpu, Geometry::new([100])?, |_| 1.0)
}

pub(crate) fn on_stream(stream: *mut c_void) -> Cuda {
    // SAFETY: the tests never destroy their streams.
    unsafe { Cuda::on_stream(0, stream) }.unwrap()
}

#[track_caller]
fn assert_error<T>(outcome: Result<T>, cause: &str) {
    let message = outcome.err().expect(cause).to_string();
    assert!(message.contains(cause), "{message}");
}

pub(crate) fn a_new_back_end_works_after_a_reset(open: fn() -> Cuda) {
    alone(|| {
        let old = open();
        assert_eq!(ones(&old).unwrap().norm2().unwrap(), 100.0);
        // SAFETY: no field is left, and this is what `cudaDeviceReset` does.
        unsafe { sys::cuDevicePrimaryCtxReset_v2(0) }.result().unwrap();
        assert_error(ones(&old), "it was reset after this back end was made");
        assert_eq!(ones(&open()).unwrap().norm2().unwrap(), 100.0);
        assert_error(ones(&old), "it was reset after this back end was made");
        drop(old);
        assert_eq!(ones(&open()).unwrap().sum_d().unwrap(), 100.0);
    });
}

pub(crate) fn a_stream_that_is_being_captured_is_refused(open: fn() -> Cuda) {
    alone(|| {
        let (_context, mut stream, mut graph) = (open(), ptr::null_mut(), ptr::null_mut());
        // SAFETY: this thread has a context, and the call writes one handle.
        unsafe { sys::cuStreamCreate(&raw mut stream, 0) }.result().unwrap();
        let mut x = ones(&on_stream(stream.cast())).unwrap();
        let mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL;
        // SAFETY: the stream is live.
        unsafe { sys::cuStreamBeginCapture_v2(stream, mode) }.result().unwrap();
        assert_error(x.norm2(), "its stream is being captured");
        assert_error(x.scale(2.0), "its stream is being captured");
        // SAFETY: likewise. It succeeds only if latsum has left the capture alone.
        unsafe { sys::cuStreamEndCapture(stream, &raw mut graph) }.result().unwrap();
        assert_eq!(x.norm2().unwrap(), 100.0);
    });
}

pub(crate) fn a_fork_gets_an_error(open: fn() -> Cuda) {
    alone(|| {
        let x = std::panic::AssertUnwindSafe(ones(&open()).unwrap());
        forked(|| {
            assert_error(x.norm2(), "a fork of one that has used CUDA");
            assert_error(Cuda::new(0), "a fork of one that has used CUDA");
        });
        assert_eq!(x.norm2().unwrap(), 100.0);
    });
}

/// Waits on a thread that has never had a context, for work on the default stream.
pub(crate) fn norm_awaited_elsewhere(x: &impl Lattice<Backend = Cuda>) -> Result<f64> {
    let norm2 = deferred::norm2(x)?;
    thread::scope(|scope| scope.spawn(|| norm2.wait()).join().unwrap())
}

/// Makes a `#[test]` of each of those above that opens a back end.
macro_rules! instantiate {
    ($open:expr $(, #[$attribute:meta])?) => {
        $crate::hosts::instantiate!(@each $open; [$(#[$attribute])?]
            a_new_back_end_works_after_a_reset
            a_stream_that_is_being_captured_is_refused
            a_fork_gets_an_error
        );
    };
    (@each $open:expr; $attributes:tt $($test:ident)*) => {
        $($crate::hosts::instantiate!(@test $open; $attributes $test);)*
    };
    (@test $open:expr; [$($attribute:tt)*] $test:ident) => {
        #[test]
        $($attribute)*
        fn $test() {
            $crate::hosts::$test($open);
        }
    };
}
pub(crate) use instantiate;
