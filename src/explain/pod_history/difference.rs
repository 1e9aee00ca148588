//! One change to one object, in words.

use itertools::Itertools;
use serde_json::Value;

use crate::{
    advisors::ObjectName,
    model::{Labels, Node, Object, Pod, Taint},
    words,
};

const MOST_NAMED: usize = 3;

#[derive(Clone, Debug)]
pub enum Difference {
    Added(Object),
    Changed(Object, Object),
    Deleted(Object),
}

impl Difference {
    pub fn of(old: Option<&Object>, new: Option<&Object>) -> Option<Self> {
        match (old.cloned(), new.cloned()) {
            (Some(old), Some(new)) => Some(Self::Changed(old, new)),
            (old, new) => old.map(Self::Deleted).or(new.map(Self::Added)),
        }
    }

    pub fn object(&self) -> ObjectName {
        let (Self::Added(object) | Self::Changed(_, object) | Self::Deleted(object)) = self;
        ObjectName::new(object.kind(), object.key())
    }

    /// A clause, such as `Node a was uncordoned`.
    pub fn summary(&self) -> String {
        let what = match self {
            Self::Added(Object::Pod(pod)) if pod.is_placed() => {
                format!("was created on {}", pod.node_name)
            }
            Self::Deleted(Object::Pod(pod)) if pod.is_placed() => {
                format!("left {}", pod.node_name)
            }
            Self::Added(_) => "was added".to_owned(),
            Self::Deleted(_) => "was deleted".to_owned(),
            Self::Changed(old, new) => {
                let known = match (old, new) {
                    (Object::Node(old), Object::Node(new)) => of_node(old, new),
                    (Object::Pod(old), Object::Pod(new)) => of_pod(old, new),
                    _ => Vec::new(),
                };
                let labels = of_labels(&old.meta().labels, &new.meta().labels);
                match words::list(known.into_iter().chain(labels), MOST_NAMED) {
                    none if none.is_empty() => of_fields(old, new),
                    clauses => clauses,
                }
            }
        };
        let ObjectName { kind, key } = self.object();
        format!("{kind} {key} {what}")
    }
}

fn of_node(old: &Node, new: &Node) -> Vec<String> {
    let cordon = (old.spec.unschedulable != new.spec.unschedulable)
        .then(|| if new.spec.unschedulable { "was cordoned" } else { "was uncordoned" }.to_owned());
    let taints = |verb: &str, has: &Node, lacks: &Node| {
        let own = has.spec.taints.iter().filter(|it| !lacks.spec.taints.contains(it));
        let own = own.filter(|it| cordon.is_none() || it.key != Taint::CORDON_KEY);
        own.map(|taint| format!("{verb} the taint {taint}")).collect_vec()
    };
    let offers = new.status.allocatable.iter().filter_map(|(name, now)| {
        match old.status.allocatable.get(name) {
            None => Some(format!("{now} {name}")),
            Some(was) => (was != now).then(|| format!("{now} {name} in place of {was}")),
        }
    });
    let room = Some(words::list(offers, MOST_NAMED)).filter(|it| !it.is_empty());
    let room = room.map(|it| format!("began to offer {it}"));
    let (lost, got) = (taints("lost", old, new), taints("got", new, old));
    cordon.into_iter().chain(lost).chain(got).chain(room).collect()
}

fn of_pod(old: &Pod, new: &Pod) -> Vec<String> {
    let gates =
        old.spec.scheduling_gates.iter().filter(|it| !new.spec.scheduling_gates.contains(it));
    let gates = gates.map(|gate| format!("lost the scheduling gate {}", gate.name));
    let tolerations = new.spec.tolerations.iter().filter(|it| !old.spec.tolerations.contains(it));
    let tolerations = tolerations.map(|it| format!("got the toleration {it}"));
    let (was, is) = (&old.metadata, &new.metadata);
    let event = if was.uid != is.uid {
        Some("was replaced by a new pod of its name".to_owned())
    } else if new.is_finished() {
        Some(format!("finished on {}", old.node_name))
    } else if new.is_placed() && !old.is_placed() {
        Some(format!("was placed on {}", new.node_name))
    } else if is.is_terminating() && !was.is_terminating() {
        Some("began to terminate".to_owned())
    } else {
        let nominated = old.nominated_node().filter(|&it| Some(it) != new.nominated_node());
        nominated.map(|node| format!("gave up its nomination to {node}"))
    };
    event.map_or_else(|| gates.chain(tolerations).collect(), |it| vec![it])
}

fn of_labels(old: &Labels, new: &Labels) -> Vec<String> {
    let got = new.iter().filter(|&(key, value)| old.get(key) != Some(value));
    let lost = old.iter().filter(|(key, _)| !new.contains(key));
    let got = got.map(|(key, value)| format!("got the label {key}={value}"));
    got.chain(lost.map(|(key, value)| format!("lost the label {key}={value}"))).collect()
}

fn of_fields(old: &Object, new: &Object) -> String {
    let [old, new] = [old, new].map(|it| serde_json::to_value(it).unwrap_or_default());
    let mut fields = Vec::new();
    changed_fields("", &old, &new, &mut fields);
    format!("changed {}", words::list(fields, MOST_NAMED))
}

fn changed_fields(path: &str, old: &Value, new: &Value, fields: &mut Vec<String>) {
    if old.is_object() || new.is_object() {
        for key in
            [new, old].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys()).unique()
        {
            let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
            changed_fields(&path, &old[key], &new[key], fields);
        }
    } else if old != new {
        fields.push(match new {
            Value::String(text) => format!("{path} to {text}"),
            Value::Bool(_) | Value::Number(_) => format!("{path} to {new}"),
            _ => path.to_owned(),
        });
    }
}
