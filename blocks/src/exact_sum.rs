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
    let (exponent, fraction) =
        ((term.to_bits() >> 52 & 0x7ff) as usize, term.to_bits() << 12 >> 12);
    let mantissa = fraction | u64::from(exponent > 0) << 52;
    // The lowest bit of digit 0 stands for 2^-1074.
    let position = exponent.saturating_sub(1);
    let shifted = u128::from(mantissa) << (position % 32);
    for digit in 0..3 {
        let value = i64::from((shifted >> (32 * digit)) as u32);
        sum[position / 32 + digit] += if term < 0.0 { -value } else { value };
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
