//! Kubeconfigs, certificates and proxies: what kubectl accepts is accepted, and no more is trusted.

use base64::{Engine, engine::general_purpose::STANDARD};
use rcgen::{BasicConstraints, ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose};
use rustls::pki_types::{CertificateDer, pem::PemObject};

use super::{
    network::{Draft, HOST, Identity},
    *,
};

/// What `openssl x509 -req` makes when it is given no extensions.
const X509_V1: &str = "-----BEGIN CERTIFICATE-----
MIIBFTCBuwIUXGVSdn/5dXhcX4FeCoWzEFLleb0wCgYIKoZIzj0EAwIwDTELMAkG
A1UEAwwCdjEwHhcNMjYxMjMwMDMyODE0WhcNMjcwMTAxMDMyODE0WjANMQswCQYD
VQQDDAJ2MTBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABETYJ/paDo7lf5aL8hRZ
POoN6jnaSs23cwBZe20KTMeSNzG+dWVR4pQ+2zwx5piWehyXMFQJcaYiXz4rpIe1
RFswCgYIKoZIzj0EAwIDSQAwRgIhAJYnR95ufzrviiHV0B9T0NyeOci5lHxJDNmT
VYTZez23AiEA3M8w/cZqdGYqjaBnKyDSO7bdrnwaM7asOZTsRPW8RYY=
-----END CERTIFICATE-----";

fn p521(draft: &mut Draft) {
    draft.key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P521_SHA512).unwrap();
}

fn wrapped(text: &str) -> String {
    STANDARD.encode(text).as_bytes().chunks(76).map(String::from_utf8_lossy).join("\n") + "\n"
}

#[track_caller]
fn expect_trust(identity: &Identity, trusted: &str, is_trusted: bool) {
    let rig = Rig::new(CLUSTER).behind(identity, trusted);
    match rig.load() {
        Ok(_) => assert!(is_trusted),
        Err(error) => assert!(!is_trusted && error.to_string().contains("certificate"), "{error}"),
    }
    assert_eq!(rig.server.requests(|_| true).is_empty(), !is_trusted);
}

#[test]
fn a_server_is_trusted_where_go_trusts_it() {
    let (root, large) = (Authority::new(|_| {}), Authority::new(p521));
    expect_trust(&root.identity, &root.pem(), true);
    expect_trust(&root.issue(Draft::mark_as_ca), &(large.pem() + &root.pem()), true);
    expect_trust(&root.below(Draft::mark_as_ca).issue(|_| {}), &root.pem(), true);
    expect_trust(&large.issue(p521), &large.pem(), true);
    let pinned = root.issue(|_| {});
    expect_trust(&pinned, pinned.chain.strip_suffix(&root.pem()).unwrap(), true);
}

#[test]
fn a_server_is_refused_where_go_refuses_it() {
    let flaws: [fn(&mut Draft); 3] = [
        |it| it.params.not_after = rcgen::date_time_ymd(2001, 1, 1),
        |it| it.params.not_before = rcgen::date_time_ymd(4000, 1, 1),
        |it| it.params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth],
    ];
    let root = Authority::new(|_| {});
    for flaw in flaws {
        let flawed = Authority::new(flaw);
        expect_trust(&root.issue(flaw), &root.pem(), false);
        expect_trust(&flawed.identity, &flawed.pem(), false);
        expect_trust(&flawed.issue(|_| {}), &flawed.pem(), false);
        expect_trust(&flawed.issue(Draft::mark_as_ca), &flawed.pem(), false);
    }
    let same_name =
        |it: &mut Draft| it.params.distinguished_name.push(rcgen::DnType::CommonName, "ca");
    let (own, other) = (Authority::new(same_name), Authority::new(same_name));
    for identity in [&other.identity, &other.issue(|_| {}), &other.issue(Draft::mark_as_ca)] {
        expect_trust(identity, &own.pem(), false);
    }
    let limits: [fn(&mut Draft); 3] = [
        |it| it.params.is_ca = IsCa::ExplicitNoCa,
        |it| it.params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0)),
        |it| it.params.key_usages = vec![KeyUsagePurpose::DigitalSignature],
    ];
    for root in limits.map(Authority::new) {
        expect_trust(&root.below(Draft::mark_as_ca).issue(|_| {}), &root.pem(), false);
    }
}

#[test]
fn the_name_is_checked_unless_the_user_says_not_to() {
    let root = Authority::new(|_| {});
    let mut rig = Rig::new(CLUSTER).behind(&root.identity, &root.pem());
    rig.configure(json!({"tls-server-name": "other.corp.test"}), json!({}));
    assert!(rig.failure().contains("other.corp.test"));
    rig.options.tls_server_name = HOST.into();
    rig.load().unwrap();

    rig.options.tls_server_name = "other.corp.test".into();
    rig.configure(json!({"insecure-skip-tls-verify": true}), json!({}));
    assert!(rig.failure().ends_with("cannot both be set"));
    rig.options.certificate_authority = rig.folder.path().join("ca.crt");
    assert!(rig.failure().contains("other.corp.test"));
    (rig.options.certificate_authority, rig.options.insecure_skip_tls_verify) = ("".into(), true);
    rig.load().unwrap();
}

#[test]
fn a_client_certificate_of_any_version_or_curve_is_presented() {
    let (mut rig, root) = (Rig::secure(), Authority::new(|_| {}));
    let clients = rig.https.as_ref().unwrap().clients.clone();
    let is_presented = |identity: &Identity| {
        *clients.0.lock().unwrap()
            == *CertificateDer::from_pem_slice(identity.chain.as_bytes()).unwrap()
    };
    for identity in [root.issue(p521), Identity { chain: X509_V1.into(), ..root.issue(|_| {}) }] {
        let (chain, key) = (wrapped(&identity.chain), wrapped(&identity.key));
        rig.configure(json!({}), json!({"client-certificate-data": chain, "client-key-data": key}));
        rig.load().unwrap();
        assert!(is_presented(&identity));
    }
    let by_flag = root.issue(|_| {});
    rig.options.client_certificate = rig.write("crt", &by_flag.chain);
    assert!(rig.failure().contains("the TLS settings cannot be used"));
    rig.options.client_key = rig.write("key", &by_flag.key);
    rig.load().unwrap();
    assert!(is_presented(&by_flag));
}

#[test]
fn an_empty_or_null_field_is_unset() {
    let mut rig = Rig::secure();
    let first = rig.write("first", "clusters: null\ncurrent-context: \"\"\nusers:\n");
    let files =
        [first, rig.folder.path().join("absent"), std::mem::take(&mut rig.options.kubeconfig)];
    rig.set("KUBECONFIG", std::env::join_paths(files).unwrap());
    for empty in [json!(""), json!(null)] {
        let unset = |names: &str| Value::from_iter(names.split(' ').map(|it| (it, empty.clone())));
        let mut user = unset("client-certificate client-key client-key-data tokenFile username as");
        user["token"] = "first".into();
        rig.configure(unset("certificate-authority-data proxy-url tls-server-name"), user);
        rig.expect_header("bearer first", true);
        rig.expect_header("impersonate", false);
    }
}

#[test]
fn a_socks_or_http_proxy_resolves_the_name_and_gets_its_password() {
    let mut rig = Rig::secure();
    let server = rig.https.as_ref().unwrap().address;
    let (socks, tunnel) = (network::socks_proxy(server), network::tunnel_proxy(server));
    rig.configure(json!({"server": format!("https://{HOST}")}), json!({"token": "first"}));
    for proxy in [format!("socks5://jo:p%40ss@{socks}"), format!("jo:p%40ss@{tunnel}")] {
        rig.set("HTTPS_PROXY", proxy);
        rig.expect_header("bearer first", true);
        rig.expect_header("proxy-authorization", false);
    }
}

#[test]
fn proxy_url_outranks_the_variables_and_forwards_plain_requests() {
    let mut rig = Rig::new(CLUSTER);
    rig.set("NO_PROXY", "*");
    let proxy = format!("http://jo:p@{}", rig.server.address);
    rig.configure(
        json!({"server": format!("http://{HOST}/k8s/c-1/"), "proxy-url": proxy}),
        json!({}),
    );
    rig.expect_header(&format!("get http://{HOST}/k8s/c-1/"), true);
    rig.expect_header("proxy-authorization: basic am86cA==", true);
}
