//! Steps as kubectl commands, quoted for a POSIX shell.

use serde_json::{Value, json};

use super::{
    manager::Manager,
    step::{AND, FixStep, clauses, quoted},
};
use crate::{
    cluster::Controller,
    model::{Key, Kind, Meta, Taint, Text, labels},
};

/// With the flags that choose the cluster and the user.
#[derive(Clone, Copy)]
pub struct Kubectl<'a>(pub &'a [String]);

/// What becomes of the objects that a re-created one owns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dependents {
    Kept,
    Deleted,
}

impl Kubectl<'_> {
    /// Changes an object of any kind. Where `meta` shows that a tool manages it, the change to make
    /// at its source comes first. An array is a JSON patch, and anything else a merge patch.
    pub fn edit(
        self,
        summary: String,
        target: &Controller,
        meta: Option<&Meta>,
        patch: &Value,
    ) -> Vec<FixStep> {
        let manager = meta.and_then(Manager::of);
        led_by_source(manager.as_ref(), target, patch, vec![self.patch(summary, target, patch)])
    }

    pub(super) fn patch(self, summary: String, target: &Controller, patch: &Value) -> FixStep {
        let kind: &[&str] = match patch {
            Value::Array(_) => &["--type", "json"],
            _ if is_built_in(target) => &[],
            // A custom resource has no schema for a strategic merge.
            _ => &["--type", "merge"],
        };
        let command = self.on(target, "patch", &[kind, &["-p", &patch.to_string()]].concat());
        FixStep::command(summary, command, Some(patch))
    }

    pub(super) fn create(self, target: &Controller, object: &Value) -> FixStep {
        let command = || {
            let create = self.line(&["-n", &target.key.namespace, "create", "-f", "-"])?;
            Some(format!("{} | {create}", quoted(["echo", &object.to_string()])?))
        };
        FixStep::command(format!("Create {target}"), command(), Some(object))
    }

    pub(super) fn resize(self, summary: String, pod: &Key, patch: &Value) -> FixStep {
        let arguments = ["--subresource", "resize", "-p", &patch.to_string()];
        FixStep::command(summary, self.on(&as_pod(pod), "patch", &arguments), Some(patch))
    }

    pub(super) fn resume(self, target: &Controller) -> FixStep {
        let command = self.line(&["-n", &target.key.namespace, "rollout", "resume", &name(target)]);
        FixStep::command(format!("Resume {target}, which is paused"), command, None)
    }

    pub(super) fn restart(self, target: &Controller) -> FixStep {
        let command =
            self.line(&["-n", &target.key.namespace, "rollout", "restart", &name(target)]);
        FixStep::command(format!("Restart {target}, which makes its pods again"), command, None)
    }

    /// For what is immutable. The object is read back from the cluster, so that it keeps the fields
    /// which whynode never loads. It is deleted only if `pending` still is, a copy is saved, and the
    /// server accepts the new one in a dry run, which needs another name.
    pub(super) fn recreate(
        self,
        summary: &str,
        target: &Controller,
        pending: &Controller,
        patch: &Value,
        dependents: Dependents,
    ) -> FixStep {
        const OLD: &str = r#""$copy/old.json""#;
        const NEW: &str = r#""$copy/new.json""#;
        let patched = |file: &str, patch: &Value| {
            let patch = quoted([patch.to_string().as_str()])?;
            Some(format!("kubectl patch --local -f {file} -o json -p {patch}"))
        };
        let lines = || {
            let renamed = json!({"metadata": {"name": null, "generateName": "dry-run-"}});
            let (create, replace) = (self.line(&["create"])?, self.line(&["replace"])?);
            let cascade = if dependents == Dependents::Kept { " --cascade=orphan" } else { "" };
            let still = ["--for", "jsonpath={.status.phase}=Pending", "--timeout", "0"];
            Some([
                "copy=$(mktemp -d)".to_owned(),
                format!("{} > {OLD}", self.on(target, "get", &["-o", "json"])?),
                format!("{} > {NEW}", patched(OLD, patch)?),
                format!("{} | {create} --dry-run=server -f -", patched(NEW, &renamed)?),
                self.on(pending, "wait", &still)?,
                format!("{replace} --force{cascade} -f {NEW}"),
            ])
        };
        let summary = format!("{summary}, after a dry run and with a copy saved in $copy");
        FixStep::command(summary, lines().map(|lines| lines.join(AND)), Some(patch)).destructive()
    }

    /// Only for a pod that has no node. One that runs is evicted.
    pub(super) fn delete_pod(self, summary: String, pod: &Key) -> FixStep {
        FixStep::command(summary, self.on(&as_pod(pod), "delete", &[]), None).destructive()
    }

    /// Through the eviction API, which refuses what a PodDisruptionBudget does not allow.
    pub(super) fn evict(self, summary: String, Key { namespace, name }: &Key) -> FixStep {
        let command = || {
            let body =
                json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}});
            let path = format!("/api/v1/namespaces/{namespace}/pods/{name}/eviction");
            let post = self.line(&["create", "--raw", &path, "-f", "-"])?;
            Some(format!("{} | {post}", quoted(["echo", &body.to_string()])?))
        };
        // The names are part of a URL.
        let is_plain = labels::is_qualified_name(&format!("{name}/{namespace}"));
        FixStep::command(summary, command().filter(|_| is_plain), None).destructive()
    }

    pub(super) fn uncordon(self, node: &Text) -> FixStep {
        FixStep::command(format!("Uncordon {node}"), self.on(&as_node(node), "uncordon", &[]), None)
    }

    /// With no value, takes the label off.
    pub(super) fn label(self, node: &Text, key: &Text, value: Option<&Text>) -> FixStep {
        let target = as_node(node);
        let (summary, command) = match value {
            Some(value) => (
                format!("Label {node}"),
                self.on(&target, "label", &[&format!("{key}={value}"), "--overwrite"]),
            ),
            None => (
                format!("Take the label off {node}"),
                self.on(&target, "label", &[&format!("{key}-")]),
            ),
        };
        // A key that is no label key could read as a flag.
        FixStep::command(summary, command.filter(|_| labels::is_qualified_name(key)), None)
    }

    pub(super) fn untaint(self, node: &Text, taint: &Taint) -> FixStep {
        // `kubectl taint` takes no TYPE/NAME, so either word could read as a flag.
        let is_plain = !node.starts_with('-') && labels::is_qualified_name(&taint.key);
        let command = self.line(&["taint", "node", node, &format!("{taint}-")]);
        FixStep::command(format!("Take the taint off {node}"), command.filter(|_| is_plain), None)
    }

    pub(super) fn unannotate(self, target: &Controller, annotation: &str) -> FixStep {
        let command = self.on(target, "annotate", &[&format!("{annotation}-")]);
        FixStep::command(format!("Take the annotation off {}", target.key), command, None)
    }

    fn on(self, target: &Controller, verb: &str, arguments: &[&str]) -> Option<String> {
        let namespace = ["-n", &target.key.namespace];
        let namespace = if target.key.namespace.is_empty() { &[][..] } else { &namespace };
        self.line(&[namespace, &[verb, &name(target)], arguments].concat())
    }

    fn line(self, arguments: &[&str]) -> Option<String> {
        let flags = self.0.iter().map(String::as_str);
        quoted(std::iter::once("kubectl").chain(flags).chain(arguments.iter().copied()))
    }
}

/// Puts the change at a managed object's source first. The commands are then a stopgap, or are left out.
pub(super) fn led_by_source(
    manager: Option<&Manager>,
    target: &Controller,
    patch: &Value,
    mut commands: Vec<FixStep>,
) -> Vec<FixStep> {
    let Some(manager) = manager else { return commands };
    commands.retain(|_| manager.allows_stopgap());
    if let Some(first) = commands.first_mut() {
        (first.summary, first.patch) = (clauses(["As a stopgap", &first.summary], ", "), None);
    }
    std::iter::once(manager.step(target, patch)).chain(commands).collect()
}

fn is_built_in(target: &Controller) -> bool {
    let group = &target.group;
    !group.contains('.') || group.ends_with(".k8s.io") && target.known_kind().is_some()
}

/// `deployment/web`, or with its group `nodepool.karpenter.sh/general`.
fn name(target: &Controller) -> String {
    let (kind, name) = (target.kind.to_lowercase(), &target.key.name);
    if is_built_in(target) {
        format!("{kind}/{name}")
    } else {
        format!("{kind}.{}/{name}", target.group)
    }
}

pub(super) fn as_pod(key: &Key) -> Controller {
    Controller::new(Kind::Pod, key.clone())
}

fn as_node(name: &Text) -> Controller {
    Controller::new(Kind::Node, Key::global(name))
}
