//! The cores that the job was given.
//!
//! A new thread may run only where its parent may. An OpenMP runtime that binds its threads pins the
//! main one to a single *place*, often before `main`, and a pool started from there would have one
//! core. The runtime made its places of the cores that the process started with, so between them
//! they are the job's cores, within any binding by a launcher.

use std::thread;

/// How many the job may use at once.
pub(crate) fn cores() -> usize {
    on_all_cores(|| thread::available_parallelism().map_or(1, usize::from))
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn on_all_cores<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Runs `work` without OpenMP's pinning, so that the threads that it starts are without it too.
#[cfg(target_os = "linux")]
pub(crate) fn on_all_cores<R>(work: impl FnOnce() -> R) -> R {
    let _restored = linux::unpin();
    work()
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::BTreeSet;
    use std::ffi::c_int;
    use std::{env, fs};

    use libloading::os::unix::{Library, RTLD_LAZY};
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    /// No runtime binds its threads without one of these.
    const BINDINGS: [&str; 4] =
        ["OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"];

    /// How the names of the runtimes start: GNU's, LLVM's, Intel's, NVIDIA's and Cray's.
    const RUNTIMES: [&str; 5] = ["libgomp", "libomp", "libiomp", "libnvomp", "libcraymp"];

    /// Pins the thread again when it is dropped.
    pub(super) struct Pinning(CpuSet);

    impl Drop for Pinning {
        fn drop(&mut self) {
            _ = sched_setaffinity(None, &self.0);
        }
    }

    pub(super) fn unpin() -> Option<Pinning> {
        BINDINGS.iter().find_map(env::var_os)?;
        let own = sched_getaffinity(None).ok()?;
        // A thread that is not on exactly one place was bound by something else, and stays so.
        let places =
            runtimes().filter_map(|runtime| places(&runtime)).find(|all| all.contains(&own))?;
        let mut all = CpuSet::new();
        (0..CpuSet::MAX_CPU)
            .filter(|&cpu| places.iter().any(|place| place.is_set(cpu)))
            .for_each(|cpu| all.set(cpu));
        sched_setaffinity(None, &all).ok().map(|()| Pinning(own))
    }

    /// The program itself, and any runtime that is loaded: Python's extensions keep theirs private.
    fn runtimes() -> impl Iterator<Item = Library> {
        let maps = fs::read_to_string("/proc/self/maps").unwrap_or_default();
        let paths = maps.lines().filter_map(|line| Some(&line[line.find('/')?..]));
        let is_runtime = |path: &&str| {
            let name = path.rsplit('/').next().unwrap_or_default();
            RUNTIMES.iter().any(|start| name.starts_with(start))
        };
        let paths: BTreeSet<_> = paths.filter(is_runtime).map(String::from).collect();
        // SAFETY: a library that is loaded already runs no initialiser.
        let open = |path| unsafe { Library::open(Some(path), RTLD_LAZY | libc::RTLD_NOLOAD) }.ok();
        paths.into_iter().filter_map(open).chain([Library::this()])
    }

    fn places(runtime: &Library) -> Option<Vec<CpuSet>> {
        type Count = unsafe extern "C" fn() -> c_int;
        type Size = unsafe extern "C" fn(c_int) -> c_int;
        type List = unsafe extern "C" fn(c_int, *mut c_int);
        // SAFETY: these are the types in omp.h, and each list has the room that the runtime asks for.
        unsafe {
            let count = runtime.get::<Count>("omp_get_num_places").ok()?;
            let size = runtime.get::<Size>("omp_get_place_num_procs").ok()?;
            let list = runtime.get::<List>("omp_get_place_proc_ids").ok()?;
            let place = |place| {
                let (mut cpus, mut set) = (vec![0; size(place).max(0) as usize], CpuSet::new());
                list(place, cpus.as_mut_ptr());
                let cpus = cpus.into_iter().map(|cpu| cpu as usize);
                cpus.filter(|&cpu| cpu < CpuSet::MAX_CPU).for_each(|cpu| set.set(cpu));
                set
            };
            Some((0..count()).map(place).collect())
        }
    }
}
