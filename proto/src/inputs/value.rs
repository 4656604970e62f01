//! The kinds of value that an input can take.

use std::time::Duration;

use outrider_gates::Blocklist;
use outrider_paper::ArxivId;
use url::Url;

pub trait Value: Sized {
    /// What to type, for help and errors.
    fn expected() -> String;
    fn parse(text: &str) -> Result<Self, String>;
}

fn expecting<T: Value>(parsed: Option<T>) -> Result<T, String> {
    parsed.ok_or_else(|| format!("Give {}.", T::expected()))
}

macro_rules! value {
    ($type:ty, $expected:expr, $parse:expr) => {
        impl Value for $type {
            fn expected() -> String {
                $expected.into()
            }
            fn parse(text: &str) -> Result<Self, String> {
                let parse: fn(&str) -> Option<Self> = $parse;
                expecting(parse(text))
            }
        }
    };
}

macro_rules! choices {
    ($($name:ident { $($variant:ident),* })*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
        #[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
        pub enum $name { $($variant),* }

        value!(
            $name,
            format!("one of {}", <$name as strum::VariantNames>::VARIANTS.join(", ")),
            |text| text.replace('_', "-").parse().ok()
        );
    )*};
}

choices! {
    Mode { Recommend, Brief, Fidelity, Convention, Test, IssueConvention, WeeklySummary, Smoke }
    Publish { Pr, Branch }
    Agent { Claude, Codex, Backboard }
    Provider { Anthropic, Openai, Zai, Moonshot, Openrouter, Custom }
    Confidence { High, Moderate, Low }
    DraftMode { Always, OnTestFailure, Never }
    Lookback { Today, Week, Month }
    TestIntegrationPolicy { Strict, Soft, Off }
    FidelityPolicy { Block, Advisory, Off }
    Coverage { Observe, Enforce, Off }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Dollars(pub f64);

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Repairs(pub u32);

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PoolSize(pub usize);

/// A paper, and the version if one was named.
#[derive(Debug, Clone, PartialEq)]
pub struct Pin(pub ArxivId, pub Option<u32>);

/// A name that is safe as a command's argument and in a git refspec.
#[derive(Debug, Clone, PartialEq)]
pub struct Name(pub String);

value!(String, "text", |text| Some(text.into()));
value!(u64, "a whole number", |text| text.parse().ok());
value!(bool, "true or false", |text| match &*text.to_lowercase() {
    "true" | "1" | "yes" | "on" => Some(true),
    "false" | "0" | "no" | "off" => Some(false),
    _ => None,
});
value!(Duration, "seconds, from 1 to 86400", |text| {
    let seconds = text.parse().ok().filter(|n| (1..=86_400).contains(n));
    seconds.map(Duration::from_secs)
});
value!(Dollars, "US dollars above zero, such as 2.50", |text| {
    let amount = text.trim_start_matches('$').parse().ok();
    amount
        .filter(|usd: &f64| usd.is_finite() && *usd > 0.0)
        .map(Dollars)
});
value!(Repairs, "a number from 0 to 5", |text| {
    text.parse().ok().filter(|n| *n <= 5).map(Repairs)
});
value!(PoolSize, "a number from 1 to 100", |text| {
    text.parse()
        .ok()
        .filter(|n| (1..=100).contains(n))
        .map(PoolSize)
});
value!(Name, "a name with no spaces or wildcards", |text| {
    let odd = text.contains(|c: char| c.is_whitespace() || c.is_control() || "*?\\".contains(c));
    (!odd && !text.starts_with('-') && text.len() <= 250).then(|| Name(text.into()))
});
value!(
    Url,
    "an http or https URL with no password or query",
    |text| {
        let url = Url::parse(text).ok()?;
        let plain = url.username().is_empty() && url.password().is_none() && url.query().is_none();
        (plain && matches!(url.scheme(), "http" | "https")).then_some(url)
    }
);

impl Value for Pin {
    fn expected() -> String {
        "an arXiv id or link".into()
    }

    fn parse(text: &str) -> Result<Self, String> {
        let (id, version) = ArxivId::with_version(text).map_err(|bad| bad.to_string())?;
        Ok(Self(id, version))
    }
}

impl Value for Blocklist {
    fn expected() -> String {
        "comma-separated globs".into()
    }

    fn parse(text: &str) -> Result<Self, String> {
        Blocklist::parse(text).map_err(|error| error.to_string())
    }
}

impl<T: Value> Value for Option<T> {
    fn expected() -> String {
        T::expected()
    }

    fn parse(text: &str) -> Result<Self, String> {
        (!text.is_empty()).then(|| T::parse(text)).transpose()
    }
}
