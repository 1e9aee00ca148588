//! Turns a kubeconfig's user into headers and a client certificate.

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, header};
use http_body_util::Full;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tower::BoxError;

use super::{
    error::LoginError,
    exec::{self, Attendance},
    kubeconfig::{User, contents, is_set},
    oidc,
    options::ClusterOptions,
    target::{Target, has_own_credentials},
    tls,
    transport::{Body, Route, Transport},
    url,
};
use crate::model::Time;

/// A login that needs no program or file any more.
#[derive(Clone)]
pub struct Credentials {
    server: String,
    route: Route,
    headers: HeaderMap,
    pub expires: Option<Time>,
}

/// A logged-in client of the API server. It has no way to send anything but GET.
#[derive(Clone)]
pub struct Client {
    credentials: Credentials,
    transport: Transport,
}

impl Client {
    pub async fn get(&self, path: &str) -> Result<Response<Body>, BoxError> {
        let mut request = Request::get(format!("{}{path}", self.credentials.server))
            .body(Full::<Bytes>::default())?;
        request.headers_mut().clone_from(&self.credentials.headers);
        self.transport.send(request).await
    }
}

impl Credentials {
    pub fn obtain(
        target: &Target,
        options: &ClusterOptions,
        attendance: Attendance,
    ) -> Result<Self, LoginError> {
        // As in kubectl, nothing that proves who the user is goes over plain http.
        let proof = match url::is_https(&target.url) {
            true => Proof::obtain(target, options, attendance)?,
            false => Proof::default(),
        };
        let mut headers = impersonation(&target.user).ok_or(LoginError::Header("impersonation"))?;
        if let Some(text) = proof.authorization {
            let mut value = HeaderValue::try_from(text).map_err(|_| LoginError::Header("token"))?;
            value.set_sensitive(true);
            headers.insert(header::AUTHORIZATION, value);
        }
        let route = Route {
            proxy: target.proxy.clone(),
            tls: proof.tls.build()?,
            tls_server_name: target.cluster.tls_server_name.clone(),
            wants_gzip: !target.cluster.disable_compression,
        };
        Ok(Self { server: target.server(), route, headers, expires: proof.expires })
    }

    pub fn client(self) -> Client {
        Client { transport: Transport::new(self.route.clone()), credentials: self }
    }
}

/// What proves the user to the server, and the server to the user.
#[derive(Default)]
struct Proof {
    tls: tls::Settings,
    authorization: Option<String>,
    expires: Option<Time>,
}

impl Proof {
    fn obtain(
        Target { cluster, user, url, .. }: &Target,
        options: &ClusterOptions,
        attendance: Attendance,
    ) -> Result<Self, LoginError> {
        let (authority, data) =
            (&cluster.certificate_authority, &cluster.certificate_authority_data);
        let mut tls = tls::Settings {
            authority: contents("certificate-authority", authority, data)?,
            is_insecure: cluster.insecure_skip_tls_verify,
            certificate: contents(
                "client-certificate",
                &user.client_certificate,
                &user.client_certificate_data,
            )?,
            key: Vec::new(),
        };
        if !tls.certificate.is_empty() {
            tls.key = contents("client-key", &user.client_key, &user.client_key_data)?;
        }
        let (mut token, mut expires) = (own_token(user)?, None);
        if let Some(exec) = user.exec.as_ref().filter(|_| !has_own_credentials(user)) {
            let info = exec::cluster_info(cluster, &tls.authority);
            let issued = exec::run(exec, info, options, attendance).map_err(|failure| {
                LoginError::Plugin { command: exec.command.display().to_string(), failure }
            })?;
            tls.certificate = issued.client_certificate_data.unwrap_or_default().into();
            tls.key = issued.client_key_data.unwrap_or_default().into();
            (token, expires) = (issued.token.unwrap_or_default(), issued.expiration_timestamp);
        }
        if let Some(provider) = &user.auth_provider
            && token.is_empty()
            && user.username.is_empty()
        {
            let id = oidc::id_token(provider, &user.origin, options)?;
            (expires, token) = (oidc::expiry(&id), id);
        }
        let authorization = match token.trim() {
            "" if user.username.is_empty() => url::userinfo(url).map(url::basic_auth),
            "" => Some(url::basic_auth((user.username.clone(), user.password.clone()))),
            token => Some(format!("Bearer {token}")),
        };
        Ok(Self { tls, authorization, expires })
    }
}

/// The file's token is the fresher one. The kubeconfig's stands in if the file cannot be read.
fn own_token(user: &User) -> Result<String, LoginError> {
    match contents("token file", &user.token_file, "") {
        Ok(bytes) if is_set(&user.token_file) => Ok(String::from_utf8_lossy(&bytes).into()),
        Err(error) if user.token.is_empty() => Err(error),
        _ => Ok(user.token.clone()),
    }
}

fn impersonation(user: &User) -> Option<HeaderMap> {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    let extras = user.as_user_extra.iter().flat_map(|(key, values)| {
        values
            .iter()
            .map(move |value| (format!("extra-{}", utf8_percent_encode(key, ESCAPED)), value))
    });
    [("user".to_owned(), &user.as_user), ("uid".to_owned(), &user.as_uid)]
        .into_iter()
        .chain(user.as_groups.iter().map(|group| ("group".to_owned(), group)))
        .chain(extras)
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| {
            let name = HeaderName::try_from(format!("impersonate-{name}")).ok()?;
            Some((name, HeaderValue::from_bytes(value.as_bytes()).ok()?))
        })
        .collect()
}
