//! Philox4x32-10, a counter-based generator: random bits are a function of a key and a counter,
//! so it does not matter who draws them, or in which order.

/// The random words for one counter.
#[inline]
pub(super) fn philox(mut key: [u32; 2], mut words: [u32; 4]) -> [u32; 4] {
    for _ in 0..10 {
        let [a, b] = [(0xD251_1F53, words[0]), (0xCD9E_8D57, words[2])]
            .map(|(factor, word): (u64, u32)| factor * u64::from(word));
        let high = |product: u64| (product >> 32) as u32;
        words = [high(b) ^ words[1] ^ key[0], b as u32, high(a) ^ words[3] ^ key[1], a as u32];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
    }
    words
}

/// A number strictly between 0 and 1.
#[inline]
pub(super) fn uniform(word: u32) -> f64 {
    (f64::from(word) + 0.5) / 2f64.powi(32)
}

/// Three independent normal numbers, by the method of Box and Muller.
#[inline]
pub(super) fn normals(words: [u32; 4]) -> [f64; 3] {
    let [a, b, c, d] = words.map(uniform);
    let ([r, s], tau) = ([a, c].map(|u| (-2.0 * u.ln()).sqrt()), std::f64::consts::TAU);
    [r * (tau * b).cos(), r * (tau * b).sin(), s * (tau * d).cos()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_the_known_answers() {
        assert_eq!(philox([0; 2], [0; 4]), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
        let ones = philox([u32::MAX; 2], [u32::MAX; 4]);
        assert_eq!(ones, [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]);
    }
}
