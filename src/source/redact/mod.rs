//! A copy of a cluster under other names, which the scheduler cannot tell from the original.

mod cel;
mod fields;
mod pseudonyms;
mod survey;
#[cfg(test)]
mod tests;

use serde_json::Value;

use self::{fields::Rewriter, pseudonyms::Pseudonyms};
use super::{ClusterData, ConfigClue};
use crate::{
    cluster::Cluster,
    model::{Caveat, CaveatCode, Kind, Object},
};

const WITHHELD: &str = "redacted";

pub struct Redacted {
    pub data: ClusterData,
    /// Text that had to stay for the answers to stay, in order.
    pub kept: Vec<String>,
}

/// A config that was read must be one JSON document.
pub fn redact(original: &ClusterData) -> serde_json::Result<Redacted> {
    // Free text can hold any name, and no verdict depends on these two.
    let objects =
        || original.cluster.objects().filter(|it| !matches!(it.kind(), Kind::Event | Kind::Lease));
    let mut config = match &original.config {
        Some(ConfigClue::Read { text, .. }) => serde_json::from_str(text)?,
        _ => Value::Null,
    };

    let mut survey = survey::Survey::default();
    survey.note_rules(&config);
    for object in objects() {
        survey.note_rules(&serde_json::to_value(object)?);
    }
    let mut names = Pseudonyms::keeping(survey.needed(&original.cluster));
    Rewriter::config(&mut names, &mut config.clone());
    for object in objects() {
        Rewriter::object(&mut names, object)?;
    }
    names.assign(survey::ephemeral_claims(&original.cluster));

    let mut cluster = Cluster::new(*original.cluster.release());
    for object in objects() {
        let json = Rewriter::object(&mut names, object)?.to_string();
        cluster.put(Object::decode(object.kind(), &mut serde_json::Deserializer::from_str(&json))?);
    }
    for &kind in crate::model::Kind::ALL {
        cluster.set_may_lack(kind, original.cluster.may_lack(kind));
    }
    for (kind, _) in original.cluster.gaps() {
        cluster.set_gap(kind, Some(&format!("{} could not be read", kind.plural())));
    }
    Rewriter::config(&mut names, &mut config);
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
        kept: names.into_kept(),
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
