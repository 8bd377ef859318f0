//! NVRTC. It gives machine code, as PTX would cost a second compilation in the driver.

use std::ffi::{CStr, CString};
use std::fmt;

use cudarc::nvrtc::result::{self, NvrtcError};
use cudarc::nvrtc::sys;

use crate::{Error, Result};

/// Older ones lack functions that are called here, and cudarc would panic.
const OLDEST: Version = Version(11, 2);

/// Make one only when the library is known to be present.
pub(super) struct Compiler {
    /// As in `sm_90`.
    architecture: i32,
}

impl Compiler {
    pub(super) fn new((major, minor): (i32, i32)) -> Self {
        Self { architecture: 10 * major + minor }
    }

    /// Refuses a device that this NVRTC cannot compile for.
    pub(super) fn check_support(&self) -> Result<()> {
        if version() < OLDEST {
            let reason = format!("NVRTC {} is too old: {OLDEST} or later is needed", version());
            return Err(Error::NoGpu { reason });
        }
        let mut count = 0;
        // SAFETY: the call writes one integer. If it fails, the list stays empty.
        let _ = unsafe { sys::nvrtcGetNumSupportedArchs(&raw mut count) };
        let mut supported = vec![0; count as usize];
        // SAFETY: the call writes `count` integers.
        let _ = unsafe { sys::nvrtcGetSupportedArchs(supported.as_mut_ptr()) };
        if supported.contains(&self.architecture) {
            return Ok(());
        }
        let (version, needed) = (version(), self.architecture);
        Err(Error::NoGpu {
            reason: format!("NVRTC {version} compiles for sm {supported:?}, not for sm {needed}"),
        })
    }

    fn options(&self) -> [String; 3] {
        let architecture = format!("--gpu-architecture=sm_{}", self.architecture);
        // NVRTC fuses a * b + c unless it is told not to.
        [architecture, "--fmad=false".into(), "--std=c++17".into()]
    }

    /// All that the machine code depends on, besides the source.
    pub(super) fn identity(&self) -> String {
        format!("NVRTC {} {:?}", version(), self.options())
    }

    pub(super) fn compile(&self, source: &str) -> Result<Vec<u8>> {
        let failed = |error: NvrtcError, log: &str| Error::Gpu {
            action: "compile a kernel",
            reason: format!("{:?} from NVRTC {}\n{log}", error.0, version()).trim_end().into(),
        };
        let source = CString::new(source).expect("kernel sources hold no NUL");
        let program = result::create_program(&source, Some(c"latsum.cu"))
            .map(Program)
            .map_err(|error| failed(error, ""))?;
        program.compile(&self.options()).map_err(|error| failed(error, &program.log()))
    }
}

#[derive(PartialEq, PartialOrd)]
struct Version(i32, i32);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

fn version() -> Version {
    let (mut major, mut minor) = (0, 0);
    // SAFETY: the call writes one integer to each, and cannot fail with valid pointers.
    let _ = unsafe { sys::nvrtcVersion(&raw mut major, &raw mut minor) };
    Version(major, minor)
}

/// A live NVRTC program.
struct Program(sys::nvrtcProgram);

impl Program {
    fn compile(&self, options: &[String]) -> Result<Vec<u8>, NvrtcError> {
        let mut size = 0;
        // SAFETY: the program is live, and `binary` has the size that NVRTC asks for.
        unsafe {
            result::compile_program(self.0, options)?;
            sys::nvrtcGetCUBINSize(self.0, &raw mut size).result()?;
            let mut binary = vec![0_u8; size];
            sys::nvrtcGetCUBIN(self.0, binary.as_mut_ptr().cast()).result()?;
            Ok(binary)
        }
    }

    fn log(&self) -> String {
        // SAFETY: the program is live.
        let log = unsafe { result::get_program_log(self.0) }.unwrap_or_default();
        let log = CStr::from_bytes_until_nul(bytemuck::cast_slice(&log)).unwrap_or_default();
        log.to_string_lossy().into_owned()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is live, and is not used again.
        let _ = unsafe { result::destroy_program(self.0) };
    }
}
