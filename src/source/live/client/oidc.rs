//! The `oidc` auth provider.
//!
//! An issuer may take each refresh token only once. Spending one without saving the next would lock
//! kubectl out, so the save is rehearsed before the token is sent.

use std::{fs::File, path::Path, time::Duration};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use bytes::Bytes;
use http::{Request, Uri, header};
use http_body_util::Full;
use serde::Deserialize;
use tower::BoxError;

use super::{
    error::{LoginError, RefreshFailure, root_cause},
    kubeconfig::{AuthProvider, Kubeconfig, Origin, contents},
    options::ClusterOptions,
    proxy,
    save_tokens::{self, Tokens},
    tls,
    transport::{Route, Transport, read_body},
    url,
};
use crate::model::Time;

/// The fields of the issuer's metadata, its tokens and its refusals.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    token_endpoint: Option<String>,
    id_token: Option<String>,
    refresh_token: Option<String>,
    error: Option<String>,
}

pub fn id_token(
    provider: &AuthProvider,
    origin: &Origin,
    options: &ClusterOptions,
) -> Result<String, LoginError> {
    if provider.name != "oidc" {
        return Err(LoginError::Provider(provider.name.clone()));
    }
    if let Some(token) = current_token(provider) {
        return Ok(token);
    }
    // Two runs of whynode take turns, and the second finds the first one's tokens in the file. This
    // lock ends with the process, so unlike kubectl's it can be held while the issuer answers.
    let _turn = origin.file.parent().and_then(|it| File::open(it).ok()).inspect(|folder| {
        save_tokens::keep_trying(options.patience(), || folder.try_lock().ok());
    });
    let mut users = Kubeconfig::read(&origin.file)?.users.into_iter();
    let saved = users.find(|it| it.name == origin.name).and_then(|it| it.entry.auth_provider);
    let provider = saved.unwrap_or_default();
    current_token(&provider).map_or_else(|| refresh(&provider, origin, options), Ok)
}

/// When a token stops being used: ten seconds early, since clocks differ.
pub fn expiry(token: &str) -> Option<Time> {
    #[derive(Deserialize)]
    struct Claims {
        exp: f64,
    }
    let payload = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    let claims: Claims = serde_json::from_slice(&payload).ok()?;
    Time::from_second((claims.exp - 10.0) as i64).ok()
}

fn current_token(provider: &AuthProvider) -> Option<String> {
    let token = provider.config.get("id-token")?;
    (expiry(token)? > Time::now()).then(|| token.clone())
}

fn refresh(
    provider: &AuthProvider,
    origin: &Origin,
    options: &ClusterOptions,
) -> Result<String, LoginError> {
    let setting = |name: &str| provider.config.get(name).map_or("", String::as_str);
    let required = |name| match setting(name) {
        "" => Err(RefreshFailure::Missing(name)),
        value => Ok(value),
    };
    let (old, client) = (required("refresh-token")?, required("client-id")?);
    let (secret, path) = (setting("client-secret"), origin.file.clone());
    let authority = contents(
        "idp-certificate-authority",
        Path::new(setting("idp-certificate-authority")),
        setting("idp-certificate-authority-data"),
    )?;
    let issuer = Issuer { tls: tls::Settings { authority, ..Default::default() }, options };

    let home = required("idp-issuer-url")?.trim_end_matches('/');
    let metadata = issuer.ask(&format!("{home}/.well-known/openid-configuration"), None, None)?;
    let endpoint = metadata.token_endpoint.ok_or(RefreshFailure::Incomplete("token_endpoint"))?;
    if let Err(obstacle) = save_tokens::rehearse(origin) {
        return Err(RefreshFailure::Unsavable { path, obstacle }.into());
    }

    // Like Go's oauth2, it names the client in a header, and in the form if that is refused.
    let grant = [("grant_type", "refresh_token"), ("refresh_token", old)];
    let escaped = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect();
    let login = url::basic_auth((escaped(client), escaped(secret)));
    let answer = match issuer.ask(&endpoint, Some(&grant), Some(login)) {
        Err(LoginError::Oidc(RefreshFailure::Refused { .. })) => {
            let form = [grant, [("client_id", client), ("client_secret", secret)]].concat();
            issuer.ask(&endpoint, Some(&form), None)
        }
        answer => answer,
    }?;
    let id = answer.id_token.unwrap_or_default();
    let refresh = answer.refresh_token.as_deref().filter(|it| !it.is_empty()).unwrap_or(old);
    // The next refresh token is saved even if no id-token came with it.
    save_tokens::save(origin, Tokens { id: &id, refresh })
        .map_err(|obstacle| RefreshFailure::Lost { path, obstacle })?;
    if id.is_empty() { Err(RefreshFailure::Incomplete("id_token").into()) } else { Ok(id) }
}

struct Issuer<'a> {
    tls: tls::Settings,
    options: &'a ClusterOptions,
}

impl Issuer<'_> {
    /// GETs `address`, or POSTs `form` to it.
    fn ask(
        &self,
        address: &str,
        form: Option<&[(&str, &str)]>,
        login: Option<String>,
    ) -> Result<Answer, LoginError> {
        let address = url::parse(address, &["https"]).ok_or(RefreshFailure::NotHttps)?;
        let transport = Transport::new(Route {
            proxy: proxy::for_url(&address, &self.options.environment)?,
            tls: self.tls.build()?,
            tls_server_name: String::new(),
            wants_gzip: false,
        });
        // Giving up on a POST may lose the next refresh token, so a short timeout does not apply.
        let least = Duration::from_secs(if form.is_some() { 30 } else { 0 });
        let patience = self.options.patience().max(least);
        let unreachable = |error: BoxError| RefreshFailure::Unreachable(root_cause(&*error));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| unreachable(error.into()))?;
        let reply = runtime.block_on(async {
            tokio::time::timeout(patience, exchange(&transport, address, form, login)).await
        });
        runtime.shutdown_background();
        match reply.map_err(|_| RefreshFailure::Silent(patience))?.map_err(unreachable)? {
            (200..300, answer) => Ok(answer),
            (status, answer) => {
                let reason = answer.error.unwrap_or_else(|| "with no reason".to_owned());
                Err(RefreshFailure::Refused { status, reason: reason.chars().take(60).collect() }
                    .into())
            }
        }
    }
}

async fn exchange(
    transport: &Transport,
    address: Uri,
    form: Option<&[(&str, &str)]>,
    login: Option<String>,
) -> Result<(u16, Answer), BoxError> {
    let mut request = match form {
        Some(_) => {
            Request::post(address).header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
        }
        None => Request::get(address),
    };
    if let Some(login) = login {
        request = request.header(header::AUTHORIZATION, login);
    }
    let pairs = form.into_iter().flatten().filter(|(_, value)| !value.is_empty());
    let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    let (head, body) =
        transport.send(request.body(Full::new(Bytes::from(body)))?).await?.into_parts();
    let body = read_body(body, 1 << 20).await?;
    Ok((head.status.as_u16(), serde_json::from_slice(&body).unwrap_or_default()))
}
