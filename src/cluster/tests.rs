//! An index finds what a search of every object would.

use std::sync::Arc;

use itertools::Itertools;

use super::{Cluster, PodGroup};
use crate::{
    model::{Key, Kind, LabelSelector, Pod, Text, Time, workload::PodDisruptionBudget},
    testing::{cluster, pod, scheduler, yaml},
};

const SELECTORS: [&str; 8] = [
    "{matchLabels: {app: a, apps.kubernetes.io/pod-index: '1'}}",
    "{}",
    "{matchLabels: {app: a}}",
    "{matchLabels: {app: b, tier: x}}",
    "{matchExpressions: [{key: app, operator: In, values: [a, c, a]}]}",
    "{matchExpressions: [{key: app, operator: In, values: []}]}",
    "{matchExpressions: [{key: tier, operator: DoesNotExist}]}",
    "{matchLabels: {tier: z}, matchExpressions: [{key: app, operator: NotIn, values: [a]}]}",
];

/// Random pods with a term each and random budgets, of which a third have been deleted again.
fn churned(seed: u64) -> Cluster {
    let mut dice = fastrand::Rng::with_seed(seed);
    let mut pick = |choices: &[&'static str]| *dice.choice(choices).unwrap();
    let objects = (0..60).map(|index| {
        let (namespace, app, selector) = (pick(&["n1", "n2"]), pick(&["a", "b", "c"]), pick(&SELECTORS));
        let (tier, side) = (pick(&["", "tier: x", "tier: z", "apps.kubernetes.io/pod-index: '1'", "apps.kubernetes.io/pod-index: '2'"]), pick(&["Affinity", "AntiAffinity"]));
        let meta = format!("{{name: o{index}, namespace: {namespace}, labels: {{app: {app}, {tier}}}}}");
        let terms = format!("[{{labelSelector: {selector}}}, {{labelSelector: {}}}]", pick(&SELECTORS));
        format!(
            "- {{kind: PodDisruptionBudget, metadata: {meta}, spec: {{selector: {selector}}}}}
- {{kind: Pod, metadata: {meta}, spec: {{nodeName: node-{index}, affinity: {{pod{side}: {{requiredDuringSchedulingIgnoredDuringExecution: {terms}}}}}}}}}"
        )
    });
    let mut cluster = cluster("1.34", &objects.collect_vec().join("\n"));
    cluster.budgets();
    for object in cluster.clone().objects().step_by(3) {
        cluster.delete(object.kind(), &object.key());
    }
    cluster
}

fn addresses<'a>(groups: impl IntoIterator<Item = &'a PodGroup>) -> Vec<*const PodGroup> {
    groups.into_iter().map(std::ptr::from_ref).sorted().collect()
}

/// Each pod has a node of its own.
fn members<'a>(groups: impl IntoIterator<Item = &'a PodGroup>) -> Vec<&'a Text> {
    groups.into_iter().flat_map(PodGroup::per_node).map(|(node, _)| node).sorted().collect()
}

#[test]
fn counts_that_are_updated_equal_counts_made_afresh() {
    let nodes = (0..150).map(|it| {
        format!("- {{kind: Node, metadata: {{name: n{it}, labels: {{zone: z{}}}}}}}\n", it % 3)
    });
    let template = "- {kind: Pod, metadata: {name: p, labels: {app: a}}}";
    let mut cluster = cluster("1.34", &(nodes.collect::<String>() + template));
    let (like, zone, mut dice) =
        (pod(&cluster, "p"), Text::from("zone"), fastrand::Rng::with_seed(1));
    let (selector, mut fork) = (yaml("{matchLabels: {app: a}}"), cluster.clone());
    for _ in 0..600 {
        let (name, node) = (format!("p{}", dice.usize(..200)), format!("n{}", dice.usize(..150)));
        let mut pod = like.placed_on(&node.as_str().into());
        pod.metadata.name = name.into();
        pod.metadata.deletion_timestamp = (dice.u8(..9) == 0).then_some(Time::UNIX_EPOCH);
        match dice.u8(..30) {
            0 => std::mem::swap(&mut cluster, &mut fork),
            1 => fork = cluster.clone(),
            2 => cluster.delete(Kind::Node, &Key::global(&node.into())),
            3..7 => cluster.delete(Kind::Pod, &pod.key()),
            _ => cluster.put(pod),
        }
        let groups = cluster.pod_groups_matching(&selector, None);
        let counts = cluster.count_by_domain(&groups, || "zone", |node| node.domain(&zone));
        for domain in ["z0", "z1", "z2"] {
            let nodes = cluster.nodes().filter(|node| node.label("zone") == Some(domain));
            let pods = nodes.flat_map(|node| node.pods());
            let staying = pods.clone().filter(|it| !it.metadata.is_terminating()).count();
            let counted = counts.get(&domain.into()).copied().unwrap_or_default();
            assert_eq!(
                (counted.all, counted.not_terminating),
                (pods.count() as i64, staying as i64)
            );
        }
    }
}

#[test]
fn a_selector_finds_each_matching_pod_once() {
    for (cluster, selector) in (0..4).map(churned).cartesian_product(SELECTORS) {
        let selector: LabelSelector = yaml(selector);
        for namespace in [None, Some(Text::from("n1")), Some("absent".into())] {
            let spaces = cluster.inhabited_namespaces();
            let spaces = spaces.filter(|&it| namespace.as_ref().is_none_or(|own| own == it));
            let all = spaces.flat_map(|it| cluster.pod_groups(it));
            assert_eq!(
                members(cluster.pod_groups_matching(&selector, namespace.as_ref())),
                members(all.filter(|it| selector.matches(&it.sample().metadata.labels))),
                "{selector} in {namespace:?}"
            );
        }
    }
}

#[test]
fn a_pod_meets_each_term_and_budget_that_selects_it_once() {
    for cluster in (0..4).map(churned) {
        for pod in cluster.all::<Pod>() {
            let selects = |selector: &LabelSelector| selector.matches(&pod.metadata.labels);
            let wants = |it: &&PodGroup| it.sample().spec.affinity.pod_selectors().any(selects);
            assert_eq!(
                addresses(cluster.pod_groups_wanting(pod).filter(wants)),
                addresses(cluster.pod_groups_with_terms().filter(wants))
            );
            let budgets = cluster.in_namespace::<PodDisruptionBudget>(&pod.metadata.namespace);
            let budgets = budgets.filter(|it| it.spec.selector.as_ref().is_some_and(selects));
            assert_eq!(cluster.budgets_of(pod).collect_vec(), budgets.collect_vec());
        }
    }
}

#[test]
fn numbered_replicas_share_a_shape_unless_a_selector_reads_the_number() {
    const INDEX: &str = "batch.kubernetes.io/job-completion-index";
    let term = format!(
        "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{{labelSelector: {{matchLabels: {{{INDEX}: '0'}}}}}}]}}}}"
    );
    let spread = format!("topologySpreadConstraints: [{{matchLabelKeys: [{INDEX}]}}]");
    let other = |rest: &str| format!("- {{kind: Pod, metadata: {{name: other}}, {rest}}}");
    let service =
        format!("- {{kind: Service, metadata: {{name: s}}, spec: {{selector: {{{INDEX}: '0'}}}}}}");
    let set = |partition| {
        format!(
            "- {{kind: StatefulSet, metadata: {{name: s}}, spec: {{updateStrategy: {{rollingUpdate: {{partition: {partition}}}}}}}}}"
        )
    };
    for (spec, others, are_alike) in [
        ("", String::new(), true),
        (&term, String::new(), false),
        (&spread, String::new(), false),
        ("", service, false),
        ("", set(0), true),
        ("", set(1), false),
        ("", other(&format!("spec: {{nodeName: a, {term}}}")), false),
        ("", other(&format!("spec: {{{term}}}, status: {{nominatedNodeName: a}}")), false),
    ] {
        let replica = |index| {
            format!(
                "- {{kind: Pod, metadata: {{name: p{index}, ownerReferences: [{{kind: StatefulSet, name: s, controller: true}}], labels: {{{INDEX}: '{index}'}}}}, spec: {{{spec}}}}}\n"
            )
        };
        let mut cluster = cluster("1.34", &[replica(0), replica(1), others.clone()].concat());
        let scheduler = scheduler(&cluster, &[("InterPodAffinity", "{}")]);
        let pods: [Arc<Pod>; 2] = ["p0", "p1"].map(|name| pod(&cluster, name));
        let share =
            |cluster: &Cluster| pods.iter().map(|it| scheduler.shape(cluster, it)).all_equal();
        assert_eq!(share(&cluster), are_alike, "{spec}{others}");
        for (kind, name) in [(Kind::Pod, "other"), (Kind::Service, "s"), (Kind::StatefulSet, "s")] {
            cluster.delete(kind, &Key::new(&"default".into(), &name.into()));
        }
        assert_eq!(share(&cluster), spec.is_empty());
    }
}
