//! Chooses an NVRTC and a target that suit the driver and the GPU.

use super::nvrtc::{Nvrtc, OLDEST, Version};
use crate::error::{Error, Result};

/// The architectures of Tegra, whose machine code no other GPU runs, and which run no other's.
const TEGRA: [i32; 7] = [32, 53, 62, 72, 87, 101, 110];

pub(super) struct Compiler {
    nvrtc: Nvrtc,
    target: Target,
}

/// With an architecture, as in `sm_90`. The later is the better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    /// The driver has to compile it again.
    Ptx(i32),
    MachineCode(i32),
}

impl Target {
    /// Machine code runs on later GPUs of the same major version, and PTX on any later one.
    fn best(supported: &[i32], gpu: i32, takes_ptx: bool) -> Option<Self> {
        let is_desktop = |architecture| !TEGRA.contains(&architecture);
        let target = |&lower: &i32| {
            let runs =
                lower == gpu || (lower / 10 == gpu / 10 && is_desktop(lower) && is_desktop(gpu));
            if runs {
                Some(Self::MachineCode(lower))
            } else {
                takes_ptx.then_some(Self::Ptx(lower))
            }
        };
        supported.iter().filter(|&&lower| lower <= gpu).filter_map(target).max()
    }
}

impl Compiler {
    /// `gpu` is the architecture, and `driver` the latest CUDA that the driver supports.
    pub(super) fn new(gpu: i32, driver: Version) -> Result<Self> {
        let (mut best, mut refusals) = (None::<Self>, Vec::new());
        for nvrtc in Nvrtc::installed()? {
            match target_of(&nvrtc, gpu, driver) {
                Ok(target) if target == Target::MachineCode(gpu) => {
                    return Ok(Self { nvrtc, target });
                }
                Ok(target) if best.as_ref().is_some_and(|best| best.target >= target) => {}
                Ok(target) => best = Some(Self { nvrtc, target }),
                Err(why) => refusals.push(format!("NVRTC {} {why}", nvrtc.version)),
            }
        }
        refusals.dedup();
        best.ok_or_else(|| missing(&refusals, gpu, driver))
    }

    fn options(&self) -> [String; 3] {
        let architecture = match self.target {
            Target::Ptx(architecture) => format!("--gpu-architecture=compute_{architecture}"),
            Target::MachineCode(architecture) => format!("--gpu-architecture=sm_{architecture}"),
        };
        // NVRTC fuses a * b + c unless it is told not to.
        [architecture, "--fmad=false".into(), "--std=c++17".into()]
    }

    /// All that the compiled code depends on, besides the source.
    pub(super) fn identity(&self) -> String {
        format!("NVRTC {} {:?}", self.nvrtc.version, self.options())
    }

    pub(super) fn compile(&self, source: &str) -> Result<Vec<u8>, String> {
        let product = if matches!(self.target, Target::Ptx(_)) { "PTX" } else { "CUBIN" };
        (self.nvrtc.rtc.compile(source, &self.options(), product))
            .map_err(|why| format!("NVRTC {} gave {why}", self.nvrtc.version))
    }
}

/// An error says what is wrong with this NVRTC.
fn target_of(nvrtc: &Nvrtc, gpu: i32, driver: Version) -> Result<Target, String> {
    if nvrtc.version < OLDEST {
        return Err(format!("is too old: {OLDEST} or later is needed"));
    }
    if nvrtc.version.0 > driver.0 {
        return Err(format!("is too new for the driver, which supports CUDA {driver}"));
    }
    let supported = nvrtc.architectures()?;
    // A driver takes the machine code of a later minor version, but not its PTX.
    Target::best(&supported, gpu, nvrtc.version <= driver)
        .ok_or_else(|| format!("compiles for sm {supported:?}, not for sm {gpu}"))
}

fn missing(refusals: &[String], gpu: i32, driver: Version) -> Error {
    // NVRTC 12 compiles for sm 50 and later, and 13 for sm 75 and later.
    let wheel = match (gpu, driver.0) {
        (..50, _) | (_, ..12) => "nvidia-cuda-nvrtc-cu11",
        (..75, _) | (_, 12) => "nvidia-cuda-nvrtc-cu12",
        _ => "nvidia-cuda-nvrtc",
    };
    let found = if refusals.is_empty() {
        "NVRTC (libnvrtc) was not found".into()
    } else {
        refusals.join("; ")
    };
    let advice = "put its folder on LD_LIBRARY_PATH, or the library's path in LATSUM_NVRTC";
    Error::NoGpu { reason: format!("{found}. Install the wheel {wheel}, and {advice}") }
}
