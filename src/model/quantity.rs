//! Kubernetes quantities, parsed exactly.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const NANOS: i128 = 1_000_000_000;
const DECIMAL: [(&str, i64); 10] = [
    ("", 0),
    ("m", -3),
    ("k", 3),
    ("M", 6),
    ("G", 9),
    ("T", 12),
    ("P", 15),
    ("E", 18),
    ("u", -6),
    ("n", -9),
];
const BINARY: [(&str, u32); 6] =
    [("Ki", 10), ("Mi", 20), ("Gi", 30), ("Ti", 40), ("Pi", 50), ("Ei", 60)];
/// As many digits as still fit 128 bits after the largest binary suffix.
const SIGNIFICANT_DIGITS: usize = 20;

/// A count of billionths. Absurd values saturate.
// Packed, so that an entry of a resource list stays at 32 bytes.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(8))]
pub struct Quantity {
    nanos: i128,
    /// Whether it was written with a suffix such as `Gi`. Only `canonical` reads it.
    is_binary: bool,
}

impl Quantity {
    pub const ZERO: Self = Self::from_nanos(0);

    pub const fn from_units(units: i64) -> Self {
        Self::from_nanos(units as i128 * NANOS)
    }

    pub const fn from_millis(millis: i64) -> Self {
        Self::from_nanos(millis as i128 * (NANOS / 1000))
    }

    pub const fn from_nanos(nanos: i128) -> Self {
        Self { nanos, is_binary: false }
    }

    pub fn nanos(self) -> i128 {
        self.nanos
    }

    /// Whole units, rounded away from zero.
    pub fn units(self) -> i64 {
        self.rounded(NANOS)
    }

    /// Thousandths, rounded away from zero.
    pub fn millis(self) -> i64 {
        self.rounded(NANOS / 1000)
    }

    pub fn times(self, count: usize) -> Self {
        Self { nanos: self.nanos.saturating_mul(count as i128), ..self }
    }

    /// As the API server prints it: in the notation that it was written in, which for a sum is
    /// that of the first term that is not zero.
    pub fn canonical(self) -> String {
        let is_binary =
            self.is_binary && self.nanos % NANOS == 0 && self.units().unsigned_abs() >= 1024;
        let fits = |&(suffix, step): &(&str, i128)| {
            self.nanos % step == 0 && (suffix.is_empty() || suffix.ends_with('i') == is_binary)
        };
        let largest = steps().filter(fits).max_by_key(|&(_, step)| step);
        let (suffix, step) = largest.filter(|_| self != Self::ZERO).unwrap_or(("", NANOS));
        format!("{}{suffix}", self.nanos / step)
    }

    fn rounded(self, step: i128) -> i64 {
        let steps = self.nanos / step + (self.nanos % step).signum();
        steps.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }
}

impl std::ops::Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let first = if self == Self::ZERO { other } else { self };
        Self { nanos: self.nanos.saturating_add(other.nanos), ..first }
    }
}

impl std::ops::Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { nanos: self.nanos.saturating_sub(other.nanos), ..self }
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos() == other.nanos()
    }
}

impl Eq for Quantity {}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.nanos().cmp(&other.nanos())
    }
}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl std::hash::Hash for Quantity {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_i128(self.nanos);
    }
}

/// Each suffix, with the billionths that it stands for.
fn steps() -> impl Iterator<Item = (&'static str, i128)> {
    let decimal = DECIMAL.map(|(suffix, exponent)| (suffix, 10i128.pow((exponent + 9) as u32)));
    decimal.into_iter().chain(BINARY.map(|(suffix, shift)| (suffix, NANOS << shift)))
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a quantity such as 500m, 2 or 1.5Gi")]
pub struct QuantityError(String);

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let nanos = parse(text.trim()).ok_or_else(|| QuantityError(text.to_owned()))?;
        Ok(Self { nanos, is_binary: text.trim().ends_with('i') })
    }
}

fn parse(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
    let (number, suffix) = unsigned.split_at(end);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') || whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let (shift, exponent) = scale(suffix)?;

    let mut digits = whole.bytes().chain(fraction.bytes()).skip_while(|&digit| digit == b'0');
    let leading = digits
        .by_ref()
        .take(SIGNIFICANT_DIGITS)
        .fold(0, |sum, digit| sum * 10 + u128::from(digit - b'0'));
    let (dropped, inexact) =
        digits.fold((0, false), |(count, inexact), digit| (count + 1, inexact || digit != b'0'));
    let mantissa = (leading + u128::from(inexact)) << shift;

    let exponent = exponent + 9 + dropped - fraction.len() as i64;
    let power = 10u128.saturating_pow(exponent.unsigned_abs().min(40) as u32);
    let nanos =
        if exponent < 0 { mantissa.div_ceil(power) } else { mantissa.saturating_mul(power) };
    let nanos = i128::try_from(nanos).unwrap_or(i128::MAX);
    Some(if text.starts_with('-') { -nanos } else { nanos })
}

/// A suffix as a power of two and a power of ten.
fn scale(suffix: &str) -> Option<(u32, i64)> {
    let binary = BINARY.iter().find(|(name, _)| *name == suffix).map(|&(_, shift)| (shift, 0));
    let decimal =
        || DECIMAL.iter().find(|(name, _)| *name == suffix).map(|&(_, exponent)| (0, exponent));
    binary
        .or_else(decimal)
        .or_else(|| Some((0, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into())))
}

/// The shortest exact spelling without a decimal point.
impl fmt::Display for Quantity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let exact = steps().filter(|(_, step)| self.nanos % step == 0);
        let spellings = exact.map(|(suffix, step)| format!("{}{suffix}", self.nanos / step));
        out.pad(&spellings.min_by_key(String::len).unwrap_or_default())
    }
}

impl fmt::Debug for Quantity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(StringOrNumber)
    }
}

struct StringOrNumber;

impl de::Visitor<'_> for StringOrNumber {
    type Value = Quantity;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a quantity such as 500m, 2 or 1.5Gi")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Quantity, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_i64<E>(self, units: i64) -> Result<Quantity, E> {
        Ok(Quantity::from_units(units))
    }

    fn visit_u64<E>(self, units: u64) -> Result<Quantity, E> {
        Ok(Quantity::from_nanos(i128::from(units) * NANOS))
    }

    // A float prints as the shortest decimal that reads back the same, which is what was typed.
    fn visit_f64<E: de::Error>(self, units: f64) -> Result<Quantity, E> {
        self.visit_str(&units.to_string())
    }

    fn visit_unit<E>(self) -> Result<Quantity, E> {
        Ok(Quantity::ZERO)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quantity(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn every_suffix_scales_exactly() {
        for (text, millis) in [
            ("7.91", 7910),
            ("100m", 100),
            (".5", 500),
            ("5.", 5000),
            ("+1k", 1_000_000),
            ("-2", -2000),
            ("1Ki", 1_024_000),
            ("0.9Gi", 966_367_641_600),
            ("3e9", 3_000_000_000_000),
            ("15E-1", 1500),
            ("1n", 1),
            ("0.00000000000000000000000000000000000000000001", 1),
            ("1.0000000000000000000000001", 1001),
        ] {
            assert_eq!(quantity(text).millis(), millis, "{text}");
        }
        assert_eq!(quantity("1E").units(), 1_000_000_000_000_000_000);
    }

    #[test]
    fn fractions_of_a_unit_round_up() {
        assert_eq!(quantity("400m").units(), 1);
        assert_eq!((quantity("100m") + quantity("100m")).units(), 1);
    }

    #[test]
    fn huge_values_saturate() {
        for text in ["1e2000000000", "99999999999999999999999999999999999999999999Ei"] {
            assert_eq!(quantity(text).units(), i64::MAX);
        }
        assert_eq!(quantity("0e2000000000"), Quantity::ZERO);
    }

    #[test]
    fn malformed_text_is_refused() {
        for text in ["", "Gi", "1K", "1GB", "1.2.3", "1 Gi", "--1", "1e", "1e1.5", "."] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_sum_is_printed_in_the_notation_of_its_first_term() {
        for (terms, canonical) in [
            (["0", "1.5Gi"], "1536Mi"),
            (["0.5", "0"], "500m"),
            (["128Mi", "500M"], "634217728"),
            (["2G", "256Mi"], "2268435456"),
            (["256Mi", "2G"], "2215269Ki"),
        ] {
            assert_eq!((quantity(terms[0]) + quantity(terms[1])).canonical(), canonical);
        }
    }

    #[test]
    fn it_prints_as_people_write_it() {
        for text in ["0", "2", "1500m", "10G", "10Gi", "512Mi", "7291996Ki", "110"] {
            assert_eq!(quantity(text).to_string(), text);
        }
    }
}
