//! A copy of a cluster under other names, which the scheduler cannot tell from the original.

mod cel;
mod classes;
mod config;
mod pseudonyms;
mod survey;
#[cfg(test)]
mod tests;

use serde_json::Value;

use self::{classes::ByClass, pseudonyms::Pseudonyms};
use super::{ClusterData, ConfigClue, Wanted};
use crate::{
    advisors::cluster_autoscaler::with_group_identities,
    cluster::Cluster,
    model::{Caveat, CaveatCode},
};

const WITHHELD: &str = "redacted";

pub struct Redacted {
    pub data: ClusterData,
    /// Text that had to stay for the answers to stay, in order.
    pub kept: Vec<String>,
}

/// A config that was read must be one JSON document.
pub fn redact(original: &ClusterData, wanted: &Wanted) -> serde_json::Result<Redacted> {
    let pinned = with_group_identities(&original.cluster);
    let objects = || pinned.objects().filter(|it| it.kind().row().survives_redaction);
    let mut config = match &original.config {
        Some(ConfigClue::Read { text, .. }) => serde_json::from_str(text)?,
        _ => Value::Null,
    };

    let mut survey = survey::Survey::default();
    survey.note_rules(&config);
    for object in objects() {
        survey.note_rules(&serde_json::to_value(object)?);
    }
    let names = Pseudonyms::keeping(survey.needed(&original.cluster));
    let mut redactor = ByClass { names, wanted };
    // A first pass collects the words, since their pseudonyms must sort as they do.
    config::redact(&mut config.clone(), &mut redactor);
    objects().for_each(|object| drop(object.redacted(&mut redactor)));
    redactor.names.assign(survey::ephemeral_claims(&original.cluster));

    let mut cluster = Cluster::new(*original.cluster.release());
    objects().for_each(|object| cluster.put(object.redacted(&mut redactor)));
    for &kind in crate::model::Kind::ALL {
        cluster.set_may_lack(kind, original.cluster.may_lack(kind));
    }
    for (kind, _) in original.cluster.gaps() {
        cluster.set_gap(kind, Some(&format!("{} could not be read", kind.plural())));
    }
    config::redact(&mut config, &mut redactor);
    let config = original.config.clone().map(|clue| match clue {
        ConfigClue::Read { .. } => {
            ConfigClue::Read { text: config.to_string(), place: WITHHELD.into() }
        }
        other => other,
    });
    let mut caveats: Vec<_> = original.caveats.iter().map(without_names).collect();
    caveats.dedup();
    Ok(Redacted {
        data: ClusterData { cluster, config, caveats, ..original.clone() },
        kept: redactor.names.into_kept(),
    })
}

fn without_names(caveat: &Caveat) -> Caveat {
    match caveat.code {
        CaveatCode::Demo | CaveatCode::PartialDump => caveat.clone(),
        code => Caveat::new(
            code,
            format!("The source had a caveat of this kind; its text is {WITHHELD}."),
        ),
    }
}
