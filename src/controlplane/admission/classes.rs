//! What a pod takes from its PriorityClass and its RuntimeClass.

use crate::{
    cluster::Cluster,
    model::{
        PodSpec, PreemptionPolicy, Text,
        admission::{PriorityClass, RuntimeClass},
        edit,
    },
};

const BUILT_IN: [(&str, i32); 2] =
    [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];

/// On a refusal the pod keeps whatever priority it was written with.
pub fn apply_priority(cluster: &Cluster, spec: &mut PodSpec) -> Result<(), String> {
    if spec.priority_class_name.is_empty() {
        let defaults = cluster.all::<PriorityClass>().filter(|class| class.global_default);
        let lowest = defaults.min_by_key(|class| class.value);
        spec.priority_class_name = lowest.map(|it| it.metadata.name.clone()).unwrap_or_default();
    }
    let name = &spec.priority_class_name;
    let (value, policy) = priority_of(cluster, name)
        .ok_or_else(|| format!("no PriorityClass with name {name} was found"))?;
    let refuse = |what: String, computed: String| {
        format!(
            "the {what} must not be provided in pod spec; priority admission controller computed {computed} from the given PriorityClass name"
        )
    };
    let own = *spec.priority.get_or_insert(value);
    if own != value {
        return Err(refuse(format!("integer value of priority ({own})"), value.to_string()));
    }
    let own = *spec.preemption_policy.get_or_insert(policy);
    if own != policy {
        return Err(refuse(
            format!("string value of PreemptionPolicy ({own})"),
            policy.to_string(),
        ));
    }
    Ok(())
}

fn priority_of(cluster: &Cluster, name: &Text) -> Option<(i32, PreemptionPolicy)> {
    if let Some(class) = cluster.named::<PriorityClass>(name) {
        return Some((class.value, class.preemption_policy));
    }
    let (_, value) = BUILT_IN.into_iter().chain([("", 0)]).find(|(known, _)| name == known)?;
    Some((value, PreemptionPolicy::PreemptLowerPriority))
}

pub fn apply_runtime(cluster: &Cluster, spec: &mut PodSpec) -> Result<(), String> {
    let none = RuntimeClass::default();
    let class = match spec.runtime_class_name.if_set() {
        Some(name) => cluster
            .named::<RuntimeClass>(name)
            .ok_or_else(|| format!("pod rejected: RuntimeClass {name:?} not found"))?,
        None => &none,
    };
    match &class.overhead {
        Some(overhead) if spec.overhead.is_empty() => spec.overhead = overhead.pod_fixed.clone(),
        Some(overhead) if spec.overhead != overhead.pod_fixed => {
            return Err(
                "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead"
                    .to_owned(),
            );
        }
        None if !spec.overhead.is_empty() => {
            return Err("pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead".to_owned());
        }
        _ => {}
    }
    for (key, value) in class.scheduling.node_selector.iter() {
        if let Some(own) = spec.node_selector.get(key).filter(|&own| own != value) {
            return Err(format!(
                "conflict: runtimeClass.scheduling.nodeSelector[{key}] = {value}; pod.spec.nodeSelector[{key}] = {own}"
            ));
        }
        spec.node_selector.insert(key.clone(), value.clone());
    }
    edit(&mut spec.tolerations, |own| {
        for toleration in &class.scheduling.tolerations {
            if !own.contains(toleration) {
                own.push(toleration.clone());
            }
        }
    });
    Ok(())
}
