//! Amounts of a resource, such as `250m` or `1.5Gi`.
//!
//! <https://kubernetes.io/docs/reference/kubernetes-api/common-definitions/quantity/>

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub};

use crate::value::Value;

const DECIMAL_SUFFIXES: [(&str, i32); 10] =
    [("n", -9), ("u", -6), ("m", -3), ("", 0), ("k", 3), ("M", 6), ("G", 9), ("T", 12), ("P", 15), ("E", 18)];
const BINARY_SUFFIXES: [(&str, u32); 6] =
    [("Ki", 10), ("Mi", 20), ("Gi", 30), ("Ti", 40), ("Pi", 50), ("Ei", 60)];

/// An exact amount. The server rounds each amount in a list of resources up to a thousandth, so `0.1m` is `1m`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity {
    thousandths: i128,
}

impl Quantity {
    /// Nothing.
    pub const ZERO: Self = Self::whole(0);

    /// This many units.
    pub const fn whole(units: i64) -> Self {
        Self { thousandths: units as i128 * 1000 }
    }

    /// Reads a field, which YAML may have made a number. None if it is absent, or is no quantity.
    pub fn read(value: &Value) -> Option<Self> {
        match value {
            Value::Int(units) => Some(Self::whole(*units)),
            Value::Float(number) => Self::parse(&number.to_string()),
            other => Self::parse(other.as_str()?),
        }
    }

    /// Reads a number with a suffix or an exponent: `2`, `.5`, `100m`, `1Gi`, `12e6`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let end = unsigned.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at(end);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: u128 = [whole, fraction].concat().parse().ok()?;
        let (power_of_two, power_of_ten) = powers_of(suffix)?;

        let scaled = digits.checked_mul(1 << power_of_two)?;
        let shift = i64::from(power_of_ten) + 3 - i64::try_from(fraction.len()).ok()?;
        let factor = 10_u128.saturating_pow(shift.unsigned_abs().try_into().ok()?);
        let size = if shift < 0 { scaled.div_ceil(factor) } else { scaled.checked_mul(factor)? };
        let size = i128::try_from(size).ok()?;
        Some(Self { thousandths: if text.starts_with('-') { -size } else { size } })
    }

    /// The nearest number.
    pub(crate) fn approximately(self) -> f64 {
        self.thousandths as f64 / 1000.0
    }

    /// As the server writes it: a whole number with the largest suffix that allows that, binary if so asked.
    pub(crate) fn canonical(self, is_binary: bool) -> String {
        let binary =
            BINARY_SUFFIXES.iter().filter(|_| is_binary).map(|(suffix, power)| (*suffix, 1000_i128 << power));
        let is_plain = is_binary && self.thousandths % 1000 == 0 && self.thousandths.abs() >= 1_024_000;
        let decimal = DECIMAL_SUFFIXES[2..].iter().filter(|(_, power)| !is_plain || *power <= 0);
        let mut units =
            decimal.map(|(suffix, power)| (*suffix, 10_i128.pow((power + 3).unsigned_abs()))).chain(binary);
        match units.rfind(|(_, size)| self.thousandths % size == 0) {
            Some((suffix, size)) if !self.is_zero() => format!("{}{suffix}", self.thousandths / size),
            _ => "0".into(),
        }
    }

    /// Whether it is nothing.
    pub fn is_zero(self) -> bool {
        self == Self::ZERO
    }

    /// Whether it is more than `ratio` times `base`.
    pub fn exceeds_multiple(self, ratio: Self, base: Self) -> bool {
        self.thousandths.saturating_mul(1000) > ratio.thousandths.saturating_mul(base.thousandths)
    }
}

/// The powers of two and of ten that a suffix stands for.
fn powers_of(suffix: &str) -> Option<(u32, i32)> {
    if let Some((_, power)) = BINARY_SUFFIXES.iter().find(|(name, _)| *name == suffix) {
        return Some((*power, 0));
    }
    match DECIMAL_SUFFIXES.iter().find(|(name, _)| *name == suffix) {
        Some((_, power)) => Some((0, *power)),
        None => Some((0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?)),
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { thousandths: self.thousandths.saturating_add(other.thousandths) }
    }
}

impl AddAssign for Quantity {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { thousandths: self.thousandths.saturating_sub(other.thousandths) }
    }
}

impl Mul<u32> for Quantity {
    type Output = Self;

    fn mul(self, count: u32) -> Self {
        Self { thousandths: self.thousandths.saturating_mul(count.into()) }
    }
}

impl Sum for Quantity {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

/// Writes the shortest whole number with a suffix: `1500m`, `2G`, `1536Mi`.
impl fmt::Display for Quantity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.thousandths % 1000 != 0 {
            return write!(formatter, "{}m", self.thousandths);
        }
        let units = self.thousandths / 1000;
        let decimal = DECIMAL_SUFFIXES
            .into_iter()
            .filter_map(|(suffix, power)| Some((suffix, 10_i128.pow(power.try_into().ok()?))));
        let binary = BINARY_SUFFIXES.into_iter().map(|(suffix, power)| (suffix, 1 << power));
        let exact = decimal.chain(binary).filter(|(_, size)| units != 0 && units % size == 0);
        let (suffix, size) = exact.max_by_key(|(_, size)| *size).unwrap_or(("", 1));
        write!(formatter, "{}{suffix}", units / size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_gives_its_exact_amount() {
        let cases = [
            ("0", "0"),
            ("2", "2"),
            ("+.5", "500m"),
            ("1.", "1"),
            ("0.1m", "1m"),
            ("1500000u", "1500m"),
            ("1n", "1m"),
            ("-1.5", "-1500m"),
            ("1.5Gi", "1536Mi"),
            ("1000M", "1G"),
            ("12e6", "12M"),
            ("1E-2", "10m"),
            ("1E", "1E"),
            ("7Ei", "7Ei"),
            ("9007199254740993", "9007199254740993"),
        ];
        for (written, shortest) in cases {
            assert_eq!(Quantity::parse(written).unwrap().to_string(), shortest, "{written}");
        }
    }

    #[test]
    fn other_text_is_no_quantity() {
        for written in ["", "Gi", "1K", "1gi", "1.2.3", "1 Gi", "--1", "1e", "1e999", "${CPU}"] {
            assert_eq!(Quantity::parse(written), None, "{written}");
        }
    }

    #[test]
    fn sums_have_no_rounding_error() {
        let [tenth, fifth, whole] = [0.1, 0.2, 0.3].map(|it| Quantity::read(&Value::Float(it)).unwrap());
        assert_eq!([tenth + fifth, tenth * 3, whole + fifth - fifth], [whole; 3]);
        assert!(!whole.exceeds_multiple(Quantity::whole(3), tenth));
        assert!(whole.exceeds_multiple(Quantity::parse("2.999").unwrap(), tenth));
    }
}
