//! A run-time compiler. NVRTC and hiprtc differ only in the prefix of their functions.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr;

use super::Outcome;
use super::library::{self, functions};

type Program = *mut c_void;
type Status = c_int;

functions!(Api {
    fn CreateProgram(
        program: *mut Program,
        source: *const c_char,
        name: *const c_char,
        header_count: c_int,
        headers: *const *const c_char,
        header_names: *const *const c_char,
    ) -> Status;
    fn CompileProgram(program: Program, count: c_int, options: *const *const c_char) -> Status;
    fn DestroyProgram(program: *mut Program) -> Status;
});

/// Those of `Get…Size` and `Get…`, for the log and for each product.
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> Status;
type Get = unsafe extern "C" fn(Program, *mut c_char) -> Status;

pub(super) struct Rtc {
    api: Api,
    prefix: &'static str,
}

impl Rtc {
    pub(super) fn open(path: &Path, prefix: &'static str) -> Outcome<Self> {
        Ok(Self { api: Api::of(library::open(path)?, prefix)?, prefix })
    }

    /// # Safety
    /// `F` must be the type of the function, which must not outlive `self`.
    pub(super) unsafe fn function<F: Copy>(&self, name: &str) -> Outcome<F> {
        // SAFETY: the caller's promise.
        unsafe { library::function(&self.api.library, &format!("{}{name}", self.prefix)) }
    }

    /// `product` is `CUBIN`, `PTX` or hiprtc's `Code`. An error has the compiler's log.
    pub(super) fn compile(
        &self,
        source: &str,
        options: &[String],
        product: &str,
    ) -> Outcome<Vec<u8>> {
        let text = |text: &str| CString::new(text).expect("sources and options hold no NUL");
        let (source, options) = (text(source), options.iter().map(|option| text(option)));
        let options: Vec<_> = options.collect();
        let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (mut program, name, none) = (ptr::null_mut(), c"latsum.cu".as_ptr(), ptr::null());
        // SAFETY: the texts outlive the calls, and the program is used only until it is destroyed.
        unsafe {
            check(self.api.CreateProgram(&raw mut program, source.as_ptr(), name, 0, none, none))?;
            let compiled =
                self.api.CompileProgram(program, pointers.len() as c_int, pointers.as_ptr());
            let outcome = match check(compiled) {
                Ok(()) => self.fetch(program, product),
                Err(status) => {
                    let log = self.fetch(program, "ProgramLog").unwrap_or_default();
                    let log = CStr::from_bytes_until_nul(&log).unwrap_or_default();
                    Err(format!("{status}\n{}", log.to_string_lossy().trim_end()))
                }
            };
            self.api.DestroyProgram(&raw mut program);
            outcome
        }
    }

    /// A NUL follows what it gives, as hiprtc's log has none.
    ///
    /// # Safety
    /// The program must be live.
    unsafe fn fetch(&self, program: Program, what: &str) -> Outcome<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the caller's promise, and `bytes` has the size that the compiler asks for.
        unsafe {
            check(self.function::<GetSize>(&format!("Get{what}Size"))?(program, &raw mut size))?;
            let mut bytes = vec![0_u8; size + 1];
            check(self.function::<Get>(&format!("Get{what}"))?(
                program,
                bytes.as_mut_ptr().cast(),
            ))?;
            Ok(bytes)
        }
    }
}

pub(super) fn check(status: Status) -> Outcome<()> {
    if status == 0 { Ok(()) } else { Err(format!("status {status}")) }
}
