//! A made-up cluster with a pending pod for each kind of cause. It is the same on every run.

mod app;
mod basics;
mod disk;
mod pool;
mod state;

use serde::Deserialize;

use self::{
    app::App,
    basics::{VERSION, add, ago},
    pool::Pool,
};
use super::{
    ClusterData, ConfigClue, Origin, Wanted, files,
    store::{Store, Update},
};
use crate::{
    cluster::Cluster,
    model::{Caveat, CaveatCode, Text},
    release::{GateError, ReleaseChoice},
};

/// The namespace and name of the pod to show first. Reversing NodeNumber changes its node.
pub const START: (&str, &str) = ("shop", "web-3");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Layout {
    zones: Vec<Text>,
    pools: Vec<Pool>,
    apps: Vec<App>,
}

pub fn load(wanted: &Wanted, choice: &ReleaseChoice) -> Result<ClusterData, GateError> {
    let mut whole = Cluster::new(choice.resolve(Some(VERSION))?);
    build(&mut whole).expect("the demo is part of the binary, and a test loads it");

    let config = ConfigClue::Read {
        text: include_str!("scheduler.yaml").to_owned(),
        place: "the demo".to_owned(),
    };
    let caveat = Caveat::new(CaveatCode::Demo, "This is the built-in demo, not a real cluster.");
    let facts = [
        Update::Release(Some(VERSION), Vec::new()),
        Update::Config(Some(config)),
        Update::Caveats(vec![caveat]),
    ];
    let mut store = Store::new(Origin::Demo, wanted, choice);
    for update in facts.into_iter().chain(whole.objects().cloned().map(Update::Put)) {
        store.apply(ago(0), update);
    }
    store.finish()
}

fn build(cluster: &mut Cluster) -> Result<(), Box<dyn std::error::Error>> {
    for document in files::parse_documents("objects.yaml", include_str!("objects.yaml"))? {
        document.decode()?.into_iter().for_each(|object| add(cluster, object));
    }
    let layout: Layout = serde_saphyr::from_str(include_str!("layout.yaml"))?;
    layout.pools.iter().for_each(|pool| pool.add_to(cluster, &layout.zones));
    for app in &layout.apps {
        app.add_to(cluster, &layout.pools)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests;
