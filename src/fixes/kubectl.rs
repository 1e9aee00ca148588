//! Steps as kubectl commands, quoted for a POSIX shell.

use serde_json::{Value, json};

use super::FixStep;
use crate::{
    cluster::Cluster,
    framework::Action,
    model::{Key, Kind, Pod, Taint, Text, labels},
    words,
};

/// With the flags that choose the cluster.
#[derive(Clone, Copy)]
pub(super) struct Kubectl<'a>(pub &'a [String]);

/// An object as kubectl names it.
pub(super) struct Target<'a> {
    name: String,
    namespace: &'a str,
}

impl<'a> Target<'a> {
    pub fn new(kind: Kind, key: &'a Key) -> Self {
        let name = format!("{}/{}", kind.name().to_lowercase(), key.name);
        Self { name, namespace: &key.namespace }
    }
}

impl Kubectl<'_> {
    pub fn patch(self, summary: String, target: &Target<'_>, patch: &Value) -> FixStep {
        let command = self.on(target, "patch", &["-p", &patch.to_string()]);
        FixStep { summary, command, patch: yaml(patch) }
    }

    /// For what is immutable. The object is read back from the cluster, so that it keeps the fields
    /// which whynode never loads, and nothing is deleted unless the first two commands succeed.
    pub fn recreate(self, summary: String, target: &Target<'_>, patch: &Value) -> FixStep {
        let text = patch.to_string();
        let pipeline = [
            self.on(target, "get", &["-o", "json"]),
            Kubectl(&[]).line(&["patch", "--local", "-f", "-", "-o", "json", "-p", &text]),
            self.line(&["replace", "--force", "-f", "-"]),
        ];
        let command = pipeline.into_iter().collect::<Option<Vec<_>>>().map(|it| it.join(" | "));
        FixStep { summary, command, patch: yaml(patch) }
    }

    pub fn delete_pod(self, summary: String, pod: &Key) -> FixStep {
        let command = self.on(&Target::new(Kind::Pod, pod), "delete", &[]);
        FixStep { summary, command, patch: None }
    }

    pub fn move_step(self, pod: &Pod) -> FixStep {
        let key = pod.key();
        match pod.metadata.controller() {
            Some(owner) => {
                self.delete_pod(format!("Delete {key}; its {} replaces it", owner.kind), &key)
            }
            None => {
                let written = pod.spec.as_written();
                let mut spec =
                    super::patch::between(&pod.spec, &pod.spec, &written).unwrap_or(json!({}));
                spec["nodeName"] = Value::Null;
                let summary = format!("Re-create {key} without its node; nothing else would");
                self.recreate(summary, &Target::new(Kind::Pod, &key), &json!({"spec": spec}))
            }
        }
    }

    /// `None` for an action on pods, whose steps depend on their owners.
    pub fn step_for(self, action: &Action, cluster: &Cluster) -> Option<FixStep> {
        let on_node = |summary, node: &Text, verb, arguments: &[&str]| {
            let command = self.on(&Target::new(Kind::Node, &Key::global(node)), verb, arguments);
            FixStep { summary, command, patch: None }
        };
        let mut step = match action {
            Action::SetSpec(_) | Action::MovePods(_) => return None,
            Action::Uncordon { node } => on_node(format!("Uncordon {node}"), node, "uncordon", &[]),
            Action::Label { node, key, value: Some(value) } => {
                let arguments = [&format!("{key}={value}"), "--overwrite"];
                on_node(format!("Label {node}"), node, "label", &arguments)
            }
            Action::Label { node, key, value: None } => {
                on_node(format!("Take the label off {node}"), node, "label", &[&format!("{key}-")])
            }
            Action::Untaint { node, taint } => {
                // `kubectl taint` takes no TYPE/NAME.
                let command = self.line(&["taint", "node", node, &format!("{taint}-")]);
                let command = command.filter(|_| !node.starts_with('-'));
                FixStep { summary: format!("Take the taint off {node}"), command, patch: None }
            }
            Action::Unannotate { kind, key, annotation } => {
                let (target, removal) = (Target::new(*kind, key), format!("{annotation}-"));
                let command = self.on(&target, "annotate", &[&removal]);
                FixStep { summary: format!("Take the annotation off {key}"), command, patch: None }
            }
            Action::AddNode { like } => {
                let node = &cluster.node_named(like)?.node;
                let pool = node.pool().map_or("its pool".to_owned(), |it| format!("the pool {it}"));
                let zone = node.zone().map(|zone| format!(" in {zone}")).unwrap_or_default();
                let summary = format!("Grow {pool} by one node{zone}, with your provider's tools");
                FixStep { summary, command: None, patch: None }
            }
        };
        // A key that is no label key could read as a flag.
        if let Action::Label { key, .. } | Action::Untaint { taint: Taint { key, .. }, .. } = action
            && !labels::is_qualified_name(key)
        {
            step.command = None;
        }
        Some(step)
    }

    fn on(self, target: &Target<'_>, verb: &str, arguments: &[&str]) -> Option<String> {
        let namespace = ["-n", target.namespace];
        let namespace = if target.namespace.is_empty() { &[][..] } else { &namespace };
        self.line(&[namespace, &[verb, &target.name], arguments].concat())
    }

    /// `None` for a word that a terminal would not show as it is.
    fn line(self, arguments: &[&str]) -> Option<String> {
        let flags = self.0.iter().map(String::as_str);
        let all = std::iter::once("kubectl").chain(flags).chain(arguments.iter().copied());
        shlex::try_join(all).ok().filter(|line| words::printable(line) == line.as_str())
    }
}

pub(super) fn yaml(patch: &Value) -> Option<String> {
    serde_saphyr::to_string(patch).ok()
}
