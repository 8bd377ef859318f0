//! All that latsum asks of a GPU's driver and of its compiler. Only this folder calls a vendor's
//! libraries, so another vendor's GPUs need another [`Driver`] and nothing else.

mod cuda;
mod hip;
mod library;
mod rtc;

use std::ffi::c_void;
use std::panic::RefUnwindSafe;
use std::ptr;

use crate::error::Result;

/// The most that a kernel declares if it also asks for more at launch.
const STATIC_SHARED_BYTES: usize = 3 << 10;

/// Whose libraries drive a GPU.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Runtime {
    Cuda,
    Hip,
}

impl Runtime {
    /// At least one, or the reason why there is no GPU.
    pub(super) fn count(self) -> Result<usize> {
        match self {
            Self::Cuda => cuda::count(),
            Self::Hip => hip::count(),
        }
    }

    /// Whether that is known without opening a GPU.
    pub(super) fn has_compiler(self) -> Result<bool> {
        match self {
            Self::Cuda => cuda::has_compiler(),
            Self::Hip => Ok(false),
        }
    }

    /// The GPU must be one of those that `count` counts.
    pub(super) fn open(self, ordinal: usize) -> Result<(Box<dyn Driver>, Properties)> {
        match self {
            Self::Cuda => cuda::open(ordinal),
            Self::Hip => hip::open(ordinal),
        }
    }
}

/// An error is the driver's own message.
pub(super) type Outcome<T> = Result<T, String>;

/// The driver's name for a stream, an event or a kernel. It is valid until it is released.
#[derive(Clone, Copy)]
pub(super) struct Handle(usize);

impl Handle {
    /// # Safety
    /// It must be a stream of this driver's, which outlives every use of the handle.
    pub(super) unsafe fn of_stream(stream: *mut c_void) -> Self {
        Self::of(stream)
    }

    fn of<T>(pointer: *mut T) -> Self {
        Self(pointer.expose_provenance())
    }

    fn raw<T>(self) -> *mut T {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

pub(super) struct Properties {
    pub(super) runtime: Runtime,
    pub(super) ordinal: usize,
    pub(super) name: String,
    pub(super) total_memory: usize,
    pub(super) warp_size: usize,
    pub(super) multiprocessors: usize,
    /// The most shared memory that a launch may ask for, beside a few KiB of the kernel's own.
    pub(super) dynamic_shared_bytes: usize,
    /// Whether it has f64 tensor cores that are known to chain their products as the contract does.
    pub(super) has_tensor_chains: bool,
    /// All that a compiled kernel depends on, besides its source.
    pub(super) compiler: String,
}

/// Work for a stream. It may be done long after it was submitted, but a launch copies its `arguments`
/// at once. They are the kernel's one parameter. All launches of a kernel must ask for the same `shared_bytes`.
pub(super) enum Command<'a> {
    Clear {
        address: u64,
        bytes: usize,
    },
    Copy {
        to: u64,
        from: u64,
        bytes: usize,
    },
    Upload {
        to: u64,
        from: *const [u8],
    },
    Download {
        to: *mut [u8],
        from: u64,
    },
    Launch {
        kernel: Handle,
        blocks: usize,
        threads: usize,
        shared_bytes: usize,
        arguments: &'a [u64],
    },
    Free {
        address: u64,
    },
    Record {
        event: Handle,
    },
    Await {
        event: Handle,
    },
}

pub(super) enum Resource {
    Stream(Handle),
    Event(Handle),
    Pinned(*mut u8),
    Memory(u64),
}

/// One open GPU. All methods but the first four need it to be the current one of their thread.
pub(super) trait Driver: Send + Sync + RefUnwindSafe {
    /// Checks that no fork or reset has made its handles and its memory void.
    fn check_alive(&self) -> Result<()>;

    fn make_current(&self) -> Outcome<()>;

    /// What the thread's GPU is, for `restore` to make it that again.
    fn current(&self) -> Option<Handle>;

    fn restore(&self, current: Handle);

    fn compile(&self, source: &str) -> Outcome<Vec<u8>>;

    /// The function `kernel` of what `compile` has given. It is never unloaded.
    fn load(&self, binary: &[u8]) -> Outcome<Handle>;

    /// How many blocks of so many threads a multiprocessor holds at once.
    fn occupancy(&self, kernel: Handle, threads: usize) -> Outcome<usize>;

    fn new_stream(&self) -> Outcome<Handle>;

    fn new_event(&self) -> Outcome<Handle>;

    /// The address of memory that a stream may use from now on, or `None` if there is too little. Without a
    /// stream, it is there at once, and is a [`Resource`].
    fn allocate(&self, stream: Option<Handle>, bytes: usize) -> Outcome<Option<u64>>;

    /// Host memory that kernels can reach too: its address on the host, and on the device.
    fn allocate_pinned(&self, bytes: usize) -> Outcome<(*mut u8, u64)>;

    fn available_memory(&self) -> Outcome<usize>;

    /// The GPU that has a byte, if any has. Managed memory counts as this one's.
    fn owner(&self, address: usize) -> Outcome<Option<usize>>;

    /// # Safety
    /// The memory that the command names or reaches must be valid until the stream has done it.
    unsafe fn submit(&self, stream: Handle, command: Command<'_>) -> Outcome<()>;

    fn wait_for_stream(&self, stream: Handle) -> Outcome<()>;

    fn wait_for_event(&self, event: Handle) -> Outcome<()>;

    fn is_idle(&self, stream: Handle) -> Outcome<bool>;

    /// Whether its work would go into a graph, or wait for a stream whose work does.
    fn is_captured(&self, stream: Handle) -> Outcome<bool>;

    /// # Safety
    /// Nothing may use it afterwards, nor may work that is still queued use pinned memory.
    unsafe fn release(&self, resource: Resource) -> Outcome<()>;
}
