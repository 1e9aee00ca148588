//! Which optional kinds the server has. Listing one does not tell: a server checks the user's
//! rights first, and so forbids what it does not even serve.

use std::sync::Arc;

use serde::Deserialize;
use tokio::{sync::watch, time::sleep};

use super::{api::Api, backoff::Backoff, error::Fault};
use crate::model::Kind;

/// The server's latest list of API versions, which all kinds share.
#[derive(Clone)]
pub(super) struct Discovery(watch::Receiver<Versions>);

#[derive(PartialEq)]
enum Versions {
    Awaited,
    /// The server does not tell, so each is worth a try.
    Hidden,
    Listed(Vec<String>),
}

impl Versions {
    fn may_have(&self, api_version: &str) -> bool {
        match self {
            Self::Awaited => false,
            Self::Hidden => true,
            Self::Listed(all) => all.iter().any(|it| it == api_version),
        }
    }
}

impl Discovery {
    /// Needs a runtime. With `repeats` it asks again, in the end twice a minute.
    pub fn start(api: Arc<Api>, repeats: bool) -> Self {
        let (sender, receiver) = watch::channel(Versions::Awaited);
        tokio::spawn(async move {
            let mut backoff = Backoff::default();
            loop {
                match api_versions(&api).await {
                    Ok(all) => drop(sender.send_replace(Versions::Listed(all))),
                    Err(_) if *sender.borrow() == Versions::Awaited => {
                        sender.send_replace(Versions::Hidden);
                    }
                    Err(_) => {}
                }
                if !repeats || sender.is_closed() {
                    return;
                }
                sleep(backoff.after(&Fault::Expired)).await;
            }
        });
        Self(receiver)
    }

    /// The kind's API versions that are worth a request, in order.
    pub async fn versions(&self, kind: Kind) -> Vec<&'static str> {
        let mut versions = kind.row().api_versions.to_vec();
        if kind.is_optional()
            && let Ok(served) = self.0.clone().wait_for(|it| *it != Versions::Awaited).await
        {
            versions.retain(|it| served.may_have(it));
        }
        versions
    }

    /// Returns once the kind has such a version.
    pub async fn until_served(&self, kind: Kind) {
        let is_served = |all: &Versions| kind.row().api_versions.iter().any(|it| all.may_have(it));
        if kind.is_optional() {
            let _ = self.0.clone().wait_for(is_served).await;
        }
    }
}

async fn api_versions(api: &Api) -> Result<Vec<String>, Fault> {
    #[derive(Deserialize)]
    struct Groups {
        groups: Vec<Group>,
    }
    #[derive(Deserialize)]
    struct Group {
        versions: Vec<Version>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Version {
        group_version: String,
    }
    let Groups { groups } = api.get_json("/apis").await?;
    Ok(groups.into_iter().flat_map(|it| it.versions).map(|it| it.group_version).collect())
}

/// Whether the server says that this API version has other resources, but not the kind's.
pub(super) async fn lacks(api: &Api, api_version: &str, kind: Kind) -> bool {
    #[derive(Deserialize)]
    struct Resources {
        resources: Vec<Resource>,
    }
    #[derive(Deserialize)]
    struct Resource {
        name: String,
    }
    let answer = api.get_json::<Resources>(&format!("/apis/{api_version}")).await;
    answer.is_ok_and(|all| all.resources.iter().all(|it| it.name != kind.plural()))
}
