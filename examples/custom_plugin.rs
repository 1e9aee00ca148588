//! whynode with two more plugins: a filter from a closure, and a scorer with an arg and evidence.
//!
//! ```sh
//! cargo run --example custom_plugin -- --demo --enable SameTeam,Crowding
//! ```

use std::process::ExitCode;

use serde::{Deserialize, Serialize};
use whynode::{
    ArgSpec, Context, Evidence, Kind, NodeInfo, Plugin, Point, PreScore, Registration, Registry,
    RegistryError, Scorer, Status, normalize_to_highest,
};

/// A node labelled with a team takes only that team's pods.
fn same_team(cx: Context<'_>, node: &NodeInfo) -> Status {
    match node.label("team") {
        Some(team) if cx.pod.label("team") != Some(team) => {
            Status::unresolvable("node(s) belonged to another team")
        }
        _ => Status::SUCCESS,
    }
}

/// The plugin is its own args.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
struct Crowding {
    reverse: bool,
}

impl Plugin for Crowding {
    fn pre_score<'a>(&'a self, _: Context<'a>, _: &[&'a NodeInfo]) -> PreScore<'a> {
        Ok(Box::new(*self))
    }
}

impl Scorer for Crowding {
    fn score(&self, node: &NodeInfo) -> i64 {
        node.pods().len() as i64
    }

    fn normalize(&self, _: &[&NodeInfo], scores: &mut [i64]) {
        normalize_to_highest(scores);
        if !self.reverse {
            scores.iter_mut().for_each(|score| *score = 100 - *score);
        }
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let mut evidence =
            Evidence::new(format!("{} runs {} pods.", node.name(), self.score(node)));
        evidence.fact("Rule", if self.reverse { "more is better" } else { "fewer is better" });
        Some(evidence)
    }
}

fn main() -> Result<ExitCode, RegistryError> {
    let mut registry = Registry::builtin();
    registry.register(
        Registration::filter("SameTeam", same_team)
            .described("Team", "Keeps a team's nodes for its own pods.")
            .ignores_pod_name(),
    )?;
    registry.register(
        Registration::new("Crowding", |args: Crowding| Ok(args))
            .at([Point::Score])
            .described("Crowd", "Favours nodes that run few pods.")
            .arg(ArgSpec::switch("reverse", "favour crowded nodes"))
            .reads([Kind::Pod])
            .ignores_pod_name(),
    )?;
    Ok(whynode::run(registry))
}
