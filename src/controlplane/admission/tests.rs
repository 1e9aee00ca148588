use itertools::Itertools;

use super::*;
use crate::{
    model::Object,
    testing::{cluster, yaml},
};

const APP: &str = "containers: [{name: app}]";

fn admitted(version: &str, objects: &str, spec: &str) -> Result<Shared<PodSpec>, String> {
    let mut cluster = cluster(version, objects);
    for mut object in cluster.objects().cloned().collect::<Vec<Object>>() {
        fill_defaults(&mut object);
        cluster.put(object);
    }
    let pod = yaml(&format!("{{metadata: {{name: p, labels: {{rev: r1}}}}, spec: {{{spec}}}}}"));
    admit(&cluster, pod).map(|pod| pod.spec).map_err(|refusal| refusal.to_string())
}

fn requests(spec: &PodSpec) -> Vec<String> {
    spec.all_containers().map(|it| it.resources.requests.to_string()).collect()
}

#[test]
fn a_limit_becomes_the_request_before_a_limit_range_has_its_say() {
    let range = "[{kind: LimitRange, metadata: {name: r}, spec: {limits: [
        {type: Container, defaultRequest: {cpu: 100m}, max: {cpu: 2, memory: 1Gi}}]}}]";
    let spec = "initContainers: [{}], containers: [{resources: {limits: {cpu: 1}}},
        {resources: {requests: {cpu: 0, memory: 1.0001}}}]";
    assert_eq!(
        requests(&admitted("1.34", range, spec).unwrap()),
        ["cpu=100m,memory=1Gi", "cpu=1,memory=1Gi", "cpu=0,memory=1001m"]
    );
    assert_eq!(
        admitted("1.34", range, "containers: [{resources: {limits: {cpu: 3}}}]").unwrap_err(),
        "maximum cpu usage per Container is 2, but limit is 3"
    );
}

#[test]
fn priority_comes_from_the_named_class_or_the_lowest_default() {
    let classes = "[{kind: PriorityClass, metadata: {name: a}, value: 9, globalDefault: true},
        {kind: PriorityClass, metadata: {name: b}, value: 5, globalDefault: true}]";
    let priority = |objects, rest: &str| {
        admitted("1.34", objects, &format!("{APP}, {rest}")).map(|it| it.priority)
    };
    assert_eq!(priority("[]", ""), Ok(Some(0)));
    assert_eq!(priority(classes, ""), Ok(Some(5)));
    assert_eq!(priority(classes, "priorityClassName: a"), Ok(Some(9)));
    assert_eq!(priority("[]", "priorityClassName: system-node-critical"), Ok(Some(2_000_001_000)));
    assert!(priority(classes, "priority: 3").unwrap_err().contains("controller computed 5"));
}

#[test]
fn a_runtime_class_adds_overhead_selector_and_tolerations() {
    let class = "[{kind: RuntimeClass, metadata: {name: vm}, overhead: {podFixed: {cpu: 250m}},
        scheduling: {nodeSelector: {virt: kvm}, tolerations: [{key: vm, operator: Exists}]}}]";
    let spec = admitted("1.34", class, &format!("{APP}, runtimeClassName: vm")).unwrap();
    assert_eq!(format!("{} {}", spec.overhead, spec.node_selector), "cpu=250m virt=kvm");
    assert_eq!(
        spec.tolerations.iter().join(" "),
        "node.kubernetes.io/not-ready:NoExecute node.kubernetes.io/unreachable:NoExecute vm"
    );
    let clash = format!("{APP}, runtimeClassName: vm, nodeSelector: {{virt: none}}");
    assert!(admitted("1.34", class, &clash).unwrap_err().starts_with("conflict: "));
}

#[test]
fn label_keys_are_merged_where_the_release_has_them() {
    let spec = format!(
        "{APP}, affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution:
        [{{topologyKey: zone, labelSelector: {{}}, matchLabelKeys: [absent], mismatchLabelKeys: [rev]}}]}}}}"
    );
    let selector = |version| {
        let spec = admitted(version, "[]", &spec).unwrap();
        spec.affinity.repulsion().required[0].label_selector.as_ref().unwrap().to_string()
    };
    assert_eq!([selector("1.30"), selector("1.31")], ["any labels", "rev!=r1"]);
}

#[test]
fn pod_level_requests_default_to_the_containers_and_then_to_the_limit() {
    let spec = "resources: {limits: {cpu: 4, memory: 1Gi}}, containers: [{resources: {requests: {cpu: 1}}}]";
    let own = |version| {
        admitted(version, "[]", spec).unwrap().resources.as_ref().map(|it| it.requests.to_string())
    };
    assert_eq!([own("1.33"), own("1.34")], [None, Some("cpu=1,memory=1Gi".to_owned())]);
}

#[test]
fn the_host_network_makes_every_port_a_host_port() {
    let spec =
        admitted("1.34", "[]", "hostNetwork: true, containers: [{ports: [{containerPort: 53}]}]");
    assert_eq!(spec.unwrap().containers[0].ports[0].host_port, 53);
}

#[test]
fn an_invalid_pod_is_refused_by_field() {
    for (spec, expected) in [
        (
            "containers: [{resources: {requests: {cpu: 2}, limits: {cpu: 1}}}]".to_owned(),
            "spec.containers[0].resources.requests: Invalid value: \"2\": must be less than or equal to cpu limit of 1",
        ),
        ("containers: [{resources: {requests: {a.io/gpu: 1}}}]".to_owned(), "Limit must be set"),
        ("containers: [{resources: {limits: {a.io/gpu: 0.5}}}]".to_owned(), "must be an integer"),
        ("containers: [{resources: {requests: {memroy: 1}}}]".to_owned(), "standard resource type"),
        (format!("{APP}, tolerations: [{{key: a, effect: Noschedule}}]"), "effect must be"),
        (format!("{APP}, topologySpreadConstraints: [{{topologyKey: a}}]"), "maxSkew must be"),
        (format!("{APP}, nodeName: a, schedulingGates: [{{name: g}}]"), "spec.nodeName: cannot"),
    ] {
        let refusal = admitted("1.34", "[]", &spec).unwrap_err();
        assert!(refusal.contains(expected), "{refusal}");
    }
}

#[test]
fn a_claim_without_a_class_gets_the_newest_default() {
    let class = |name, year| {
        format!(
            "{{kind: StorageClass, metadata: {{name: {name}, creationTimestamp: '{year}-01-01T00:00:00Z',
            annotations: {{{}: 'true'}}}}}}",
            IS_DEFAULT_CLASS[0]
        )
    };
    let cluster = cluster(
        "1.34",
        &format!("[{}, {}, {}]", class("a", 2020), class("b", 2024), class("c", 2024)),
    );
    let class_of = |claim| admit_claim(&cluster, yaml(claim)).spec.storage_class_name;
    assert_eq!(class_of("{}"), Some("b".into()));
    assert_eq!(class_of("{spec: {storageClassName: ''}}"), Some(Text::EMPTY));
}
