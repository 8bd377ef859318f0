//! The one tier of AArch64, where every processor has NEON. A vector is two registers.

use std::arch::aarch64::{vfmaq_f32, vfmaq_f64};
use std::arch::asm;

use bytemuck::must_cast as cast;
use wide::{f32x8, f64x4};

pub(crate) use super::baseline::Baseline as Neon;

/// As in `x86.rs`.
#[doc(hidden)]
#[macro_export]
macro_rules! __with_tiers {
    ([$($then:tt)+] $($input:tt)*) => { $($then)+! { @[(Neon neon F1 R1)] $($input)* } };
}
pub(crate) use __with_tiers as with_tiers;

/// Hints that a cache line will be read soon. The address need not be valid.
#[inline(always)]
pub(crate) fn prefetch(address: *const u8) {
    // SAFETY: a prefetch never faults.
    unsafe {
        asm!("prfm pldl1keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags))
    };
}

/// A hint for a line that should wait in the second-level cache.
#[inline(always)]
pub(crate) fn prefetch_far(address: usize) {
    // SAFETY: as above.
    unsafe {
        asm!("prfm pldl2keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags))
    };
}

pub(crate) fn prefers_far_prefetch() -> bool {
    false
}

macro_rules! fused {
    ($name:ident, $Vector:ty, $intrinsic:ident) => {
        #[inline(always)]
        pub(super) fn $name(a: $Vector, b: $Vector, c: $Vector) -> $Vector {
            let ([a0, a1], [b0, b1], [c0, c1]): ([_; 2], [_; 2], [_; 2]) =
                (cast(a), cast(b), cast(c));
            // SAFETY: the intrinsic touches no memory, and every AArch64 processor has it.
            cast(unsafe { [$intrinsic(c0, a0, b0), $intrinsic(c1, a1, b1)] })
        }
    };
}

fused!(fused_doubles, f64x4, vfmaq_f64);
fused!(fused_singles, f32x8, vfmaq_f32);
