//! Runs code with the widest vectors that the processor has.
//! The code must be inlined to gain from that, and gives the same bits either way.

#![allow(unsafe_code)]

/// Calls `work`, compiled for those vectors.
#[inline(always)]
pub fn widely(work: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2(work: impl FnOnce()) {
            work();
        }
        // SAFETY: the processor has the one feature that the function needs.
        return unsafe { with_avx2(work) };
    }
    work();
}

/// Asks for the cache line of a value that will be needed soon. It may lie anywhere.
#[inline(always)]
pub fn prefetch<T>(_value: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_value.cast())
    };
}
