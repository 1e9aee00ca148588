//! The only way to the API server. It can only GET, and never waits without a limit.

use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, Response, header};
use http_body_util::BodyExt;
use kube::{
    Client, Config,
    client::{Body, ClientBuilder},
};
use serde::de::DeserializeOwned;
use tokio::{
    sync::Mutex,
    time::{Instant, timeout},
};
use tower::filter::FilterLayer;

use super::{
    Connection,
    backoff::Backoff,
    error::{Fault, root_cause},
    login::{Attendance, Credentials},
    wire::{
        LARGEST_OBJECT, {self},
    },
};
use crate::model::Time;

const USER_AGENT: &str = concat!("whynode/", env!("CARGO_PKG_VERSION"));

pub(super) struct Api {
    connection: Connection,
    login: Mutex<Login>,
}

/// The client that all requests share, so that one login serves them all.
struct Login {
    client: Result<Client, Fault>,
    expires: Option<Time>,
    /// When it was made. This also tells one login from the next.
    made: Instant,
    backoff: Backoff,
    not_before: Instant,
}

/// The body of a successful response.
pub(super) struct Reply(Body);

impl Api {
    /// Needs a runtime.
    pub fn new(connection: &Connection) -> Self {
        let Credentials { config, expires } = connection.credentials.clone();
        let (now, backoff) = (Instant::now(), Backoff::default());
        let login = Login {
            client: read_only_client(config),
            expires,
            made: now,
            backoff,
            not_before: now,
        };
        Self { connection: connection.clone(), login: Mutex::new(login) }
    }

    pub fn patience(&self) -> Duration {
        self.connection.options.patience()
    }

    pub fn namespace(&self) -> &str {
        self.connection.namespace()
    }

    pub async fn get(&self, path: &str) -> Result<Reply, Fault> {
        let (client, made) = self.client(None).await?;
        match self.send(&client, path).await {
            Err(Fault::Unauthorized) => {
                let (client, renewed) = self.client(Some(made)).await?;
                if renewed == made {
                    Err(Fault::Unauthorized)
                } else {
                    self.send(&client, path).await
                }
            }
            reply => reply,
        }
    }

    pub async fn get_json<T: DeserializeOwned>(&self, path: &str) -> Result<T, Fault> {
        let bytes = self.get(path).await?.whole(self.patience()).await?;
        serde_json::from_slice(&bytes).map_err(|error| Fault::Garbled(error.to_string()))
    }

    async fn send(&self, client: &Client, path: &str) -> Result<Reply, Fault> {
        let request = Request::get(path)
            .header(header::ACCEPT, "application/json")
            .header(header::USER_AGENT, USER_AGENT)
            .body(Body::empty())
            .map_err(|error| Fault::Unreachable(error.to_string()))?;
        let response = timeout(self.patience(), client.send(request))
            .await
            .map_err(|_| Fault::Silent(self.patience()))?
            .map_err(|error| match error {
                kube::Error::Auth(error) => Fault::Login(error.to_string()),
                error => Fault::Unreachable(root_cause(&error)),
            })?;
        if response.status().is_success() {
            Ok(Reply(response.into_body()))
        } else {
            Err(self.refusal(response).await)
        }
    }

    async fn refusal(&self, response: Response<Body>) -> Fault {
        let (head, body) = response.into_parts();
        let retry_after =
            head.headers.get(header::RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
        let body = Reply(body).whole(self.patience()).await.unwrap_or_default();
        // A proxy answers with a page of its own.
        let message = serde_json::from_slice::<wire::Status>(&body).map_or_else(
            |_| head.status.canonical_reason().unwrap_or_default().to_owned(),
            |status| status.message,
        );
        Fault::from_status(head.status.as_u16(), &message, retry_after.map(Duration::from_secs))
    }

    /// Logs in again first, if the last login failed, has expired or is the `rejected` one.
    async fn client(&self, rejected: Option<Instant>) -> Result<(Client, Instant), Fault> {
        const HELD_UP: Duration = Duration::from_secs(120);
        let mut login = self.login.lock().await;
        let is_spent = login.client.is_err()
            || rejected == Some(login.made)
            || login.expires.is_some_and(|expires| expires <= Time::now());
        if is_spent && login.not_before <= Instant::now() {
            if login.made.elapsed() > HELD_UP {
                login.backoff = Backoff::default();
            }
            let connection = self.connection.clone();
            let renewed = tokio::task::spawn_blocking(move || renew(&connection)).await;
            let renewed = renewed.unwrap_or_else(|error| Err(Fault::Login(error.to_string())));
            login.expires = renewed.as_ref().ok().and_then(|it| it.expires);
            login.client = renewed.and_then(|it| read_only_client(it.config));
            login.made = Instant::now();
            login.not_before = login.made + login.backoff.after(&Fault::Unauthorized);
        }
        login.client.clone().map(|client| (client, login.made))
    }
}

/// Reads the kubeconfig afresh, since logging in from another terminal may have rewritten it.
fn renew(Connection { options, target, .. }: &Connection) -> Result<Credentials, Fault> {
    let fresh =
        options.target().ok().filter(|it| it.config.cluster_url == target.config.cluster_url);
    let config = &fresh.as_ref().unwrap_or(target).config;
    Credentials::obtain(config, Attendance::Unattended, options.patience())
}

pub(super) fn read_only_client(config: Config) -> Result<Client, Fault> {
    let only_get = |request: Request<Body>| match *request.method() {
        Method::GET => Ok(request),
        _ => Err("whynode only reads"),
    };
    let builder =
        ClientBuilder::try_from(config).map_err(|error| Fault::Login(error.to_string()))?;
    Ok(builder.with_layer(&FilterLayer::new(only_get)).build())
}

impl Reply {
    /// The next piece, or `None` at the end.
    pub async fn chunk(&mut self, patience: Duration) -> Result<Option<Bytes>, Fault> {
        let frame = timeout(patience, self.0.frame()).await.map_err(|_| Fault::Silent(patience))?;
        let frame = frame.transpose().map_err(|error| Fault::Broken(root_cause(&error)))?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    async fn whole(self, patience: Duration) -> Result<Bytes, Fault> {
        let body = http_body_util::Limited::new(self.0, LARGEST_OBJECT).collect();
        let body = timeout(patience, body).await.map_err(|_| Fault::Silent(patience))?;
        body.map(|body| body.to_bytes()).map_err(|error| Fault::Broken(root_cause(&*error)))
    }
}
