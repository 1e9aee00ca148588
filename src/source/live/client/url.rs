//! The parts of a URL, as Go's `net/url` gives them.

use base64::{Engine, engine::general_purpose::STANDARD};
use http::Uri;
use percent_encoding::percent_decode_str;

/// An address without a scheme is http, for a server and for a proxy.
pub fn parse(text: &str, schemes: &[&str]) -> Option<Uri> {
    let (scheme, rest) = text.trim().split_once("://").unwrap_or(("http", text.trim()));
    let url: Uri = format!("{}://{rest}", scheme.to_ascii_lowercase()).parse().ok()?;
    let address = url.authority()?.as_str().rsplit('@').next()?;
    let has_bad_port = url.port().is_none() && address.trim_end_matches(':') != url.host()?;
    (schemes.contains(&url.scheme_str()?) && !host(&url).is_empty() && !has_bad_port).then_some(url)
}

pub fn is_https(url: &Uri) -> bool {
    url.scheme_str() == Some("https")
}

/// Without the brackets of an IPv6 address.
pub fn host(url: &Uri) -> &str {
    url.host().unwrap_or_default().trim_matches(['[', ']'])
}

pub fn port(url: &Uri) -> u16 {
    url.port_u16().unwrap_or(match url.scheme_str() {
        Some("http") => 80,
        Some("https") => 443,
        _ => 1080,
    })
}

/// The user name and the password.
pub fn userinfo(url: &Uri) -> Option<(String, String)> {
    let (userinfo, _) = url.authority()?.as_str().rsplit_once('@')?;
    let (name, password) = userinfo.split_once(':').unwrap_or((userinfo, ""));
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decoded(name), decoded(password)))
}

/// A server's address as it may be shown: without a user name, a password or a query.
pub fn without_userinfo(address: &str) -> Option<String> {
    parse(address, &["http", "https"]).as_ref().map(base)
}

/// What a request's path is appended to.
pub fn base(url: &Uri) -> String {
    let host = url.authority().and_then(|it| it.as_str().rsplit('@').next()).unwrap_or_default();
    format!("{}://{host}{}", url.scheme_str().unwrap_or_default(), url.path().trim_end_matches('/'))
}

pub fn basic_auth((name, password): (String, String)) -> String {
    format!("Basic {}", STANDARD.encode(format!("{name}:{password}")))
}
