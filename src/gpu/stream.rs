//! A stream: work that a GPU does in order, while the host goes on.

use std::sync::Arc;

use super::device::Device;
use super::driver::{Command, Handle, Resource};
use crate::error::Result;

pub(super) struct Stream {
    pub(super) device: Arc<Device>,
    pub(super) handle: Handle,
    /// Whether it is the caller's, who may be capturing it.
    is_borrowed: bool,
}

impl Stream {
    pub(super) fn new(device: Arc<Device>, borrowed: Option<Handle>) -> Result<Self> {
        let own = || device.call("create a stream", |driver| driver.new_stream());
        let handle = borrowed.map_or_else(own, Ok)?;
        let stream = Self { device, handle, is_borrowed: borrowed.is_some() };
        stream.check_usable().map(|()| stream)
    }

    /// Each call to the back end starts here.
    pub(super) fn check_usable(&self) -> Result<()> {
        self.device.check_alive()?;
        if !self.is_borrowed {
            return Ok(());
        }
        self.device.call("queue work", |driver| match driver.is_captured(self.handle)? {
            // A graph would run later, with no mailbox waiting and its buffers freed.
            true => {
                Err("its stream is being captured, and latsum cannot be part of a graph".into())
            }
            false => Ok(()),
        })
    }

    /// # Safety
    /// The memory that the command names or reaches must be valid until the stream has done it.
    pub(super) unsafe fn submit(&self, action: &'static str, command: Command<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        self.device.call(action, |driver| unsafe { driver.submit(self.handle, command) })
    }

    pub(super) fn wait(&self, action: &'static str) -> Result<()> {
        self.device.call(action, |driver| driver.wait_for_stream(self.handle))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if !self.is_borrowed {
            // SAFETY: all that uses the stream holds on to it. Queued work is still done.
            self.device.clean_up(|driver| unsafe { driver.release(Resource::Stream(self.handle)) });
        }
    }
}

/// A point in the work of a stream.
pub(super) struct Event(pub(super) Arc<Device>, pub(super) Handle);

impl Event {
    pub(super) fn new(device: &Arc<Device>) -> Result<Self> {
        Ok(Self(device.clone(), device.call("create an event", |driver| driver.new_event())?))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is its one handle, and a stream that awaits it needs none.
        self.0.clean_up(|driver| unsafe { driver.release(Resource::Event(self.1)) });
    }
}
