//! What a host program may do to the GPU behind latsum's back, on the emulator and on a real one.

use std::ffi::c_void;
use std::{ptr, thread};

use cudarc::driver::result;
use cudarc::driver::sys::{self, CUstreamCaptureMode};
use latsum::{Buffer, Cuda, Field, Geometry, Lattice, LatticeMut, Pinned, Result, deferred};

use crate::support::alone::{alone, forked};

fn ones(gpu: &Cuda) -> Result<Field<f64, Cuda>> {
    Field::from_fn(gpu, Geometry::new([100])?, |_| 1.0)
}

pub(crate) fn on_stream(stream: *mut c_void) -> Cuda {
    // SAFETY: the tests never destroy their streams.
    unsafe { Cuda::on_stream(0, stream) }.unwrap()
}

fn new_stream(_opened_by_this_thread: &Cuda) -> sys::CUstream {
    result::stream::create(result::stream::StreamKind::NonBlocking).unwrap()
}

#[track_caller]
fn assert_error<T>(outcome: Result<T>, cause: &str) {
    let message = outcome.err().expect(cause).to_string();
    assert!(message.contains(cause), "{message}");
}

pub(crate) fn a_new_back_end_works_after_a_reset(open: fn() -> Cuda) {
    alone(|| {
        let old = open();
        let x = ones(&old).unwrap();
        let norm2 = deferred::norm2(&x).unwrap();
        // SAFETY: this is what `cudaDeviceReset` does.
        unsafe { sys::cuDevicePrimaryCtxReset_v2(0) }.result().unwrap();
        assert_error(norm2.wait(), "it was reset after this back end was made");
        assert_error(ones(&old), "it was reset after this back end was made");
        assert_eq!(ones(&open()).unwrap().norm2().unwrap(), 100.0);
        assert_error(ones(&old), "it was reset after this back end was made");
        drop((old, x, norm2));
        assert_eq!(ones(&open()).unwrap().sum_d().unwrap(), 100.0);
    });
}

pub(crate) fn a_stream_that_is_being_captured_is_refused(open: fn() -> Cuda) {
    alone(|| {
        let (stream, mut graph) = (new_stream(&open()), ptr::null_mut());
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

pub(crate) fn work_keeps_its_place_in_the_stream_of_the_caller(open: fn() -> Cuda) {
    let stream = new_stream(&open());
    let mut x = ones(&on_stream(stream.cast())).unwrap();
    let (address, mut first) = (x.device_address().unwrap(), [0.0]);
    x.scale(3.0).unwrap();
    // SAFETY: the field and `first` outlive the stream's work.
    unsafe {
        result::memcpy_dtoh_async(&mut first, address, stream).unwrap();
        result::memset_d8_async(address, 0, size_of::<f64>(), stream).unwrap();
    }
    let sum = deferred::sum_d(&x).unwrap();
    x.scale(2.0).unwrap();
    let mut second = [0.0];
    // SAFETY: likewise.
    unsafe {
        result::memcpy_dtoh_async(&mut second, address + 8, stream).unwrap();
        result::stream::synchronize(stream).unwrap();
    }
    assert_eq!((first, sum.wait().unwrap(), second), ([3.0], 297.0, [6.0]));
}

pub(crate) fn pinned_memory_carries_data_between_streams(open: fn() -> Cuda) {
    let (from, to) = (open(), open());
    let source = Buffer::from_fn(&from, [999], |[i]| i as f64).unwrap();
    let mut target = Buffer::zeros(&to, [999]).unwrap();
    let mut pinned = Pinned::zeros(&from, 999).unwrap();
    source.download(&mut pinned).unwrap();
    target.upload(&pinned).unwrap();
    drop((source, pinned));
    assert_eq!(target.to_vec().unwrap(), (0..999).map(f64::from).collect::<Vec<_>>());
}

pub(crate) fn a_back_end_may_go_with_its_work_still_queued(open: fn() -> Cuda) {
    let stream = new_stream(&open());
    drop(deferred::norm2(&ones(&on_stream(stream.cast())).unwrap()).unwrap());
    // SAFETY: the stream is live.
    assert_eq!(unsafe { result::stream::synchronize(stream) }, Ok(()));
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
            work_keeps_its_place_in_the_stream_of_the_caller
            pinned_memory_carries_data_between_streams
            a_back_end_may_go_with_its_work_still_queued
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
