//! What a pod takes from its PriorityClass and its RuntimeClass.

use super::refusal::RefusalCause;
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
pub fn apply_priority(cluster: &Cluster, spec: &mut PodSpec) -> Result<(), RefusalCause> {
    if spec.priority_class_name.is_empty() {
        let defaults = cluster.all::<PriorityClass>().filter(|class| class.global_default);
        let lowest = defaults.min_by_key(|class| class.value);
        spec.priority_class_name = lowest.map(|it| it.metadata.name.clone()).unwrap_or_default();
    }
    let name = &spec.priority_class_name;
    let (value, policy) =
        priority_of(cluster, name).ok_or_else(|| RefusalCause::NoPriorityClass(name.clone()))?;
    let own = *spec.priority.get_or_insert(value);
    if own != value {
        return Err(RefusalCause::Priority { own, computed: value });
    }
    let own = *spec.preemption_policy.get_or_insert(policy);
    if own != policy {
        return Err(RefusalCause::PreemptionPolicy { own, computed: policy });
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

pub fn apply_runtime(cluster: &Cluster, spec: &mut PodSpec) -> Result<(), RefusalCause> {
    let none = RuntimeClass::default();
    let class = match spec.runtime_class_name.if_set() {
        Some(name) => cluster
            .named::<RuntimeClass>(name)
            .ok_or_else(|| RefusalCause::NoRuntimeClass(name.clone()))?,
        None => &none,
    };
    match &class.overhead {
        Some(overhead) if spec.overhead.is_empty() => spec.overhead = overhead.pod_fixed.clone(),
        Some(overhead) if spec.overhead != overhead.pod_fixed => {
            return Err(RefusalCause::OverheadDiffers);
        }
        None if !spec.overhead.is_empty() => return Err(RefusalCause::OverheadWithoutClass),
        _ => {}
    }
    for (key, value) in class.scheduling.node_selector.iter() {
        if let Some(own) = spec.node_selector.get(key).filter(|&own| own != value) {
            let (key, class, own) = (key.clone(), value.clone(), own.clone());
            return Err(RefusalCause::RuntimeClassSelector { key, class, own });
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
