//! What optional admission plugins and webhooks add to a pod. The API does not say which are on,
//! so it is learned from the namespace, and from how pods that exist differ from their templates.

use std::{cmp::Reverse, sync::Arc};

use foldhash::HashSet;
use itertools::Itertools;

use super::{
    injectors::{INJECTORS, Injector, LINKERD_INJECT},
    refusal::RefusalCause,
};
use crate::{
    cluster::{Cluster, Controller},
    model::{
        Container, Effect, Kind, LabelSelector, Map, Meta, Operator, Pod, PodSpec, Text,
        Toleration, TolerationOperator, edit, is_extended_resource, labels,
        workload::{Namespace, PodTemplate, StrategyKind, Workload},
    },
};

/// The annotations of a namespace that are read here.
pub const ANNOTATIONS: [&str; 4] = [
    "scheduler.alpha.kubernetes.io/node-selector",
    "openshift.io/node-selector",
    "scheduler.alpha.kubernetes.io/defaultTolerations",
    LINKERD_INJECT,
];

/// What is added to one workload's pods.
#[derive(Clone, Debug, Default)]
pub struct Mutations {
    pub init_containers: Vec<Container>,
    pub containers: Vec<Container>,
    /// The namespace's. A pod that contradicts it is refused.
    pub namespace_selector: Map<Text>,
    pub node_selector: Map<Text>,
    pub tolerations: Vec<Toleration>,
    pub doubts: Vec<Doubt>,
}

/// Why a pod may not be created as whynode derives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// Injection is on, and no pod shows what it would add to this one.
    Sidecar(&'static Injector),
    /// Admission reads this kind, and whynode could not.
    Unread(Kind),
    /// The namespace's node selector is applied, although its newest pod does not have it.
    SelectorNotShown,
}

impl Mutations {
    /// For pods like `prototype`. `own` are the pods that its workload has.
    pub fn learn<'a>(
        cluster: &'a Cluster,
        prototype: &Pod,
        own: impl Iterator<Item = &'a Arc<Pod>>,
    ) -> Self {
        let name = &prototype.metadata.namespace;
        let namespace = cluster.named::<Namespace>(name).map(|it| &it.metadata);
        let own = newest_first(own.map(Arc::as_ref));
        let others = newest_first(cluster.pod_groups(name).map(|group| group.sample()));
        let difference = |pod: &&Pod| Self::shown_by(pod, template_of(cluster, pod)?, namespace);
        let mut found = own.iter().find_map(difference).unwrap_or_else(|| {
            let by_owner = others.iter().filter(|pod| !pod.is_daemon());
            let by_owner = by_owner.unique_by(|pod| cluster.owner(pod));
            Self::common_to(by_owner.filter_map(difference).collect())
        });
        for injector in &INJECTORS {
            let Some(is_on) = injector.is_on(&prototype.metadata, namespace) else { continue };
            found.drop_containers(|it| injector.owns(it));
            let has_it = prototype.spec.all_containers().any(|it| injector.owns(it));
            if is_on && !has_it && !prototype.spec.host_network {
                found.inject(injector, prototype, own.iter().chain(&others).copied(), cluster);
            }
        }
        if let Some(namespace) = namespace {
            found.read_namespace(namespace, others.first().copied());
        }
        let mut extended = extended_resource_tolerations(&prototype.spec).peekable();
        if extended.peek().is_some() && tolerates_extended_resources(cluster) {
            found.tolerations.extend(extended);
        }
        let unread = [Kind::Namespace, Kind::LimitRange].into_iter();
        found.doubts.extend(unread.filter(|&kind| cluster.gap(kind).is_some()).map(Doubt::Unread));
        found
    }

    pub fn apply(&self, pod: &Pod) -> Result<Pod, RefusalCause> {
        let conflicts = |(key, value): &(&Text, &Text)| {
            pod.spec.node_selector.get(key).is_some_and(|own| own != *value)
        };
        if let Some((key, value)) = self.namespace_selector.iter().find(conflicts) {
            return Err(RefusalCause::NamespaceSelector { key: key.clone(), value: value.clone() });
        }
        let is_new = |new: &&Container| pod.spec.all_containers().all(|own| own.name != new.name);
        Ok(pod.with_spec(|spec| {
            edit(&mut spec.containers, |all| {
                all.extend(self.containers.iter().filter(is_new).cloned())
            });
            edit(&mut spec.init_containers, |all| {
                all.splice(..0, self.init_containers.iter().filter(is_new).cloned());
            });
            for (key, value) in self.namespace_selector.iter().chain(self.node_selector.iter()) {
                if !spec.node_selector.contains(key) {
                    spec.node_selector.insert(key.clone(), value.clone());
                }
            }
            edit(&mut spec.tolerations, |all| {
                let new = self.tolerations.iter().unique().filter(|it| !all.contains(it));
                all.extend(new.cloned().collect_vec());
            });
        }))
    }

    /// What the pod has and its template lacks, apart from what has a known cause.
    fn shown_by(pod: &Pod, template: &PodTemplate, namespace: Option<&Meta>) -> Option<Self> {
        let (spec, written) = (&pod.spec, &template.spec);
        let setting = |it: &Injector| it.is_on(&template.metadata, namespace);
        // A pod that opts out of injection shows nothing about the others.
        if INJECTORS.iter().any(|it| setting(it) == Some(false)) {
            return None;
        }
        let names: HashSet<_> = written.all_containers().map(|own| &own.name).collect();
        let extra = |containers: &[Container]| {
            containers.iter().filter(|it| !names.contains(&it.name)).cloned().collect()
        };
        let (init_containers, containers) = (extra(&spec.init_containers), extra(&spec.containers));
        let mut shown = Self { init_containers, containers, ..Self::default() };
        for injector in INJECTORS.iter().filter(|it| setting(it).is_some()) {
            shown.drop_containers(|it| injector.owns(it));
        }
        if spec.runtime_class_name.is_empty() {
            shown.node_selector = spec.node_selector.clone();
            shown.node_selector.retain(|key, _| !written.node_selector.contains(key));
            let of_resources = extended_resource_tolerations(spec).collect_vec();
            let known: HashSet<_> = written.tolerations.iter().chain(&of_resources).collect();
            let is_extra = |it: &&Toleration| {
                !known.contains(it) && !it.key.starts_with("node.kubernetes.io/")
            };
            shown.tolerations = spec.tolerations.iter().filter(is_extra).cloned().collect();
        }
        Some(shown)
    }

    /// What every workload of a namespace is given. One workload is too few to vouch for a
    /// toleration, which would let a pod in where the rest can only keep it out.
    fn common_to(all: Vec<Self>) -> Self {
        let mut rest = all.into_iter();
        let mut common = rest.next().unwrap_or_default();
        if rest.len() == 0 {
            common.tolerations.clear();
        }
        for other in rest {
            common.drop_containers(|it| other.sidecars().all(|theirs| theirs.name != it.name));
            common.node_selector.retain(|key, value| other.node_selector.get(key) == Some(value));
            common.tolerations.retain(|it| other.tolerations.contains(it));
        }
        common
    }

    pub fn sidecars(&self) -> impl Iterator<Item = &Container> {
        self.init_containers.iter().chain(&self.containers)
    }

    fn drop_containers(&mut self, is_dropped: impl Fn(&Container) -> bool) {
        self.init_containers.retain(|it| !is_dropped(it));
        self.containers.retain(|it| !is_dropped(it));
    }

    fn inject<'a>(
        &mut self,
        injector: &'static Injector,
        prototype: &Pod,
        mut pods: impl Iterator<Item = &'a Pod>,
        cluster: &Cluster,
    ) {
        let sample = pods.find(|pod| {
            let written = template_of(cluster, pod).map_or(&pod.metadata, |it| &it.metadata);
            pod.spec.all_containers().any(|it| injector.owns(it))
                && injector.sizes_alike(written, &prototype.metadata)
        });
        let Some(Pod { spec, .. }) = sample else {
            return self.doubts.push(Doubt::Sidecar(injector));
        };
        let is_injected = |it: &&Container| injector.owns(it);
        self.init_containers.extend(spec.init_containers.iter().filter(is_injected).cloned());
        self.containers.extend(spec.containers.iter().filter(is_injected).cloned());
    }

    /// PodNodeSelector, OpenShift's project node selector, and PodTolerationRestriction.
    fn read_namespace(&mut self, namespace: &Meta, newest: Option<&Pod>) {
        let [upstream, openshift, tolerations, _] =
            ANNOTATIONS.map(|key| namespace.annotation(key));
        let selectors = upstream.into_iter().chain(openshift).flat_map(str::parse::<LabelSelector>);
        for requirement in selectors.flat_map(|it| it.match_expressions) {
            if let (Operator::In, [value]) = (requirement.operator, &requirement.values[..]) {
                self.namespace_selector.insert(requirement.key.clone(), value.clone());
            }
        }
        if newest.is_some_and(|pod| !self.namespace_selector.is_subset_of(&pod.spec.node_selector))
        {
            self.doubts.push(Doubt::SelectorNotShown);
        }
        let defaults = tolerations.and_then(|it| serde_json::from_str::<Vec<Toleration>>(it).ok());
        let is_shown = |it: &Toleration| newest.is_none_or(|pod| pod.spec.tolerations.contains(it));
        self.tolerations.extend(defaults.into_iter().flatten().filter(is_shown));
    }
}

fn newest_first<'a>(pods: impl Iterator<Item = &'a Pod>) -> Vec<&'a Pod> {
    pods.sorted_by_key(|pod| (Reverse(pod.metadata.creation_timestamp), pod.key())).collect()
}

/// The template that the pod was made from, if it is loaded and has not been replaced since.
fn template_of<'a>(cluster: &'a Cluster, pod: &Pod) -> Option<&'a PodTemplate> {
    let owner = cluster.workload(&Controller::of(&pod.metadata)?)?;
    let revisions = owner.status.update_revision.if_set().zip(pod.label(labels::REVISIONS[1]));
    let template = &owner.spec.template;
    let is_current =
        revisions.is_none_or(|(latest, own)| *latest == own) && !has_dropped_selector(owner, pod);
    (is_current && !template.spec.containers.is_empty()).then_some(template)
}

/// What a pod has beyond its template is taken to come from admission, unless the pod is of a
/// workload that leaves its pods behind when it changes.
pub fn has_dropped_selector(workload: &Workload, pod: &Pod) -> bool {
    let template = &workload.spec.template.spec;
    workload.spec.strategy.kind == StrategyKind::OnDelete
        && workload.status.update_revision.is_empty()
        && pod.spec.runtime_class_name.is_empty()
        && !pod.spec.node_selector.is_subset_of(&template.node_selector)
}

/// What ExtendedResourceToleration adds.
fn extended_resource_tolerations(spec: &PodSpec) -> impl Iterator<Item = Toleration> {
    let resources = spec.all_containers().map(|container| &container.resources);
    let names = resources.flat_map(|it| it.requests.keys().chain(it.limits.keys()));
    names.filter(|name| is_extended_resource(name)).map(|name| Toleration {
        key: name.clone(),
        operator: TolerationOperator::Exists,
        effect: Effect::NoSchedule,
        ..Toleration::default()
    })
}

/// Whether the newest pod that can show it either way shows that ExtendedResourceToleration is on.
fn tolerates_extended_resources(cluster: &Cluster) -> bool {
    let groups = cluster.inhabited_namespaces().flat_map(|name| cluster.pod_groups(name));
    let pods = groups.map(|group| group.sample());
    let pods = pods.filter(|pod| extended_resource_tolerations(&pod.spec).next().is_some());
    let shown = newest_first(pods).into_iter().find_map(|pod| {
        let toleration = extended_resource_tolerations(&pod.spec).next()?;
        if !pod.spec.tolerations.contains(&toleration) {
            return Some(false);
        }
        (!template_of(cluster, pod)?.spec.tolerations.contains(&toleration)).then_some(true)
    });
    shown == Some(true)
}
