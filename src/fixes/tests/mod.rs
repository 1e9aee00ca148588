mod claims;
mod delivery;
mod intent;
mod search;

use serde_json::Value;

use super::{Fix, Fixer, Reality};
use crate::{
    cluster::Cluster,
    config::Config,
    framework::Registry,
    testing::{cluster, pod, yaml},
};

const TAINT: &str = "taints: [{key: team, effect: NoSchedule}]";

fn node(name: &str, cpu: u32, spec: &str) -> String {
    labelled_node(name, cpu, "", spec)
}

fn labelled_node(name: &str, cpu: u32, labels: &str, spec: &str) -> String {
    format!(
        "- {{kind: Node, metadata: {{name: {name}, labels: {{kubernetes.io/hostname: {name}, {labels}}}}}, \
         spec: {{{spec}}}, status: {{allocatable: {{cpu: {cpu}, memory: 8Gi, pods: 10}}}}}}\n"
    )
}

fn asking(cpu: &str) -> String {
    needing(&format!("requests: {{cpu: {cpu}}}"))
}

fn needing(resources: &str) -> String {
    format!("containers: [{{name: main, image: app, resources: {{{resources}}}}}]")
}

fn object(kind: &str, name: &str, metadata: &str, spec: &str) -> String {
    format!("- {{kind: {kind}, metadata: {{name: {name}, {metadata}}}, spec: {{{spec}}}}}\n")
}

fn owned_by(kind: &str, name: &str) -> String {
    format!("ownerReferences: [{{kind: {kind}, name: {name}, controller: true}}]")
}

/// The fixes for the first pod that has no node, or else for `p`.
fn fixes(objects: &[String]) -> Vec<Fix> {
    let cluster = cluster("1.34", &objects.concat());
    fixes_in(&cluster, &Reality { cluster: cluster.clone(), ..Reality::default() })
}

fn fixes_in(cluster: &Cluster, reality: &Reality) -> Vec<Fix> {
    let built = Config::assumed().build(&Registry::builtin(), cluster.release(), &[]).unwrap();
    let fixer = Fixer { scheduler: &built.scheduler, reality };
    let waiting = cluster.pending().next().cloned().unwrap_or_else(|| pod(cluster, "p"));
    fixer.fixes(&fixer.run(cluster, &waiting))
}

fn summaries(fixes: &[Fix]) -> Vec<&str> {
    fixes.iter().map(|fix| fix.summary.as_str()).collect()
}

fn commands(fix: &Fix) -> Vec<&str> {
    fix.steps.iter().filter_map(|step| step.command.as_deref()).collect()
}

fn first_patch(fix: &Fix) -> Value {
    yaml(fix.steps[0].patch.as_ref().unwrap())
}
