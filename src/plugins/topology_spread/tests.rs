use crate::{
    framework::{Code, Cycle},
    testing::*,
};

const SPREAD: &str = "PodTopologySpread";

/// Two replicas on a1, none on a2 in the same zone, and none in the zone of the tainted b1.
fn run(constraint: &str, more: &str) -> Cycle {
    let constraints = if constraint.is_empty() {
        String::new()
    } else {
        format!(
            "{{topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {{matchLabels: {{app: web}}}}, {constraint}}}"
        )
    };
    let objects = format!(
        "
        - {{kind: Node, metadata: {{name: a1, labels: {{kubernetes.io/hostname: a1, topology.kubernetes.io/zone: a}}}}}}
        - {{kind: Node, metadata: {{name: a2, labels: {{kubernetes.io/hostname: a2, topology.kubernetes.io/zone: a}}}}}}
        - kind: Node
          metadata: {{name: b1, labels: {{kubernetes.io/hostname: b1, topology.kubernetes.io/zone: b}}}}
          spec: {{taints: [{{key: down, effect: NoSchedule}}]}}
        - {{kind: Service, metadata: {{name: web}}, spec: {{selector: {{app: web}}}}}}
        - {{kind: Pod, metadata: {{name: web-1, labels: {{app: web}}}}, spec: {{nodeName: a1}}}}
        - {{kind: Pod, metadata: {{name: web-2, labels: {{app: web}}}}, spec: {{nodeName: a1}}}}
        - {{kind: Pod, metadata: {{name: new, labels: {{app: web}}}}, spec: {{topologySpreadConstraints: [{constraints}]}}}}
        {more}"
    );
    judge(&cluster("1.33", &objects), "new", &[(SPREAD, "{}")])
}

#[test]
fn the_system_defaults_score_hosts_and_zones() {
    let cycle = run("", "");
    assert_eq!(
        ["a1", "a2", "b1"].map(|node| cycle.score(SPREAD, node)),
        [(12, 50), (9, 75), (6, 100)]
    );
    assert_eq!(cycle.cell(SPREAD, "a1").code(), Code::Skip);
}

#[test]
fn a_tainted_domain_holds_the_minimum_down_unless_taints_are_honoured() {
    assert_eq!(
        run("maxSkew: 2", "").cell_evidence(SPREAD, "a2").headline,
        "Spread by zone: a has 2 pods with app=web and b has 0 (tainted down:NoSchedule), so the skew would be 3, over maxSkew 2."
    );
    assert!(run("maxSkew: 3", "").cell(SPREAD, "a2").passes());
    assert!(run("maxSkew: 1, nodeTaintsPolicy: Honor", "").cell(SPREAD, "a2").passes());
    assert!(
        !run("maxSkew: 1, nodeTaintsPolicy: Honor, minDomains: 2", "").cell(SPREAD, "a2").passes()
    );
}

#[test]
fn a_missing_label_is_beyond_preemption() {
    let cycle = run("maxSkew: 1", "- {kind: Node, metadata: {name: bare}}");
    assert_eq!(cycle.cell(SPREAD, "bare").code(), Code::UnschedulableAndUnresolvable);
    assert_eq!(cycle.cell(SPREAD, "a1").code(), Code::Unschedulable);
}

#[test]
fn a_nominated_pod_counts_on_its_own_node_only() {
    let cycle = run(
        "maxSkew: 3",
        "- {kind: Pod, metadata: {name: next, labels: {app: web}}, status: {nominatedNodeName: a2}}",
    );
    assert_eq!(
        ["a1", "a2"].map(|node| cycle.cell(SPREAD, node).code()),
        [Code::Success, Code::Unschedulable]
    );
}

#[test]
fn the_domains_follow_the_nodes_and_each_pods_own_policy() {
    let passes = |cycle: &Cycle| cycle.cell(SPREAD, "a2").code() == Code::Success;
    let (counting, honoring) =
        (run("maxSkew: 1", ""), run("maxSkew: 1, nodeTaintsPolicy: Honor", ""));
    let (mut cluster, scheduler) =
        (counting.cluster.clone(), scheduler(&counting.cluster, &[(SPREAD, "{}")]));
    assert!(
        !passes(&counting) && passes(&scheduler.run(&cluster, &honoring.pod, &Default::default()))
    );
    cluster.delete(crate::Kind::Node, &crate::model::Key::global(&"b1".into()));
    assert!(passes(&scheduler.run(&cluster, &counting.pod, &Default::default())));
}
