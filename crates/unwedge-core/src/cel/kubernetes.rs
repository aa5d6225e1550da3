//! The types that Kubernetes adds to CEL: quantities, URLs, IP addresses and CIDR ranges.

use std::net::IpAddr;
use std::sync::LazyLock;

use regex::Regex;

use super::Stop;
use super::val::{Outcome, Val, data};
use crate::value::{Value, text};

static URL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:([a-zA-Z][a-zA-Z0-9+.-]*)://(?:[^/?#@\s]*@)?((\[[^\]]*\]|[^/?#:\s]*)(?::(\d*))?))?(/[^?#]*)?(?:[?#].*)?$")
        .expect("the pattern is valid")
});

pub(super) fn call(function: &str, arguments: &[Val]) -> Option<Outcome> {
    use Val::{Cidr, Data, Ip, Quantity, Url};
    let parsed = |value: Option<Val>| {
        value.ok_or_else(|| Stop::error(text!("{function}() cannot parse its argument")))
    };
    Some(match (function, arguments) {
        ("quantity", [Data(Value::Text(text))]) => parsed(quantity(text)),
        ("isQuantity", [Data(Value::Text(text))]) => data(quantity(text).is_some()),
        ("isGreaterThan", [Quantity(a), Quantity(b)]) => data(a > b),
        ("isLessThan", [Quantity(a), Quantity(b)]) => data(a < b),
        ("compareTo", [Quantity(a), Quantity(b)]) => data(a.total_cmp(b) as i64),
        ("sign", [Quantity(a)]) => data(a.total_cmp(&0.0) as i64),
        ("add", [Quantity(a), Quantity(b)]) => Ok(Quantity(a + b)),
        ("sub", [Quantity(a), Quantity(b)]) => Ok(Quantity(a - b)),
        ("isInteger", [Quantity(a)]) => data(a.fract() == 0.0),
        ("asInteger", [Quantity(a)]) => parsed((a.fract() == 0.0).then_some(Data(Value::Int(*a as i64)))),
        ("asApproximateFloat", [Quantity(a)]) => data(Value::Float(*a)),

        ("url", [Data(Value::Text(text))]) => parsed(is_url(text).then(|| Url(text.clone()))),
        ("isURL", [Data(Value::Text(text))]) => data(is_url(text)),
        ("getScheme", [Url(url)]) => data(url_part(url, 1).to_ascii_lowercase()),
        ("getHost", [Url(url)]) => data(url_part(url, 2)),
        ("getHostname", [Url(url)]) => data(url_part(url, 3).trim_matches(['[', ']'])),
        ("getPort", [Url(url)]) => data(url_part(url, 4)),

        ("ip", [Data(Value::Text(text))]) => parsed(text.parse().ok().map(Ip)),
        ("isIP", [Data(Value::Text(text))]) => data(text.parse::<IpAddr>().is_ok()),
        ("cidr", [Data(Value::Text(text))]) => parsed(cidr(text)),
        ("isCIDR", [Data(Value::Text(text))]) => data(cidr(text).is_some()),
        ("family", [Ip(address)]) => data(if address.is_ipv4() { 4 } else { 6 }),
        ("isLoopback", [Ip(address)]) => data(address.is_loopback()),
        ("isUnspecified", [Ip(address)]) => data(address.is_unspecified()),
        ("ip", [Cidr(address, _)]) => Ok(Ip(*address)),
        ("prefixLength", [Cidr(_, length)]) => data(i64::from(*length)),
        ("containsIP", [Cidr(network, length), Ip(address)]) => {
            data(shares_prefix(*network, *address, *length))
        }
        ("containsIP", [Cidr(network, length), Data(Value::Text(text))]) => {
            parsed(text.parse().ok().map(|address| Data(shares_prefix(*network, address, *length).into())))
        }
        _ => return None,
    })
}

fn quantity(text: &str) -> Option<Val> {
    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip((1..).map(|power| 1024f64.powi(power)));
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].into_iter().zip(-3..);
    let number =
        |suffix: &str| text.strip_suffix(suffix)?.parse::<f64>().ok().filter(|number| number.is_finite());
    let scaled_binary = binary.filter_map(|(suffix, factor)| Some(number(suffix)? * factor));
    // Dividing keeps 100m equal to 0.1, which multiplying by 0.001 would not.
    let scaled_decimal = decimal.filter_map(|(suffix, power): (_, i32)| {
        let factor = 1000f64.powi(power.abs());
        number(suffix).map(|number| if power < 0 { number / factor } else { number * factor })
    });
    scaled_binary.chain(scaled_decimal).next().map(Val::Quantity)
}

fn is_url(text: &str) -> bool {
    !text.is_empty() && !text.starts_with(['?', '#']) && URL.is_match(text)
}

fn url_part(url: &str, group: usize) -> &str {
    URL.captures(url).and_then(|parts| parts.get(group)).map_or("", |part| part.as_str())
}

fn cidr(text: &str) -> Option<Val> {
    let (address, length) = text.split_once('/')?;
    let (address, length): (IpAddr, u32) = (address.parse().ok()?, length.parse().ok()?);
    (length <= if address.is_ipv4() { 32 } else { 128 }).then_some(Val::Cidr(address, length))
}

fn shares_prefix(network: IpAddr, address: IpAddr, length: u32) -> bool {
    match (network, address) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros() >= length,
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros() >= length,
        _ => false,
    }
}
