//! IP addresses, CIDRs and URLs.

use std::{collections::HashMap, net::IpAddr};

use cel::{
    DeclarationError, Env,
    common::{
        types::{CelBool, CelInt, CelList, CelMap, CelMapKey, CelString, Type},
        value::{StaticVal, Val},
    },
};
use http::Uri;
use ipnet::IpNet;
use itertools::Itertools;

use super::declare::{Outcome, functions, invalid};
use crate::cel::values::opaque;

#[derive(Clone, Debug, PartialEq)]
struct Ip(IpAddr);
opaque!(Ip, "net.IP");

#[derive(Clone, Debug, PartialEq)]
struct Cidr(IpNet);
opaque!(Cidr, "net.CIDR");

#[derive(Clone, Debug, PartialEq)]
struct Url(Uri);
opaque!(Url, "kubernetes.URL");

pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    functions! { env:
        add_overload "ip" (text: CelString) -> Ip = Ip(ip(text)?);
        add_overload "isIP" (text: CelString) -> CelBool = ip(text).is_ok();
        add_overload "ip.isCanonical" (text: CelString) -> CelBool = (ip(text)?.to_string() == text.inner());
        add_overload "string" (it: Ip) -> CelString<'static> = it.0.to_string();
        add_member_overload "family" (it: Ip) -> CelInt = if it.0.is_ipv4() { 4i64 } else { 6 };
        add_member_overload "isUnspecified" (it: Ip) -> CelBool = it.0.is_unspecified();
        add_member_overload "isLoopback" (it: Ip) -> CelBool = it.0.is_loopback();
        add_member_overload "isLinkLocalUnicast" (it: Ip) -> CelBool = it.is_link_local_unicast();
        add_member_overload "isLinkLocalMulticast" (it: Ip) -> CelBool = it.is_link_local_multicast();
        add_member_overload "isGlobalUnicast" (it: Ip) -> CelBool = it.is_global_unicast();

        add_overload "cidr" (text: CelString) -> Cidr = Cidr(cidr(text)?);
        add_overload "isCIDR" (text: CelString) -> CelBool = cidr(text).is_ok();
        add_overload "string" (it: Cidr) -> CelString<'static> = it.0.to_string();
        add_member_overload "containsIP" (it: Cidr, other: Ip) -> CelBool = it.0.contains(&other.0);
        add_member_overload "containsIP" (it: Cidr, text: CelString) -> CelBool = it.0.contains(&ip(text)?);
        add_member_overload "containsCIDR" (it: Cidr, other: Cidr) -> CelBool = it.0.contains(&other.0);
        add_member_overload "containsCIDR" (it: Cidr, text: CelString) -> CelBool = it.0.contains(&cidr(text)?);
        add_member_overload "ip" (it: Cidr) -> Ip = Ip(it.0.addr());
        add_member_overload "masked" (it: Cidr) -> Cidr = Cidr(it.0.trunc());
        add_member_overload "prefixLength" (it: Cidr) -> CelInt = i64::from(it.0.prefix_len());

        add_overload "url" (text: CelString) -> Url = url(text)?.ok_or_else(|| invalid("url", text))?;
        add_overload "isURL" (text: CelString) -> CelBool = url(text)?.is_some();
        add_member_overload "getScheme" (it: Url) -> CelString<'static> = it.0.scheme_str().unwrap_or_default().to_lowercase();
        add_member_overload "getHost" (it: Url) -> CelString<'static> = it.host_and_port().to_owned();
        add_member_overload "getHostname" (it: Url) -> CelString<'static> = it.0.host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        add_member_overload "getPort" (it: Url) -> CelString<'static> = it.0.port().map(|port| port.as_str().to_owned()).unwrap_or_default();
        add_member_overload "getEscapedPath" (it: Url) -> CelString<'static> = it.path()?.to_owned();
        add_member_overload "getQuery" (it: Url) -> CelMap<'static> = it.query();
    }
    Ok(())
}

/// Kubernetes refuses an IPv4 address that is written as an IPv6 one.
fn ip(text: &str) -> Outcome<IpAddr> {
    let address = text.parse::<IpAddr>().ok().filter(|it| it.to_canonical() == *it);
    address.ok_or_else(|| invalid("ip", text))
}

fn cidr(text: &str) -> Outcome<IpNet> {
    let network = text.split_once('/').and_then(|(address, length)| {
        let length = length.parse::<u8>().ok().filter(|it| it.to_string() == length)?;
        IpNet::new(ip(address).ok()?, length).ok()
    });
    network.ok_or_else(|| invalid("cidr", text))
}

/// `None` for what is plainly no URL. An error where Go's parser may differ from this one.
fn url(text: &str) -> Outcome<Option<Url>> {
    if !text.starts_with('/') && !text.contains([':', '*']) {
        return Ok(None);
    }
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._~:/?[]@&=+,".contains(c);
    let has_port = |uri: &Uri| {
        let authority = uri.authority().map_or("", |it| it.as_str());
        uri.port().is_some() || authority.ends_with(uri.host().unwrap_or_default())
    };
    let is_whole =
        |uri: &Uri| uri.scheme().is_some() || text.starts_with('/') && !text.starts_with("//");
    let uri = text
        .parse::<Uri>()
        .ok()
        .filter(|it| text.chars().all(is_plain) && is_whole(it) && has_port(it));
    uri.map(|it| Some(Url(it))).ok_or_else(|| invalid("url", text))
}

impl Ip {
    fn is_link_local_unicast(&self) -> bool {
        match self.0 {
            IpAddr::V4(address) => address.is_link_local(),
            IpAddr::V6(address) => address.is_unicast_link_local(),
        }
    }

    fn is_link_local_multicast(&self) -> bool {
        match self.0 {
            IpAddr::V4(address) => address.octets().starts_with(&[224, 0, 0]),
            IpAddr::V6(address) => address.segments()[0] & 0xff0f == 0xff02,
        }
    }

    fn is_global_unicast(&self) -> bool {
        let is_broadcast = matches!(self.0, IpAddr::V4(address) if address.is_broadcast());
        let is_local = self.0.is_loopback() || self.is_link_local_unicast();
        !(is_broadcast || is_local || self.0.is_unspecified() || self.0.is_multicast())
    }
}

impl Url {
    fn host_and_port(&self) -> &str {
        self.0.authority().and_then(|it| it.as_str().rsplit('@').next()).unwrap_or_default()
    }

    /// This parser gives `/` for an absent path too.
    fn path(&self) -> Outcome<&str> {
        Some(self.0.path()).filter(|&it| it != "/").ok_or_else(|| invalid("getEscapedPath", "/"))
    }

    fn query(&self) -> CelMap<'static> {
        let pairs = form_urlencoded::parse(self.0.query().unwrap_or_default().as_bytes());
        let values = pairs.into_owned().into_group_map().into_iter().map(|(key, values)| {
            let values = values.into_iter().map(|it| Box::new(CelString::from(it)) as Box<dyn Val>);
            (CelMapKey::from(key), Box::new(CelList::from(values.collect_vec())) as Box<dyn Val>)
        });
        values.collect::<HashMap<_, _>>().into()
    }
}
