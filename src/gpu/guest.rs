//! Manners for a library in a program that has streams and a current GPU of its own.

use std::ffi::c_void;

use super::Cuda;
use super::driver::{Command, Handle};
use super::stream::{Event, Stream};
use crate::error::Result;

/// When it is dropped, the thread's current GPU becomes the one that it was when this was made.
pub struct Visit(Cuda, Option<Handle>);

impl Visit {
    /// It is an error in a fork, or after a reset.
    pub fn new(gpu: &Cuda) -> Result<Self> {
        let device = &gpu.queue.stream.device;
        device.check_alive().map(|()| Self(gpu.clone(), device.current()))
    }

    /// Makes the back end's later work wait for that which a stream of the program's has now.
    ///
    /// # Safety
    /// The stream must be alive, and of the GPU's primary context.
    pub unsafe fn follow(&self, stream: *mut c_void) -> Result<()> {
        // SAFETY: the caller's promise.
        order(&unsafe { self.borrow(stream) }?, self.0.stream()?)
    }

    /// The other way round.
    ///
    /// # Safety
    /// As for [`follow`](Self::follow).
    pub unsafe fn lead(&self, stream: *mut c_void) -> Result<()> {
        // SAFETY: the caller's promise.
        order(self.0.stream()?, &unsafe { self.borrow(stream) }?)
    }

    unsafe fn borrow(&self, stream: *mut c_void) -> Result<Stream> {
        // SAFETY: the callers' promise.
        Stream::new(self.0.queue.stream.device.clone(), Some(unsafe { Handle::of_stream(stream) }))
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.1.into_iter().for_each(|current| self.0.queue.stream.device.restore(current));
    }
}

fn order(earlier: &Stream, later: &Stream) -> Result<()> {
    let (action, event) = ("order two streams", Event::new(&earlier.device)?);
    // SAFETY: neither command reaches memory.
    unsafe {
        earlier.submit(action, Command::Record { event: event.1 })?;
        later.submit(action, Command::Await { event: event.1 })
    }
}
