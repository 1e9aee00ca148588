//! The least that makes a config again, for a snapshot.

use serde_json::Value;

/// Where kube-scheduler finds its credentials, or the credentials themselves. No answer depends on them.
const PRIVATE: [&str; 3] = ["clientConnection", "leaderElection", "tlsConfig"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Recipe {
    Defaults,
    Preset(String),
    /// The bare config, without the ConfigMap or the log that held it.
    Json(String),
}

impl Recipe {
    pub(super) fn of(config: &Value) -> Self {
        let mut config = config.clone();
        drop_private(&mut config);
        Self::Json(config.to_string())
    }
}

fn drop_private(value: &mut Value) {
    let Value::Object(fields) = value else { return };
    fields.retain(|key, _| !PRIVATE.iter().any(|private| private.eq_ignore_ascii_case(key)));
    for (key, value) in fields.iter_mut() {
        if let (true, Value::String(url)) = (key.eq_ignore_ascii_case("urlPrefix"), value) {
            *url = without_credentials(url);
        }
    }
    if let Some(Value::Array(extenders)) = fields.get_mut("extenders") {
        extenders.iter_mut().for_each(drop_private);
    }
}

/// A URL without its user, password and query.
pub(super) fn without_credentials(url: &str) -> String {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |end| end + "://".len()));
    let rest = rest.rsplit_once('@').map_or(rest, |(_, host)| host);
    format!("{scheme}{}", rest.split_once('?').map_or(rest, |(path, _)| path))
}
