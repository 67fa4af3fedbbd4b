//! Runs code with the widest vectors that the processor has.
//! The code must be inlined to gain from that, and gives the same bits either way.

#![allow(unsafe_code)]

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
