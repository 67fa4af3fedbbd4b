//! Random numbers that follow from a seed and from what they are drawn for, such as a window and a
//! face. Any rank draws the same, in any order.

use std::f64::consts::TAU;

/// The key of one draw. The same key always gives the same number.
#[derive(Clone, Copy, Debug)]
pub struct Dice(u64);

impl Dice {
    /// The key from which all others of a run follow.
    pub fn new(seed: i64) -> Self {
        Self(seed as u64)
    }

    /// An independent key for each `number`, scrambled as SplitMix64 does.
    #[inline]
    pub fn with(self, number: u64) -> Self {
        let x = self.0.wrapping_add(number.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(x ^ (x >> 31))
    }

    /// An independent key for each index of a grid.
    #[inline]
    pub fn at(self, index: [i32; 3]) -> Self {
        index.into_iter().fold(self, |dice, n| dice.with(n as u64))
    }

    /// A number between 0 and 1, and never either.
    #[inline]
    pub fn uniform(self) -> f64 {
        self.nth_uniform(0)
    }

    /// A normal number with mean 0 and variance 1.
    #[inline]
    pub fn normal(self) -> f64 {
        (-2.0 * self.nth_uniform(0).ln()).sqrt() * (TAU * self.nth_uniform(1)).cos()
    }

    /// A whole number from Poisson's distribution, in a time that grows with `mean`.
    /// A mean below 0 gives 0.
    #[inline]
    pub fn poisson(self, mean: f64) -> f64 {
        let arrivals = (0..).scan(0.0, |time, n| {
            *time -= self.nth_uniform(n).ln();
            Some(*time)
        });
        arrivals.take_while(|&time| time < mean).count() as f64
    }

    #[inline]
    fn nth_uniform(self, n: u64) -> f64 {
        ((self.with(n).0 >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }
}
