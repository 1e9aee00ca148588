//! Says what could not be read, and which permission would change that.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{client::Target, error::Fault, stream::Reach};
use crate::{
    model::{Caveat, CaveatCode, Kind},
    source::store::Update,
    words,
};

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Access {
    Loading,
    Read(Reach),
    Unreadable(Fault),
}

type Accesses = BTreeMap<Kind, Access>;

pub(super) fn updates(all: &Accesses) -> Vec<Update> {
    let cause = |kind| gap(kind, all).map(|text| words::printable(&text).into_owned());
    all.keys().map(|&kind| Update::Gap(kind, cause(kind))).collect()
}

fn gap(kind: Kind, all: &Accesses) -> Option<String> {
    let (access, resource) = (all.get(&kind)?, kind.resource());
    // Where only one namespace's pods can be asked about, most kinds matter only there.
    let suffices = all.get(&Kind::Pod) == Some(access) && !kind.row().is_shared;
    match access {
        Access::Loading => Some(format!("{} are still loading", kind.plural())),
        Access::Read(Reach::Everywhere) => None,
        Access::Read(Reach::Namespace(_)) if suffices => None,
        Access::Read(Reach::Namespace(name)) => {
            Some(format!("you may list {resource} only in the namespace {name}"))
        }
        Access::Unreadable(Fault::Forbidden(_)) => Some(format!("you may not list {resource}")),
        Access::Unreadable(Fault::NotFound) if kind.is_optional() => None,
        Access::Unreadable(Fault::NotFound) => {
            Some(format!("the server does not serve {resource} in {}", kind.api_version()))
        }
        Access::Unreadable(fault) => Some(format!("{resource} could not be read: {fault}")),
    }
}

pub(super) fn caveats(all: &Accesses) -> impl Iterator<Item = Caveat> {
    let one_namespace = match all.get(&Kind::Pod) {
        Some(Access::Read(Reach::Namespace(name))) => Some(format!(
            "You may list pods only in the namespace {name}, so the room on the nodes is unknown."
        )),
        _ => None,
    };
    let is_denied = |kind: Kind, access: &Access| match access {
        Access::Unreadable(fault) => matches!(fault, Fault::Forbidden(_)),
        Access::Read(_) => kind != Kind::Pod && gap(kind, all).is_some(),
        Access::Loading => false,
    };
    let denied = all
        .iter()
        .filter(|(kind, access)| is_denied(**kind, access))
        .map(|(kind, _)| kind.resource())
        .dedup()
        .collect_vec();
    let denied = (!denied.is_empty()).then(|| {
        format!(
            "You lack the cluster-wide permission to list {}; what depends on them is unknown.",
            words::list(denied, usize::MAX)
        )
    });
    let failed = all.iter().filter_map(|(kind, access)| match access {
        Access::Unreadable(Fault::Forbidden(_) | Fault::NotFound)
        | Access::Loading
        | Access::Read(_) => None,
        Access::Unreadable(fault) => {
            Some(format!("The {} could not be read: {fault}.", kind.plural()))
        }
    });
    let texts = one_namespace.into_iter().chain(denied).chain(failed);
    texts.map(|text| Caveat::new(CaveatCode::UnreadableKind, words::printable(&text)))
}

/// Without any pods there is nothing to explain.
pub(super) fn no_pods(target: &Target, fault: &Fault) -> String {
    match fault {
        Fault::Forbidden(_) => format!(
            "you may not list pods, in all namespaces or in {}; name yours with -n. The server says: {fault}",
            target.namespace
        ),
        _ => "it serves no pods (404), so this may not be a Kubernetes API server".to_owned(),
    }
}
