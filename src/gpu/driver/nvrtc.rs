//! NVRTC's libraries. cudarc takes the first that it finds, which may not suit the driver or the
//! GPU, so latsum opens them itself.

use std::ffi::{CStr, CString, OsString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::{env, ptr};

use derive_more::Display;
use libloading::Library;

use crate::error::{Error, Result};

/// A toolkit's link comes first, and then the names that the wheels have too.
const NAMES: [&str; 4] = ["libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"];

/// Older ones lack functions that are called here.
pub(super) const OLDEST: Version = Version(11, 2);

type Program = *mut c_void;
type Text = *const c_char;
type Texts = *const Text;

/// Major and minor, of NVRTC or of the CUDA that a driver supports.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display)]
#[display("{_0}.{_1}")]
pub(super) struct Version(pub(super) c_int, pub(super) c_int);

pub(super) struct Nvrtc {
    library: Library,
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
        // SAFETY: loading NVIDIA's library runs only its own initialisers.
        let load = |path: OsString| unsafe { Library::new(path) }.map_err(describe);
        let mut nvrtc =
            Self { library: load(path.into())?, _builtins: None, version: Version(0, 0) };
        type Get = unsafe extern "C" fn(&mut c_int, &mut c_int) -> c_int;
        let mut version = nvrtc.version;
        // SAFETY: this is the type in nvrtc.h, as is each one below.
        unsafe { nvrtc.function::<Get>("nvrtcVersion")?(&mut version.0, &mut version.1) };
        let builtins = path.with_file_name(format!("libnvrtc-builtins.so.{version}"));
        (nvrtc.version, nvrtc._builtins) = (version, load(builtins.into()).ok());
        Ok(nvrtc)
    }

    /// # Safety
    /// `F` must be the type of the function, which must not outlive `self`.
    unsafe fn function<F: Copy>(&self, name: &str) -> Result<F, String> {
        // SAFETY: the caller's promise.
        unsafe { self.library.get::<F>(name) }.map(|function| *function).map_err(describe)
    }

    /// Those that it compiles for, such as 90 for `sm_90`.
    pub(super) fn architectures(&self) -> Result<Vec<c_int>, String> {
        type List = unsafe extern "C" fn(*mut c_int) -> c_int;
        let mut count = 0;
        // SAFETY: the first call writes one integer, and the second as many as that says.
        unsafe {
            check(self.function::<List>("nvrtcGetNumSupportedArchs")?(&raw mut count))?;
            let mut architectures = vec![0; count as usize];
            check(self.function::<List>("nvrtcGetSupportedArchs")?(architectures.as_mut_ptr()))?;
            Ok(architectures)
        }
    }

    /// `product` is `CUBIN` or `PTX`. An error has the compiler's log.
    pub(super) fn compile(
        &self,
        source: &str,
        options: &[String],
        product: &str,
    ) -> Result<Vec<u8>, String> {
        type Create = unsafe extern "C" fn(&mut Program, Text, Text, c_int, Texts, Texts) -> c_int;
        type Compile = unsafe extern "C" fn(Program, c_int, Texts) -> c_int;
        type Destroy = unsafe extern "C" fn(&mut Program) -> c_int;

        let text = |text: &str| CString::new(text).expect("sources and options hold no NUL");
        let (source, options) = (text(source), options.iter().map(|option| text(option)));
        let options: Vec<_> = options.collect();
        let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: the texts outlive the calls, and the program is used only until it is destroyed.
        unsafe {
            let create = self.function::<Create>("nvrtcCreateProgram")?;
            let compile = self.function::<Compile>("nvrtcCompileProgram")?;
            let destroy = self.function::<Destroy>("nvrtcDestroyProgram")?;
            let (mut program, name, none) = (ptr::null_mut(), c"latsum.cu".as_ptr(), ptr::null());
            check(create(&mut program, source.as_ptr(), name, 0, none, none))?;
            let outcome = match check(compile(program, pointers.len() as c_int, pointers.as_ptr()))
            {
                Ok(()) => self.fetch(program, product),
                Err(status) => {
                    let log = self.fetch(program, "ProgramLog").unwrap_or_default();
                    let log = CStr::from_bytes_until_nul(&log).unwrap_or_default();
                    Err(format!("{status}\n{}", log.to_string_lossy().trim_end()))
                }
            };
            destroy(&mut program);
            outcome
        }
    }

    /// # Safety
    /// The program must be live.
    unsafe fn fetch(&self, program: Program, what: &str) -> Result<Vec<u8>, String> {
        type Size = unsafe extern "C" fn(Program, &mut usize) -> c_int;
        type Get = unsafe extern "C" fn(Program, *mut u8) -> c_int;
        let mut size = 0;
        // SAFETY: the caller's promise, and `bytes` has the size that NVRTC asks for.
        unsafe {
            check(self.function::<Size>(&format!("nvrtcGet{what}Size"))?(program, &mut size))?;
            let mut bytes = vec![0; size];
            check(self.function::<Get>(&format!("nvrtcGet{what}"))?(program, bytes.as_mut_ptr()))?;
            Ok(bytes)
        }
    }
}

fn check(status: c_int) -> Result<(), String> {
    if status == 0 { Ok(()) } else { Err(format!("status {status}")) }
}

/// The loader's own words are in the source of the error.
fn describe(error: libloading::Error) -> String {
    std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
}
