//! Builds stand-ins for NVIDIA's and AMD's libraries that run kernels on the host.
//!
//! latsum loads them as it would the real ones, so it has no test hooks, and the tests cover its
//! calls to the driver as well as its kernels.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{fs, process};

#[path = "../support/sources.rs"]
mod sources;

const SOURCES: [(&str, &str); 7] = [
    ("device.h", include_str!("device.h")),
    ("stream.h", include_str!("stream.h")),
    ("threads.h", include_str!("threads.h")),
    ("threads.cpp", include_str!("threads.cpp")),
    ("driver.cpp", include_str!("driver.cpp")),
    ("nvrtc.cpp", include_str!("nvrtc.cpp")),
    ("hip.cpp", include_str!("hip.cpp")),
];

/// Holds the libraries, and the source of each kernel that they have been given.
pub(crate) static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    SOURCES.hash(&mut hasher);
    // A change to the kernels starts a new folder too, or `compilers` would check the old ones.
    for kernel in sources::files_in("kernels") {
        fs::read(kernel).unwrap().hash(&mut hasher);
    }
    let name = format!("emulator-{:016x}", hasher.finish());
    let folder = std::env::current_exe().unwrap().with_file_name(name);
    if !folder.exists() {
        build(&folder);
    }
    folder
});

fn build(folder: &Path) {
    let draft = folder.with_extension(process::id().to_string());
    fs::create_dir_all(&draft).unwrap();
    SOURCES.iter().for_each(|(name, text)| fs::write(draft.join(name), text).unwrap());
    let over_those = ["hip.cpp", "libcuda.so", "libnvrtc.so", "-Wl,-rpath,$ORIGIN"];
    for (library, sources) in [
        ("libcuda.so", &["driver.cpp", "threads.cpp"][..]),
        ("libnvrtc.so", &["nvrtc.cpp"]),
        ("libamdhip64.so", &over_those),
        ("libhiprtc.so", &over_those),
    ] {
        let status = Command::new("c++")
            .current_dir(&draft)
            // A shadow stack would not follow the fibers.
            .args([
                "-std=c++17",
                "-O2",
                "-ftls-model=initial-exec",
                "-fcf-protection=none",
                "-shared",
            ])
            .args(["-fPIC", &format!("-DFOLDER={folder:?}"), &format!("-Wl,-soname,{library}")])
            .args(sources)
            .args(["-ldl", "-o", library])
            .status()
            .expect("the emulator needs a C++ compiler named c++");
        assert!(status.success());
    }
    // Another test process may have got there first.
    if fs::rename(&draft, folder).is_err() {
        fs::remove_dir_all(&draft).unwrap();
    }
}
