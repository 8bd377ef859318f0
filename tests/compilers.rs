//! Every kernel that the emulated suite ran also compiles for real GPUs. No GPU is needed.
//!
//! Run the emulated suite first. `LATSUM_NVRTC` and `LATSUM_HIPRTC` name the compilers' libraries.

#![cfg(target_os = "linux")]

#[path = "support/alone.rs"]
#[expect(dead_code, reason = "nothing forks here")]
mod alone;
mod emulator;
#[path = "emulator/in_process.rs"]
mod in_process;

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::PathBuf;
use std::{env, fs, ptr};

use latsum::Hip;
use libloading::Library;
use rayon::prelude::*;

use self::alone::alone;

type Program = *mut c_void;
type Text = *const c_char;

/// NVRTC or hiprtc, which differ only in the prefix of their functions.
struct Compiler {
    library: Library,
    prefix: &'static str,
}

impl Compiler {
    fn load(variable: &str, prefix: &'static str) -> Self {
        let path = env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set"));
        // SAFETY: whoever runs the test names the vendor's library.
        Self { library: unsafe { Library::new(path) }.unwrap(), prefix }
    }

    unsafe fn function<F: Copy>(&self, name: &str) -> F {
        // SAFETY: the caller gives the function's type.
        *unsafe { self.library.get(format!("{}{name}", self.prefix)) }.unwrap()
    }

    /// The compiler's log.
    fn compile(&self, source: &str, options: &[&CStr]) -> String {
        let source = CString::new(source).unwrap();
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (mut program, mut log_size) = (ptr::null_mut(), 0);
        // SAFETY: the types and the order of the calls are those of nvrtc.h and hiprtc.h.
        unsafe {
            let create: unsafe extern "C" fn(&mut Program, Text, Text, i32, usize, usize) -> i32 =
                self.function("CreateProgram");
            let compile: unsafe extern "C" fn(Program, i32, *const Text) -> i32 =
                self.function("CompileProgram");
            let get_log_size: unsafe extern "C" fn(Program, &mut usize) -> i32 =
                self.function("GetProgramLogSize");
            let get_log: unsafe extern "C" fn(Program, *mut u8) -> i32 =
                self.function("GetProgramLog");
            let destroy: unsafe extern "C" fn(&mut Program) -> i32 =
                self.function("DestroyProgram");

            assert_eq!(create(&mut program, source.as_ptr(), c"latsum.cu".as_ptr(), 0, 0, 0), 0);
            let status = compile(program, options.len() as i32, options.as_ptr());
            get_log_size(program, &mut log_size);
            let mut log = vec![0; log_size + 1];
            get_log(program, log.as_mut_ptr());
            destroy(&mut program);
            let log = CStr::from_bytes_until_nul(&log).unwrap().to_string_lossy().into_owned();
            assert_eq!(status, 0, "{log}");
            log
        }
    }
}

fn kernels(warp_size: usize) -> Vec<String> {
    let paths = fs::read_dir(&*emulator::FOLDER).unwrap().map(|entry| entry.unwrap().path());
    let mut sources: Vec<_> = (paths
        .filter(|path| path.extension().is_some_and(|kind| kind == "cu")))
    .map(|path| fs::read_to_string(path).unwrap())
    .filter(|source| source.contains(&format!("#define WARP_SIZE {warp_size}\n")))
    .collect();
    assert!(sources.len() >= 20, "only {} kernels: run the emulated suite first", sources.len());
    sources.sort();
    sources
}

/// An inner reduction keeps a long accumulator or the subtrees of its join in an array, and so does
/// a kernel with more sums than a block's shared memory holds, or with matrices of SU(5).
fn needs_an_array(source: &str) -> bool {
    let body = source.split_once("void body(Point& point) {").map_or("", |(_, body)| body);
    let value = |name| {
        let (_, rest) = source.split_once(&format!("#define {name} "))?;
        rest.lines().next()?.parse::<usize>().ok()
    };
    value("SUMS") > value("SUMS_PER_BLOCK")
        || source.contains("[50];")
        || body.contains("redo_nans")
        || body.contains("pairwise")
        || body.contains("prefixes")
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile_for_hopper_without_warnings_or_arrays_on_the_stack() {
    let nvrtc = Compiler::load("LATSUM_NVRTC", "nvrtc");
    let options =
        [c"--gpu-architecture=sm_90", c"--fmad=false", c"--std=c++17", c"--ptxas-options=-v"];
    kernels(32).par_iter().for_each(|source| {
        let log = nvrtc.compile(source, &options);
        assert!(!log.contains("warning"), "{log}");
        let number_before = |text| -> usize {
            let (before, _) = log.split_once(text).expect(&log);
            before.rsplit(' ').next().unwrap().parse().unwrap()
        };
        // ptxas may spill for occupancy. A larger frame means that an array left its registers.
        let spills = number_before(" bytes spill stores").next_multiple_of(8);
        assert!(number_before(" bytes stack frame") <= spills || needs_an_array(source), "{log}");
    });
}

/// The architectures that the emulator's devices claim, and their wavefronts.
const AMD_GPUS: [(&str, usize); 3] = [("gfx1100", 32), ("gfx90a", 64), ("gfx942", 64)];

/// Each kernel is compiled for one of the architectures, which take turns.
#[test]
#[ignore = "needs hiprtc"]
fn kernels_compile_for_amd_without_warnings() {
    let hiprtc = Compiler::load("LATSUM_HIPRTC", "hiprtc");
    for (turn, (architecture, wavefront)) in AMD_GPUS.into_iter().enumerate() {
        let target = CString::new(format!("--offload-arch={architecture}")).unwrap();
        let options = [&target, c"-ffp-contract=off", c"-std=c++17", c"-O1"];
        // Most of a call goes to hiprtc's own header, so each takes many kernels.
        for sources in kernels(wavefront).chunks(32).skip(turn).step_by(AMD_GPUS.len()) {
            let program: String = sources.iter().enumerate().map(enclosed).collect();
            assert_eq!(hiprtc.compile(&program, &options), "");
        }
    }
}

/// The emulator cannot run what comes of it, but tells what that is for.
#[test]
#[ignore = "needs hiprtc"]
fn latsum_itself_has_hiprtc_compile_for_each_device() {
    alone(|| {
        let hiprtc = env::var_os("LATSUM_HIPRTC").unwrap();
        in_process::load(&emulator::FOLDER);
        // SAFETY: no other thread is running.
        unsafe { env::set_var("LATSUM_HIPRTC", hiprtc) };
        for (ordinal, (architecture, wavefront)) in AMD_GPUS.into_iter().enumerate() {
            let error = Hip::new(ordinal).unwrap_err().to_string();
            assert!(
                error.contains(&format!("cannot run amdgcn-amd-amdhsa--{architecture}")),
                "{error}"
            );
            assert!(error.contains(&format!("with wavefronts of {wavefront}")), "{error}");
        }
    });
}

/// Whatever the machine has, the variable hides it.
#[test]
#[ignore = "needs libamdhip64 beside hiprtc"]
fn the_real_runtime_of_amd_loads_and_finds_no_device() {
    alone(|| {
        let runtime =
            PathBuf::from(env::var_os("LATSUM_HIPRTC").unwrap()).with_file_name("libamdhip64.so");
        // SAFETY: no other thread is running, and whoever runs the test names the vendor's library.
        let _loaded = unsafe {
            env::set_var("HIP_VISIBLE_DEVICES", "-1");
            Library::new(runtime).unwrap()
        };
        assert!(Hip::new(0).unwrap_err().to_string().ends_with("AMD's runtime finds no device"));
    });
}

/// A kernel's source, with none of its names left for the next.
fn enclosed((number, source): (usize, &String)) -> String {
    let source = format!("#define kernel kernel_{number}\n{source}");
    let macros = source.split("#define ").skip(1).filter_map(|rest| rest.split([' ', '(']).next());
    let undefined: String = macros.map(|name| format!("#undef {name}\n")).collect();
    format!("namespace source_{number} {{\n{source}\n}}\n{undefined}")
}
