//! The only way to the API server. It can only GET, and never waits without a limit.

use std::time::Duration;

use bytes::Bytes;
use http::{Response, header};
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;
use tokio::{
    sync::Mutex,
    time::{Instant, timeout},
};

use super::{
    backoff::Backoff,
    client::{Body, Client, Credentials, LoginError, read_body, root_cause},
    connection::Connection,
    error::{Fault, Status},
    wire::LARGEST_OBJECT,
};
use crate::{model::Time, source::json};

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
pub(super) struct Reply {
    body: Body,
    /// How long the server may stay silent.
    pub patience: Duration,
}

impl Api {
    /// Needs a runtime.
    pub fn new(connection: &Connection) -> Self {
        let (credentials, now) = (connection.credentials.clone(), Instant::now());
        let login = Login {
            expires: credentials.expires,
            client: Ok(credentials.client()),
            made: now,
            backoff: Backoff::default(),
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
        let bytes = self.get(path).await?.whole().await?;
        serde_json::from_slice(&bytes).map_err(|error| Fault::Garbled(error.to_string()))
    }

    async fn send(&self, client: &Client, path: &str) -> Result<Reply, Fault> {
        let response = timeout(self.patience(), client.get(path))
            .await
            .map_err(|_| Fault::Silent(self.patience()))?
            .map_err(|error| Fault::Unreachable(root_cause(&*error)))?;
        if response.status().is_success() {
            Ok(Reply { body: response.into_body(), patience: self.patience() })
        } else {
            Err(self.refusal(response).await)
        }
    }

    async fn refusal(&self, response: Response<Body>) -> Fault {
        let (head, body) = response.into_parts();
        let retry_after =
            head.headers.get(header::RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
        let body = Reply { body, patience: self.patience() }.whole().await.unwrap_or_default();
        // A proxy answers with a page of its own.
        let status = serde_json::from_slice(&body).unwrap_or_else(|_| Status {
            message: head.status.canonical_reason().unwrap_or_default().to_owned(),
            ..Status::default()
        });
        Status { code: head.status.as_u16(), ..status }.fault(retry_after.map(Duration::from_secs))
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
            let renewed = tokio::task::spawn_blocking(move || connection.log_in_again()).await;
            let renewed = renewed.unwrap_or(Err(LoginError::Interrupted));
            login.expires = renewed.as_ref().ok().and_then(|it| it.expires);
            login.client = renewed.map(Credentials::client).map_err(Fault::Login);
            login.made = Instant::now();
            login.not_before = login.made + login.backoff.after(&Fault::Unauthorized);
        }
        login.client.clone().map(|client| (client, login.made))
    }
}

impl Reply {
    /// The next piece, or `None` at the end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Fault> {
        let patience = self.patience;
        let frame =
            timeout(patience, self.body.frame()).await.map_err(|_| Fault::Silent(patience))?;
        let frame = frame.transpose().map_err(|error| Fault::Broken(root_cause(&*error)))?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    async fn whole(self) -> Result<Bytes, Fault> {
        let (body, patience) = (read_body(self.body, LARGEST_OBJECT), self.patience);
        let body = timeout(patience, body).await.map_err(|_| Fault::Silent(patience))?;
        body.map_err(|error| Fault::Broken(root_cause(&*error)))
    }
}

impl json::Input for Reply {
    type Error = Fault;

    async fn read_into(&mut self, bytes: &mut Vec<u8>) -> Result<bool, Fault> {
        Ok(self.chunk().await?.map(|chunk| bytes.extend_from_slice(&chunk)).is_some())
    }
}
