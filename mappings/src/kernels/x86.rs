//! The loops compiled for AVX2, with the few steps that the compiler does not find by itself.
#![allow(unsafe_op_in_unsafe_fn)]

use std::arch::asm;
use std::arch::x86_64::*;

use super::Job;
use super::loops::{self, Isa, LINE, TILE};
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
        if streaming && (bytes >= LONG_ROW || (to.addr() | bytes).is_multiple_of(LINE)) {
            let head = to.addr().wrapping_neg() % LINE;
            let tail = bytes - (bytes - head) % LINE;
            (head..tail).step_by(LINE).for_each(|at| Self::stream_line(from.add(at), to.add(at)));
            if (head, tail) != (0, bytes) {
                to.copy_from_nonoverlapping(from, head);
                to.add(tail).copy_from_nonoverlapping(from.add(tail), bytes - tail);
            }
        } else if (32..LONG_ROW).contains(&bytes) {
            let mut at = 0;
            while at + 32 < bytes {
                _mm256_storeu_si256(to.add(at).cast(), load(at));
                // Keeps the compiler from turning the loop back into a call.
                asm!("", options(nomem, nostack, preserves_flags));
                at += 32;
            }
            _mm256_storeu_si256(to.add(bytes - 32).cast(), load(bytes - 32));
        } else {
            to.copy_from_nonoverlapping(from, bytes);
        }
    }

    /// A real load, since processors drop prefetches that come this thickly.
    #[inline(always)]
    unsafe fn touch(byte: *const u8) {
        asm!("movzx {:e}, byte ptr [{}]", out(reg) _, in(reg) byte, options(readonly, nostack, preserves_flags));
    }

    #[inline(always)]
    fn prefetch(byte: *const u8) {
        // SAFETY: a prefetch never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(byte.cast()) };
    }

    #[inline(always)]
    unsafe fn stream_line(from: *const u8, to: *mut u8) {
        _mm256_stream_si256(to.cast(), _mm256_loadu_si256(from.cast()));
        _mm256_stream_si256(to.add(32).cast(), _mm256_loadu_si256(from.add(32).cast()));
    }

    #[inline(always)]
    unsafe fn columns<T: Copy>(from: *const T, stride: isize, column: impl Fn(usize, *const T)) {
        let at = |row: usize, n: usize| from.offset(row as isize * stride).add(n);
        match size_of::<T>() {
            8 => {
                for n in (0..TILE).step_by(2) {
                    let pair =
                        |row: usize| _mm256_loadu2_m128d(at(row + 2, n).cast(), at(row, n).cast());
                    let [a, b, c, d] = [pair(0), pair(1), pair(4), pair(5)];
                    column(n, [_mm256_unpacklo_pd(a, b), _mm256_unpacklo_pd(c, d)].as_ptr().cast());
                    column(
                        n + 1,
                        [_mm256_unpackhi_pd(a, b), _mm256_unpackhi_pd(c, d)].as_ptr().cast(),
                    );
                }
            }
            4 => {
                for n in [0, 4] {
                    let pair =
                        |row: usize| _mm256_loadu2_m128(at(row + 4, n).cast(), at(row, n).cast());
                    let [a, b, c, d] = [pair(0), pair(1), pair(2), pair(3)];
                    let low = (n, _mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d));
                    let high = (n + 2, _mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d));
                    for (n, ab, cd) in [low, high] {
                        column(n, [_mm256_shuffle_ps::<0x44>(ab, cd)].as_ptr().cast());
                        column(n + 1, [_mm256_shuffle_ps::<0xee>(ab, cd)].as_ptr().cast());
                    }
                }
            }
            _ => loops::columns(from, stride, column),
        }
    }
}
