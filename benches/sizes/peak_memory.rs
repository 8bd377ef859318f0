//! The most bytes that were in use at any time so far.

use anyhow::{Result, ensure};
use cudarc::driver::{result, sys};
use latsum::Cuda;

pub(crate) fn of_process() -> Result<usize> {
    // SAFETY: zeros are a valid `rusage`, and the call only writes it.
    let (status, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::getrusage(libc::RUSAGE_SELF, &raw mut usage), usage)
    };
    ensure!(status == 0, std::io::Error::last_os_error());
    Ok(usage.ru_maxrss as usize * 1024)
}

/// latsum takes all its device memory from the default pool.
pub(crate) fn of_device(gpu: &Cuda) -> Result<usize> {
    let device = result::device::get(gpu.ordinal() as i32)?;
    let (mut pool, mut bytes) = (std::ptr::null_mut(), 0_u64);
    let attribute = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_USED_MEM_HIGH;
    // SAFETY: each call only writes its result, and this attribute has 64 bits.
    unsafe {
        sys::cuDeviceGetDefaultMemPool(&raw mut pool, device).result()?;
        sys::cuMemPoolGetAttribute(pool, attribute, (&raw mut bytes).cast()).result()?;
    }
    Ok(bytes as usize)
}
