use super::*;
use crate::{model::Pod, release::Version, source::ConfigClue};

#[test]
fn each_kind_is_listed_once_and_narrowly() {
    let rig = Rig::new(CLUSTER);
    let data = rig.load().unwrap();
    assert_eq!((pods(&data).as_str(), data.version), (ALL_PODS, Some(Version::new(33, 4))));
    assert_eq!(data.cluster.release().version(), Version::new(33, 4));
    assert_eq!((data.cluster.gaps().count(), caveats(&data).as_str()), (0, ""));
    assert!(data.cluster.all::<Pod>().all(|pod| pod.metadata.annotations.is_empty()));

    for (plural, narrowing) in [
        ("/pods", "status.phase%21%3DSucceeded"),
        ("/events", "reason%21%3DPulling%2Creason%21%3DPulled"),
        ("/kube-system/leases", "metadata.name%3Dkube-scheduler"),
    ] {
        let lists = rig.server.requests(|it| it.lists(plural));
        assert!(
            matches!(&lists[..], [one] if one.has(narrowing) && one.has("accept-encoding: gzip")),
            "{lists:?}"
        );
    }
}

#[test]
fn only_get_is_sent() {
    let rig = Rig::new(CLUSTER);
    rig.watch().until_live_with(ALL_PODS);
    assert!(rig.server.requests(|it| !it.0.starts_with("get ")).is_empty());
}

#[test]
fn the_emulated_version_is_the_servers() {
    for (emulated, minor) in [("32", 32), ("32+", 32), ("34", 34), ("", 34)] {
        let rig = Rig::new(CLUSTER);
        let info = json!({"gitVersion": "v1.34.1-eks-1", "emulationMajor": "1", "emulationMinor": emulated});
        rig.server.script(always(|it| it.path() == "/version", Answer::Body(info.to_string())));
        let data = rig.load().unwrap();
        let version = data.version.unwrap();
        assert_eq!((version.minor, version == Version::new(34, 1)), (minor, minor == 34));
        assert!(caveats(&data).contains("EKS"));
    }
}

#[test]
fn events_of_eks_auto_mode_are_kept() {
    let rig = Rig::new(
        "- {kind: Event, metadata: {name: a}, reason: Nominated, reportingComponent: eks-auto-mode/compute}\n\
         - {kind: Event, metadata: {name: b}, reason: Killing, reportingComponent: other}",
    );
    assert_eq!(rig.load().unwrap().cluster.objects_of(Kind::Event).count(), 1);
}

#[test]
fn an_unreachable_server_fails_with_the_cause() {
    let rig = Rig::new(CLUSTER);
    rig.server.script(always(|_| true, Answer::HangUp));
    assert!(
        rig.failure().starts_with("cannot read the cluster at http://SERVER: cannot connect: ")
    );
}

#[test]
fn a_mute_server_fails_after_the_timeout() {
    let rig = Rig::new(CLUSTER).impatient();
    rig.server.script(always(|_| true, Answer::Hang));
    assert_eq!(
        rig.failure(),
        "cannot read the cluster at http://SERVER: the server sent nothing for 2s"
    );
}

#[test]
fn a_list_that_hangs_midway_is_tried_twice() {
    let rig = Rig::new(CLUSTER).impatient();
    rig.server.script(always(|it| it.lists("/pods"), Answer::HangMidway));
    assert!(rig.failure().ends_with("pods: the server sent nothing for 2s"));
    assert_eq!(rig.server.requests(|it| it.lists("/pods")).len(), 2);
}

#[test]
fn a_broken_list_is_read_in_pages_and_an_expired_page_starts_it_over() {
    let rig = Rig::new(CLUSTER);
    let mut broken = first(1, |it| it.lists("/pods"), Answer::BreakMidway);
    let mut expired = first(1, |it| it.has("continue="), Answer::Status(410));
    rig.server.script(move |request| broken(request).or_else(|| expired(request)));
    assert_eq!(pods(&rig.load().unwrap()), ALL_PODS);
    let continues = rig
        .server
        .requests(|it| it.lists("/pods"))
        .iter()
        .map(|it| it.has("continue="))
        .collect_vec();
    assert_eq!(continues, [false, false, true, false, true]);
}

#[test]
fn a_busy_server_is_tried_four_times() {
    let rig = Rig::new(CLUSTER);
    rig.server.script(first(3, |it| it.lists("/nodes"), Answer::Status(429)));
    assert_eq!(rig.load().unwrap().cluster.nodes().len(), 1);
    rig.server.script(first(4, |it| it.lists("/nodes"), Answer::Status(503)));
    assert!(rig.failure().ends_with(r"nodes: the server answers 503: scripted \u{1b}[2J"));
}

#[test]
fn a_web_page_is_not_taken_for_a_cluster() {
    let rig = Rig::new(CLUSTER);
    rig.server.script(always(|_| true, Answer::Body("<html>Sign in</html>".into())));
    assert!(rig.failure().contains("the answer is not the Kubernetes API's"));
    rig.server.script(always(|_| true, Answer::Status(404)));
    assert!(rig.failure().ends_with("this may not be a Kubernetes API server"));
}

#[test]
fn a_forbidden_or_absent_kind_is_a_gap() {
    let rig = Rig::new(CLUSTER);
    rig.server.script(|request| match request.path().rsplit('/').next()? {
        "persistentvolumes" | "leases" => Some(Answer::Status(403)),
        "deviceclasses" => Some(Answer::Status(404)),
        "events" => Some(Answer::Status(400)),
        _ => None,
    });
    let data = rig.load().unwrap();
    assert_eq!(
        data.cluster.gaps().map(|(_, cause)| cause).collect_vec(),
        [
            "you may not list persistentvolumes",
            "the server does not serve deviceclasses.resource.k8s.io in resource.k8s.io/v1",
            r"events could not be read: the server answers 400: scripted \u{1b}[2J",
            "you may not list leases.coordination.k8s.io",
        ]
    );
    assert!(
        caveats(&data)
            .contains("permission to list persistentvolumes and leases.coordination.k8s.io;")
    );
}

#[test]
fn a_beta_api_of_the_same_shape_is_used() {
    let rig = Rig::new("[{kind: DeviceClass, metadata: {name: gpu}}]");
    rig.server.script(always(|it| it.has("resource.k8s.io/v1/"), Answer::Status(404)));
    let cluster = rig.load().unwrap().cluster;
    assert_eq!((cluster.count(Kind::DeviceClass), cluster.gap(Kind::DeviceClass)), (1, None));
}

#[test]
fn a_user_of_one_namespace_gets_that_namespace() {
    let mut rig = Rig::new(CLUSTER);
    rig.server.script(always(
        |it| !it.has("/namespaces/shop/") && !it.has("/version"),
        Answer::Status(403),
    ));
    let data = rig.load().unwrap();
    assert_eq!(pods(&data), "shop/a shop/b");
    assert_eq!(data.cluster.gap(Kind::Pod), Some("you may list pods only in the namespace shop"));
    assert_eq!(data.cluster.gap(Kind::PersistentVolumeClaim), None);
    assert!(caveats(&data).contains("the room on the nodes is unknown"));

    rig.options.namespace = "web".into();
    assert!(rig.failure().contains("you may not list pods, in all namespaces or in web"));
}

#[test]
fn one_namespace_of_claims_does_not_do_for_pods_of_all() {
    let rig = Rig::new(CLUSTER);
    rig.server.script(always(|it| it.lists("v1/persistentvolumeclaims"), Answer::Status(403)));
    let cluster = rig.load().unwrap().cluster;
    assert_eq!(
        cluster.gap(Kind::PersistentVolumeClaim),
        Some("you may list persistentvolumeclaims only in the namespace shop")
    );
}

#[test]
fn an_undecodable_object_costs_only_itself() {
    let rig = Rig::new(CLUSTER);
    rig.server.put(
        "- {kind: Pod, metadata: {namespace: shop, name: bad}, spec: {priority: high}}
- {kind: Pod, metadata: {namespace: x, name: new}, spec: {future: 1}, status: {phase: Hibernating}}",
    );
    let data = rig.load().unwrap();
    assert_eq!(pods(&data), format!("{ALL_PODS} x/new"));
    assert!(
        caveats(&data).starts_with("Pod shop/bad cannot be decoded, and is left out: invalid type")
    );
}

#[test]
fn an_object_that_no_api_server_would_store_costs_only_itself() {
    let values = "0,".repeat(1_600_000);
    let pod = format!(r#"{{"metadata": {{"name": "big"}}, "spec": {{"a": [{values}0]}}}}"#);
    let (item, length) = super::super::wire::decode(Kind::Pod, &format!("{pod},{{}}")).unwrap();
    let left_out = item.unwrap_err();
    assert_eq!((left_out.key.to_string().as_str(), length), ("big", pod.len()));
    assert!(left_out.cause.ends_with("which no API server would store"), "{}", left_out.cause);
}

#[test]
fn only_events_about_scheduling_are_kept() {
    let rig = Rig::new(
        "- {kind: Event, metadata: {namespace: a, name: failed}, reason: FailedScheduling}
- {kind: Event, metadata: {namespace: a, name: grow}, source: {component: cluster-autoscaler}}
- {kind: Event, metadata: {namespace: a, name: other}, reportingComponent: multus}",
    );
    let cluster = rig.load().unwrap().cluster;
    assert_eq!(cluster.objects_of(Kind::Event).map(|it| it.key()).join(" "), "a/failed a/grow");
}

#[test]
fn a_hidden_version_is_taken_from_the_kubelets() {
    let rig = Rig::new(
        "[{kind: Node, metadata: {name: n1}, status: {nodeInfo: {kubeletVersion: v1.31.2}}}]",
    );
    rig.server.script(always(|it| it.has("/version"), Answer::Status(403)));
    assert_eq!(rig.load().unwrap().cluster.release().version(), Version::new(31, 2));
}

fn preset(data: &ClusterData) -> Option<&str> {
    if let Some(ConfigClue::Inferred { preset, .. }) = &data.config { Some(preset) } else { None }
}

#[test]
fn the_schedulers_pod_tells_whether_it_has_a_config() {
    let load = |flags: &str| {
        let spec = format!("{{containers: [{{command: [/bin/kube-scheduler, {flags}]}}]}}");
        Rig::new(&format!(
            "[{{kind: Pod, metadata: {{namespace: kube-system, name: s}}, spec: {spec}}}]"
        ))
        .load()
        .unwrap()
    };
    let plain = load(
        "--kubeconfig=/etc/scheduler.conf, '--feature-gates=Other=true,MatchLabelKeysInPodTopologySpread=false'",
    );
    assert_eq!(preset(&plain), Some("default"));
    assert!(!plain.cluster.release().gate(crate::release::Gate::MatchLabelKeysInPodTopologySpread));
    let configured = load("--config, /etc/sched.yaml");
    assert_eq!(configured.config, None);
    assert!(caveats(&configured).contains("reads its config from /etc/sched.yaml"));
}

#[test]
fn openshift_and_aks_show_their_config() {
    for (label, path, body, fallback) in [
        (
            "node.openshift.io/os_id",
            "/configmaps/config",
            json!({"data": {"config.yaml": "text"}}),
            None,
        ),
        (
            "kubernetes.azure.com/cluster",
            "/upstream",
            json!({"spec": {"rawConfig": "text"}}),
            Some("aks"),
        ),
    ] {
        let rig =
            Rig::new(&format!("[{{kind: Node, metadata: {{name: n1, labels: {{{label}: x}}}}}}]"));
        rig.server.script(always(|it| it.has(path), Answer::Body(body.to_string())));
        assert!(
            matches!(rig.load().unwrap().config, Some(ConfigClue::Read { text, .. }) if text == "text")
        );
        rig.server.script(always(|it| it.has(path), Answer::Status(403)));
        let refused = rig.load().unwrap();
        assert_eq!(preset(&refused), fallback);
        assert!(caveats(&refused).contains("could not be read"));
    }
}

#[test]
fn k3s_and_eks_are_known_by_their_version() {
    let args = r#"'["server", "--kube-scheduler-arg", "config=/etc/s.yaml"]'"#;
    let rig = Rig::new(&format!(
        "[{{kind: Node, metadata: {{name: n1, annotations: {{k3s.io/node-args: {args}}}}}}}]"
    ));
    for (version, expected) in
        [("v1.34.1+k3s1", "/etc/s.yaml"), ("v1.33.5-eks-113cf36", "--preset most-allocated")]
    {
        rig.server.script(always(
            |it| it.has("/version"),
            Answer::Body(json!({"gitVersion": version}).to_string()),
        ));
        assert!(caveats(&rig.load().unwrap()).contains(expected), "{version}");
    }
}

#[test]
fn null_items_are_none_and_an_answer_without_metadata_is_no_list() {
    let rig = Rig::new(CLUSTER);
    let answer = |body: &str| always(|it| it.lists("pods"), Answer::Body(body.to_owned()));
    rig.server.script(answer(r#"{"metadata": {}, "items": null}"#));
    assert_eq!(pods(&rig.load().unwrap()), "");
    rig.server.script(answer("{}"));
    assert!(rig.failure().ends_with("expected one list, with metadata"));
}
