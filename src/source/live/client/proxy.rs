//! Which proxy the variables choose for a URL, by the rules of Go's `httpproxy`.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

use super::{environment::Environment, error::KubeconfigError, url};

pub fn parse(text: &str, setting: &'static str) -> Result<Uri, KubeconfigError> {
    url::parse(text, &["http", "https", "socks5", "socks5h"])
        .ok_or(KubeconfigError::ProxyUrl(setting))
}

pub fn for_url(target: &Uri, environment: &Environment) -> Result<Option<Uri>, KubeconfigError> {
    let first = |names: [&'static str; 2]| {
        names.into_iter().find_map(|name| Some((name, environment.text(name)?)))
    };
    let (host, port) = (url::host(target).to_ascii_lowercase(), url::port(target));
    let address = host.parse::<IpAddr>().ok().map(|it| it.to_canonical());
    let exemptions = first(["NO_PROXY", "no_proxy"]).unwrap_or_default().1.to_ascii_lowercase();
    if host == "localhost"
        || address.is_some_and(|it| it.is_loopback())
        || exemptions.split(',').any(|entry| exempts(entry.trim(), &host, address, port))
    {
        return Ok(None);
    }
    let names = if url::is_https(target) {
        ["HTTPS_PROXY", "https_proxy"]
    } else {
        ["HTTP_PROXY", "http_proxy"]
    };
    first(names).map(|(name, text)| parse(text, name)).transpose()
}

/// Whether one entry of `NO_PROXY` covers the host.
fn exempts(entry: &str, host: &str, address: Option<IpAddr>, port: u16) -> bool {
    if let Ok(network) = entry.parse::<IpNet>() {
        return address.is_some_and(|it| network.contains(&it));
    }
    let (name, own_port) = match entry.rsplit_once(':') {
        Some((name, port)) if entry.parse::<IpAddr>().is_err() => (name, port),
        _ => (entry, ""),
    };
    let covers_host = match name.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(own) => address == Some(own.to_canonical()),
        Err(_) if name.is_empty() || address.is_some() => false,
        Err(_) => match name.strip_prefix("*.").or(name.strip_prefix('.')) {
            Some(domain) => host.ends_with(&format!(".{domain}")),
            None => host == name || host.ends_with(&format!(".{name}")),
        },
    };
    entry == "*" || covers_host && (own_port.is_empty() || own_port == port.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(target: &str, variables: &[(&'static str, &str)]) -> Option<String> {
        let variables = variables.iter().map(|&(name, value)| (name, value.into())).collect();
        let environment = Environment { variables, ..Environment::default() };
        for_url(&target.parse().unwrap(), &environment).unwrap().as_ref().map(url::base)
    }

    #[test]
    fn each_scheme_has_its_own_variable() {
        let both = [("HTTPS_PROXY", ""), ("https_proxy", "a:1"), ("HTTP_PROXY", "socks5://b")];
        assert_eq!(chosen("https://api.test", &both).unwrap(), "http://a:1");
        assert_eq!(chosen("http://api.test", &both).unwrap(), "socks5://b");
        assert_eq!(chosen("https://api.test", &[("HTTP_PROXY", "b")]), None);
        assert_eq!(chosen("http://api.test", &[("HTTPS_PROXY", "a")]), None);
        for local in ["https://localhost:1", "https://127.0.0.2", "https://[::1]:6443"] {
            assert_eq!(chosen(local, &both), None);
        }
    }

    #[test]
    fn no_proxy_exempts_what_it_does_in_go() {
        for (target, direct, proxied) in [
            (
                "https://api.corp.test:6443",
                "*|x, api.corp.test|api.corp.test:6443|corp.test|.corp.test|*.corp.test|API.Corp.Test",
                ",|192.0.2.0/24|api.corp.test:1|orp.test|.api.corp.test|corp.test:1|*corp.test|:6443",
            ),
            ("https://192.0.2.7", "*|192.0.2.7|192.0.2.7:443|192.0.2.1/24", "2.7|192.0.2.7:80"),
            (
                "https://[2001:db8::1]:8",
                "2001:db8::1|[2001:db8::1]:8|2001:db8::/32",
                "[2001:db8::1]:9|0.0.0.0/0",
            ),
        ] {
            for (lists, is_proxied) in [(direct, false), (proxied, true)] {
                for list in lists.split('|') {
                    let proxy = chosen(target, &[("HTTPS_PROXY", "p"), ("no_proxy", list)]);
                    assert_eq!(proxy.is_some(), is_proxied, "{target} with {list}");
                }
            }
        }
    }
}
