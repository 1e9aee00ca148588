use itertools::Itertools;

use super::launch::new_node;
use crate::{model::labels, testing::cluster};

/// The type and zone of the node for five pods of 3 cpu, how many it holds, and its daemons.
fn launched(limit: u32, rules: &str) -> Option<(String, String, usize, usize)> {
    launched_of("m6i", limit, rules)
}

fn launched_of(families: &str, limit: u32, rules: &str) -> Option<(String, String, usize, usize)> {
    let pool = format!(
        r"
- kind: NodePool
  metadata: {{name: main}}
  spec:
    limits: {{cpu: {limit}}}
    template:
      spec:
        nodeClassRef: {{group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}}
        requirements: [{{key: karpenter.k8s.aws/instance-family, operator: In, values: [{families}]}}]
- {{kind: EC2NodeClass, metadata: {{name: default}}, status: {{subnets: [{{zone: a}}, {{zone: b}}]}}}}
- {{kind: DaemonSet, metadata: {{name: logs}}, spec: {{template: {{spec: {{containers: [{{resources: {{limits: {{cpu: 1}}}}}}]}}}}}}}}"
    );
    let pod = |number| {
        format!(
            "\n- {{kind: Pod, metadata: {{name: web-{number}, labels: {{app: web}}}}, spec: {{containers: [{{resources: {{requests: {{cpu: 3}}}}}}], {rules}}}}}"
        )
    };
    let mut cluster = cluster("1.34", &(pool + &(0..5).map(pod).join("")));
    let pods = cluster.pending().cloned().collect_vec();
    let new = new_node(&cluster, &"main".into(), &pods, &"new".into())?;
    new.changes.into_iter().for_each(|change| cluster.apply(change));
    let node = cluster.node_named(&"new".into())?;
    assert_eq!(node.node.status.capacity.find("cpu")?.millis(), new.capacity.cpu);
    let label = |key| node.labels.get(key).map(ToString::to_string);
    Some((
        label(&labels::INSTANCE_TYPE)?,
        label(&labels::ZONE)?,
        new.pods.len(),
        node.residents().len(),
    ))
}

#[test]
fn a_new_node_is_the_smallest_that_holds_the_pods_and_the_daemons() {
    let in_b = "nodeSelector: {topology.kubernetes.io/zone: b}";
    // 15 and 1 make 16, of which the kubelet keeps some.
    assert_eq!(launched(100, in_b), Some(("m6i.8xlarge".into(), "b".into(), 5, 1)));
    assert_eq!(launched(20, in_b), Some(("m6i.4xlarge".into(), "b".into(), 4, 1)));
    assert_eq!(launched(4, in_b), None);
}

#[test]
fn pods_that_repel_each_other_do_not_share_a_new_node() {
    let apart = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}";
    assert_eq!(launched(100, apart), Some(("m6i.2xlarge".into(), "a".into(), 1, 1)));
}

#[test]
fn an_obsolete_type_is_taken_only_where_no_other_is_allowed() {
    assert_eq!(launched_of("c3, m6i", 100, "").unwrap().0, "m6i.8xlarge");
    assert_eq!(launched_of("c3", 100, "").unwrap().0, "c3.8xlarge");
}
