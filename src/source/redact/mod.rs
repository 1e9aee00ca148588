//! A copy of a cluster under other names, which the scheduler cannot tell from the original.

mod cel;
mod classes;
mod config;
mod disguise;
mod notes;
mod pseudonyms;
mod survey;
#[cfg(test)]
mod tests;

pub use self::disguise::Disguise;
use self::{classes::ByClass, pseudonyms::Pseudonyms};
use super::{ClusterData, Wanted};
use crate::{advisors::cluster_autoscaler::with_group_identities, cluster::Cluster};

pub struct Redacted {
    pub data: ClusterData,
    /// Text that had to stay for the answers to stay, in order.
    pub kept: Vec<String>,
}

/// A config that was read must be one JSON document.
pub fn redact(original: &ClusterData, wanted: &Wanted) -> serde_json::Result<Redacted> {
    let pinned = with_group_identities(&original.cluster);
    let objects = || pinned.objects().filter(|it| it.kind().row().survives_redaction);
    let config = notes::config_json(original)?;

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
        cluster.set_gap(kind, Some(&notes::gap(kind)));
    }
    let (config, caveats) =
        (notes::config(original, config, &mut redactor), notes::caveats(original));
    Ok(Redacted {
        data: ClusterData { cluster, config, caveats, ..original.clone() },
        kept: redactor.names.kept().cloned().collect(),
    })
}
