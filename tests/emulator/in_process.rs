use std::path::Path;
use std::sync::Once;

/// Puts the emulator in place of any real driver. Each test of the process must start here.
pub(crate) fn load(folder: &Path) {
    static LOAD: Once = Once::new();
    // SAFETY: no other thread has got past this point, and the libraries are ours.
    LOAD.call_once(|| unsafe {
        std::env::set_var("LATSUM_CACHE_DIR", "");
        std::env::remove_var("LATSUM_NVRTC");
        std::env::remove_var("LATSUM_HIPRTC");
        std::env::set_var("EMULATOR_HIP_DEVICES", "3");
        // Once these are loaded, a search by name finds them before any real ones.
        for name in ["libcuda.so", "libnvrtc.so", "libamdhip64.so", "libhiprtc.so"] {
            std::mem::forget(libloading::Library::new(folder.join(name)).unwrap());
        }
    });
}
