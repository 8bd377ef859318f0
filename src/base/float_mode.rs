//! Shields latsum from a host program that flushes subnormals, rounds another way, or traps.

/// Runs `work` with round-to-nearest, subnormals and no traps, then restores the thread's mode.
pub fn with_default_float_mode<R>(work: impl FnOnce() -> R) -> R {
    struct Restore(register::Mode);

    impl Drop for Restore {
        fn drop(&mut self) {
            register::set(self.0);
        }
    }

    // The compiler knows nothing of the mode, and would move arithmetic across a change of it.
    #[inline(never)]
    fn apart<R>(work: impl FnOnce() -> R) -> R {
        std::hint::black_box(std::hint::black_box(work)())
    }

    let _restore = Restore(register::get());
    register::set(register::DEFAULT);
    apart(work)
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    /// MXCSR.
    pub(super) type Mode = u32;
    pub(super) const DEFAULT: Mode = 0x1f80;

    pub(super) fn get() -> Mode {
        let mut mode = 0;
        // SAFETY: writes four bytes to `mode`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack)) };
        mode
    }

    pub(super) fn set(mode: Mode) {
        // SAFETY: the mode is the one that Rust assumes, or the one that the thread came with.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    /// FPCR.
    pub(super) type Mode = u64;
    pub(super) const DEFAULT: Mode = 0;

    pub(super) fn get() -> Mode {
        let mode;
        // SAFETY: only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack)) };
        mode
    }

    pub(super) fn set(mode: Mode) {
        // SAFETY: the mode is the one that Rust assumes, or the one that the thread came with.
        unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("latsum can set the floating-point mode only on x86-64 and AArch64");
