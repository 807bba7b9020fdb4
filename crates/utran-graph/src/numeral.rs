//! Numbers as people write them: `12`, `0.25`, `10_000` or `1e-3`.

use crate::Number;

/// The most digits that a number may have once its exponent is written out.
pub const MAX_DIGITS: u32 = 18;

/// Returns the exact value of a numeral without a sign. There is none if the text is no numeral, or has too many
/// digits.
pub fn value(text: &str) -> Option<Number> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    let fraction = ungrouped(fraction)?;
    let digits = ungrouped(whole)? + &fraction;
    let significant = digits.trim_matches('0');
    let exponent = i64::from(exponent.parse::<i32>().ok()?);
    if significant.is_empty() {
        return Some(0.into());
    }
    let zeros = digits.len() - digits.trim_end_matches('0').len();
    let power = exponent + zeros as i64 - fraction.len() as i64;
    let width = (significant.len() as i64 + power.max(0)).max(-power);
    if width > MAX_DIGITS.into() {
        return None;
    }
    Some(Number::from(10).pow(power as i32) * significant.parse::<i128>().ok()?)
}

/// Returns the whole number that a text stands for, with or without a sign, if it fits the type.
pub fn integer<T: TryFrom<i128>>(text: &str) -> Option<T> {
    let spelled_out = || {
        let number = text.strip_prefix('-').map_or_else(|| value(text), |magnitude| Some(-value(magnitude)?))?;
        number.is_integer().then(|| number.to_integer())
    };
    // Plain digits may be more than a numeral's, as those of a seed are.
    text.parse().ok().or_else(spelled_out)?.try_into().ok()
}

/// Returns the digits alone, if every `_` stands between two of them.
fn ungrouped(digits: &str) -> Option<String> {
    let is_group = |group: &str| !group.is_empty() && group.bytes().all(|byte| byte.is_ascii_digit());
    digits.split('_').all(is_group).then(|| digits.replace('_', ""))
}
