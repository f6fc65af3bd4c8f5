//! What tasks spend, in integers so that sums are exact.

use std::fmt;

use serde::de::Error as _;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::limits::USD_MAX;

/// US dollars, exact to twelve decimal places. In JSON it is a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Usd(pub(crate) u128);

impl Usd {
    const PLACES: usize = 12;

    /// The amount as it is written in decimal, or nothing if it is negative, too large or not a number.
    pub fn new(dollars: f64) -> Option<Self> {
        Self::from_decimal(dollars).filter(|_| (0.0..=USD_MAX).contains(&dollars))
    }

    /// Converts the amount's absolute value, without checking it against `USD_MAX`.
    fn from_decimal(dollars: f64) -> Option<Self> {
        // The shortest form is what the host meant; the float's own digits would add noise to large amounts.
        let shortest = dollars.abs().to_string();
        let (whole, fraction) = shortest.split_once('.').unwrap_or((&shortest, ""));
        let tenths: u128 = format!("{whole}{fraction:0<0$.0$}", Self::PLACES + 1).parse().ok()?;
        Some(Self(tenths.checked_add(5)? / 10))
    }

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        format!("{}e-{}", self.0, Self::PLACES).parse().unwrap_or_default()
    }
}

impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_f64().fmt(f)
    }
}

impl Serialize for Usd {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() { to.serialize_f64(self.to_f64()) } else { self.0.serialize(to) }
    }
}

impl<'de> Deserialize<'de> for Usd {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        if from.is_human_readable() {
            Self::new(f64::deserialize(from)?).ok_or_else(|| D::Error::custom("not an amount of dollars"))
        } else {
            u128::deserialize(from).map(Self)
        }
    }
}

/// What is left of a budget, in US dollars: negative if it is overspent. In JSON it is a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Balance(pub(crate) i128);

impl Balance {
    pub(crate) fn of(budget: Usd, spent: Usd) -> Self {
        Self(0_i128.saturating_add_unsigned(budget.0).saturating_sub_unsigned(spent.0))
    }

    /// Whether nothing is left.
    pub fn is_spent(self) -> bool {
        self.0 <= 0
    }

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        format!("{}e-{}", self.0, Usd::PLACES).parse().unwrap_or_default()
    }
}

impl Serialize for Balance {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() { to.serialize_f64(self.to_f64()) } else { self.0.serialize(to) }
    }
}

impl<'de> Deserialize<'de> for Balance {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        if !from.is_human_readable() {
            return i128::deserialize(from).map(Self);
        }
        let dollars = f64::deserialize(from)?;
        let size = Usd::from_decimal(dollars).ok_or_else(|| D::Error::custom("not an amount of dollars"))?;
        Ok(if dollars.is_sign_negative() { Self::of(Usd(0), size) } else { Self::of(size, Usd(0)) })
    }
}

/// Money and tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Spent {
    /// Dollars.
    pub usd: Usd,
    /// Tokens sent to the model, including those read from the provider's cache.
    pub tokens_in: u64,
    /// Tokens that the model wrote.
    pub tokens_out: u64,
    /// How many charges had no price. With any, `usd` is only the part that is known.
    #[serde(default, skip_serializing_if = "crate::json::is_default")]
    pub unpriced: u64,
}

/// JSON leaves out an `unpriced` of 0. A checkpoint's rows have no field names, so they must hold every field.
impl Serialize for Spent {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let has_unpriced = self.unpriced > 0 || !to.is_human_readable();
        let mut fields = to.serialize_struct("Spent", 3 + usize::from(has_unpriced))?;
        fields.serialize_field("usd", &self.usd)?;
        fields.serialize_field("tokens_in", &self.tokens_in)?;
        fields.serialize_field("tokens_out", &self.tokens_out)?;
        if has_unpriced {
            fields.serialize_field("unpriced", &self.unpriced)?;
        }
        fields.end()
    }
}

impl Spent {
    /// The tokens that count towards `max_tokens`.
    pub fn tokens(self) -> u64 {
        self.tokens_in.saturating_add(self.tokens_out)
    }

    /// The sum of the two. Each amount stops at its largest value.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self {
            usd: Usd(self.usd.0.saturating_add(other.usd.0)),
            tokens_in: self.tokens_in.saturating_add(other.tokens_in),
            tokens_out: self.tokens_out.saturating_add(other.tokens_out),
            unpriced: self.unpriced.saturating_add(other.unpriced),
        }
    }

    /// The difference of the two. Each amount stops at zero.
    #[must_use]
    pub fn minus(self, other: Self) -> Self {
        Self {
            usd: Usd(self.usd.0.saturating_sub(other.usd.0)),
            tokens_in: self.tokens_in.saturating_sub(other.tokens_in),
            tokens_out: self.tokens_out.saturating_sub(other.tokens_out),
            unpriced: self.unpriced.saturating_sub(other.unpriced),
        }
    }
}
