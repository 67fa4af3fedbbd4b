//! The loops compiled for AVX2, with the few steps that the compiler does not find by itself.
#![allow(unsafe_op_in_unsafe_fn)]

use std::arch::x86_64::*;

use super::Job;
use super::loops::{self, Isa};
use super::rules::Rule;

/// From this many bytes on, a call to the C library's copy costs nothing in proportion.
const LONG_ROW: usize = 4096;

struct Avx2;

/// # Safety
/// The processor has AVX2, and the job is sound.
#[target_feature(enable = "avx2")]
pub(super) unsafe fn run(job: &Job<'_>, rule: impl Rule) {
    loops::run::<_, Avx2>(job, rule);
    if job.streaming {
        // Streamed stores are not ordered with the store that announces them.
        _mm_sfence();
    }
}

impl Isa for Avx2 {
    #[inline(always)]
    unsafe fn copy(from: *const u8, to: *mut u8, bytes: usize, streaming: bool) {
        let load = |at: usize| _mm256_loadu_si256(from.add(at).cast());
        if streaming && (to.addr() | bytes).is_multiple_of(64) {
            (0..bytes).step_by(32).for_each(|at| _mm256_stream_si256(to.add(at).cast(), load(at)));
        } else if (32..LONG_ROW).contains(&bytes) {
            let mut at = 0;
            while at + 32 < bytes {
                // Volatile, or the compiler would turn the loop back into a call.
                to.add(at).cast::<Unaligned>().write_volatile(Unaligned(load(at)));
                at += 32;
            }
            _mm256_storeu_si256(to.add(bytes - 32).cast(), load(bytes - 32));
        } else {
            to.copy_from_nonoverlapping(from, bytes);
        }
    }
}

#[repr(C, packed)]
struct Unaligned(__m256i);
