//! A sum of `f64` values without rounding, so that its order cannot matter.
//! It is a fixed-point number in 32-bit digits, and two of them add digit by digit.

/// Digits for the 2,098 bits that an `f64` can reach, and for carries out of them.
const DIGITS: usize = 68;

/// The digits, then how many terms were +∞ and how many −∞. NaN counts as one of each.
pub type ExactSum = [i64; DIGITS + 2];

/// The sum of no terms.
pub const ZERO: ExactSum = [0; DIGITS + 2];

/// Adds one of up to 2³¹ terms.
#[inline]
pub fn add(sum: &mut ExactSum, term: f64) {
    if !term.is_finite() {
        sum[DIGITS] += i64::from(term != f64::NEG_INFINITY);
        sum[DIGITS + 1] += i64::from(term != f64::INFINITY);
        return;
    }
    let (position, mantissa) = parts(term);
    add_at(sum, position, mantissa.into());
}

/// A finite number as a whole one, times 2 to the power of a position less 1074.
#[inline]
fn parts(term: f64) -> (usize, i64) {
    let (exponent, fraction) =
        ((term.to_bits() >> 52 & 0x7ff) as usize, term.to_bits() << 12 >> 12);
    let mantissa = (fraction | u64::from(exponent > 0) << 52) as i64;
    (exponent.saturating_sub(1), if term < 0.0 { -mantissa } else { mantissa })
}

/// Adds a whole number of under 96 bits at a position.
#[inline]
fn add_at(sum: &mut ExactSum, position: usize, whole: i128) {
    let shifted = whole.unsigned_abs() << (position % 32);
    for digit in 0..4 {
        sum[position / 32 + digit] +=
            whole.signum() as i64 * i64::from((shifted >> (32 * digit)) as u32);
    }
}

/// Adds many terms. Those near the largest gather in one register, which is several times quicker.
pub fn add_all(sum: &mut ExactSum, terms: &[f64]) {
    // So many terms of 53 bits, shifted by so much, stay under 96.
    const CHUNK: usize = 1024;
    const REACH: usize = 32;
    for terms in terms.chunks(CHUNK) {
        let largest =
            terms.iter().map(|term| (term.to_bits() >> 52) as u16 & 0x7ff).max().unwrap_or(0);
        let (base, mut whole) = (usize::from(largest).saturating_sub(REACH), 0i128);
        for &term in terms {
            let (position, mantissa) = parts(term);
            match position.checked_sub(base).filter(|_| largest < 0x7ff) {
                Some(shift) => whole += i128::from(mantissa) * i128::from(1i64 << shift),
                None if term == 0.0 => {}
                None => add(sum, term),
            }
        }
        add_at(sum, base, whole);
    }
}

/// The nearest `f64`.
pub fn round(sum: &ExactSum) -> f64 {
    match (sum[DIGITS] > 0, sum[DIGITS + 1] > 0) {
        (true, true) => return f64::NAN,
        (true, false) => return f64::INFINITY,
        (false, true) => return f64::NEG_INFINITY,
        (false, false) => {}
    }
    let carried = |sign: i64| {
        let (mut digits, mut carry) = ([0u32; DIGITS], 0);
        for (digit, value) in digits.iter_mut().zip(sum) {
            carry += sign * value;
            (*digit, carry) = (carry as u32, carry >> 32);
        }
        (carry == 0).then_some((sign as f64, digits))
    };
    let (sign, digits) = carried(1).or_else(|| carried(-1)).expect("one sign is positive");
    let Some(top) = digits.iter().rposition(|&digit| digit != 0) else { return 0.0 };
    let low = top.saturating_sub(2);
    let leading = digits[low..=top].iter().rev().fold(0, |n, &digit| n << 32 | u128::from(digit));
    // One bit stands for all lower digits, which is enough to round correctly.
    let leading = leading | u128::from(digits[..low].iter().any(|&digit| digit != 0));
    let power = 32 * low as i32 - 1074;
    sign * leading as f64 * 2f64.powi(power / 2) * 2f64.powi(power - power / 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_terms_add_up_as_they_do_one_by_one() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (lowest, highest) in [(0, 1), (-5, 5), (-60, 60), (-1074, -1040), (990, 1010)] {
            let term = |_| (rng.f64() - 0.4) * 2f64.powi(rng.i32(lowest..highest) / 2).powi(2);
            let mut terms: Vec<_> = (0..3000).map(term).collect();
            for last in [0.0, f64::MAX, f64::NEG_INFINITY] {
                terms.push(last);
                let (mut together, mut singly) = (ZERO, ZERO);
                add_all(&mut together, &terms);
                terms.iter().for_each(|&term| add(&mut singly, term));
                assert_eq!(round(&together), round(&singly), "{lowest} to {highest}");
            }
        }
    }
}
