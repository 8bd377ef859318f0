//! NVRTC's libraries. cudarc takes the first that it finds, which may not suit the driver or the
//! GPU, so latsum opens them itself.

use std::env;
use std::ffi::c_int;
use std::path::{Path, PathBuf};

use derive_more::Display;
use libloading::Library;

use crate::error::{Error, Result};
use crate::gpu::driver::library;
use crate::gpu::driver::rtc::{Rtc, check};

/// A toolkit's link comes first, and then the names that the wheels have too.
const NAMES: [&str; 4] = ["libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"];

/// Older ones lack functions that are called here.
pub(super) const OLDEST: Version = Version(11, 2);

/// Major and minor, of NVRTC or of the CUDA that a driver supports.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display)]
#[display("{_0}.{_1}")]
pub(super) struct Version(pub(super) c_int, pub(super) c_int);

pub(super) struct Nvrtc {
    pub(super) rtc: Rtc,
    /// NVRTC opens this by its name alone, which finds it elsewhere only if it is loaded already.
    _builtins: Option<Library>,
    pub(super) version: Version,
}

impl Nvrtc {
    /// The one that `LATSUM_NVRTC` names, or else each that the loader finds, as it is needed.
    pub(super) fn installed() -> Result<impl Iterator<Item = Self>> {
        let named = env::var_os("LATSUM_NVRTC").filter(|path| !path.is_empty()).map(|path| {
            Self::open(&PathBuf::from(&path)).map_err(|reason| Error::NoGpu {
                reason: format!("LATSUM_NVRTC is {path:?}, which does not open as NVRTC: {reason}"),
            })
        });
        let searched = if named.is_some() { &[][..] } else { &NAMES };
        let found = searched.iter().filter_map(|name| Self::open(Path::new(name)).ok());
        Ok(named.transpose()?.into_iter().chain(found))
    }

    fn open(path: &Path) -> Result<Self, String> {
        type Get = unsafe extern "C" fn(&mut c_int, &mut c_int) -> c_int;
        let (rtc, mut version) = (Rtc::open(path, "nvrtc")?, Version(0, 0));
        // SAFETY: this is the type in nvrtc.h, as is each one below.
        unsafe { rtc.function::<Get>("Version")?(&mut version.0, &mut version.1) };
        let builtins = path.with_file_name(format!("libnvrtc-builtins.so.{version}"));
        Ok(Self { rtc, _builtins: library::open(builtins).ok(), version })
    }

    /// Those that it compiles for, such as 90 for `sm_90`.
    pub(super) fn architectures(&self) -> Result<Vec<c_int>, String> {
        type List = unsafe extern "C" fn(*mut c_int) -> c_int;
        let mut count = 0;
        // SAFETY: the first call writes one integer, and the second as many as that says.
        unsafe {
            check(self.rtc.function::<List>("GetNumSupportedArchs")?(&raw mut count))?;
            let mut architectures = vec![0; count as usize];
            check(self.rtc.function::<List>("GetSupportedArchs")?(architectures.as_mut_ptr()))?;
            Ok(architectures)
        }
    }
}
