use super::*;

fn web(pod: &str) -> String {
    workload("Deployment", "web", "", pod)
}

fn outcome(cluster: &Cluster, text: &str) -> Outcome {
    applied(cluster, text).outcome().unwrap()
}

fn namespace(meta: &str) -> String {
    format!("- {{kind: Namespace, metadata: {{name: default, {meta}}}}}\n")
}

/// A ReplicaSet, and its pod on node `a`, whose spec is what admission made of the template.
fn admitted(name: &str, template: &str, pod: &str) -> String {
    format!(
        "- {{kind: ReplicaSet, metadata: {{name: {name}}}, spec: {{template: {{spec: {{{template}}}}}}}}}\n\
         - {{kind: Pod, metadata: {{name: {name}-x, labels: {{app: {name}}}, ownerReferences: \
         [{{kind: ReplicaSet, name: {name}, controller: true}}]}}, spec: {{nodeName: a, {pod}}}}}\n"
    )
}

fn custom(api: &str, kind: &str, spec: &str) -> String {
    let spec = spec.replace("POD", &format!("{{spec: {{{}}}}}", asking("1")));
    format!(
        "---\n{{apiVersion: {api}/v1, kind: {kind}, metadata: {{name: x}}, spec: {{{spec}}}}}\n"
    )
}

#[test]
fn custom_kinds_bring_the_pods_of_their_templates() {
    let wanted = |text: String| {
        let what_if = applied(&base(""), &text);
        let counts = what_if.findings.batches.iter().map(|it| it.wanted.unwrap()).collect_vec();
        (counts, what_if.outcome().unwrap())
    };
    let fits = |counts: &[usize]| (counts.to_vec(), Outcome::Schedulable);
    let groups =
        "replicas: 2, leaderWorkerTemplate: {size: 4, leaderTemplate: POD, workerTemplate: POD}";
    assert_eq!(
        wanted(custom("leaderworkerset.x-k8s.io", "LeaderWorkerSet", groups)),
        fits(&[2, 6])
    );
    let jobs = "replicatedJobs: [{name: a, replicas: 2, template: {spec: {parallelism: 5, completions: 3, \
        template: POD}}}, {name: b, template: {spec: {template: POD}}}]";
    assert_eq!(wanted(custom("jobset.x-k8s.io", "JobSet", jobs)), fits(&[6, 1]));
    assert_eq!(wanted(custom("apps.kruise.io", "DaemonSet", "template: POD")), fits(&[3]));
    let tasks = "tasks: [{name: a, replicas: 13, template: POD}]";
    assert_eq!(wanted(custom("example.com", "Job", tasks)), (vec![13], Outcome::Unschedulable));
    assert_eq!(wanted(custom("example.com", "App", "template: POD")), (vec![1], Outcome::Unknown));

    let rollout =
        custom("argoproj.io", "Rollout", "replicas: 4, workloadRef: {kind: Deployment, name: web}");
    let idle = workload("Deployment", "web", "replicas: 0", &asking("6"));
    assert_eq!(wanted(idle + &rollout), (vec![0, 4], Outcome::Unschedulable));
    assert_eq!(outcome(&base(""), &rollout), Outcome::Unknown);
}

#[test]
fn what_may_make_pods_and_was_not_judged_is_not_said_to_fit() {
    let (web, idle) =
        (web(&asking("1")), workload("Deployment", "web", "replicas: 0", &asking("1")));
    let database = custom("postgresql.cnpg.io", "Cluster", "instances: 3");
    let monitor = custom("monitoring.coreos.com", "PodMonitor", "interval: 5s");
    let settings = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}";
    for unknown in
        [&database, &monitor, settings, &format!("{web}{database}"), &format!("{idle}{monitor}")]
    {
        assert_eq!(outcome(&base(""), unknown), Outcome::Unknown, "{unknown}");
    }
    assert_eq!(outcome(&base(""), &format!("{web}{monitor}{settings}")), Outcome::Schedulable);
}

#[test]
fn a_changed_environment_rolls_out_and_so_does_a_template_without_a_hash() {
    let with = |value| {
        web(&format!("containers: [{{name: a, image: a, env: [{{name: A, value: {value}}}]}}]"))
    };
    let running = applied(&base(""), &with("x")).cluster;
    let replaced = |value| applied(&running, &with(value)).findings.batches[0].replaced;
    assert_eq!([replaced("x"), replaced("z")], [0, 1]);

    let mut old = running.clone();
    for mut object in running.objects().cloned() {
        object.hash_template("");
        old.put(object);
    }
    let what_if = applied(&old, &with("x"));
    assert_eq!(what_if.findings.batches[0].replaced, 1);
    assert!(what_if.caveats.iter().any(|it| it.text.starts_with("Cannot compare")));
}

#[test]
fn common_mistakes_are_refused_by_field() {
    let good = web("containers: [{name: main, image: app}]");
    for (from, to, expected) in [
        ("image: app", "image: app, ports: [{containerPort: 80, protocol: tcp}]", "protocol"),
        (
            "image: app",
            "image: app, ports: [{containerPort: 80, name: prometheus-metrics}]",
            "ports[0].name",
        ),
        ("image: app", "image: app, imagePullPolicy: always", "imagePullPolicy"),
        (
            "image: app",
            "image: app, env: [{name: PORT, value: 80}]",
            "env[0].value: must be a string",
        ),
        ("image: app", "image: app, volumeMounts: [{name: v, mountPath: /v}]", "name: Not found"),
        ("image: app", "image: app, livenessProbe: {periodSeconds: 1}", "handler type"),
        ("image: app", "image: app}, {name: main, image: b", "containers[1].name: Duplicate"),
        (", image: app", "", "image: Required value"),
        ("name: main", "name: my_app", "containers[0].name"),
        ("name: web", "name: Web", "metadata.name"),
        ("{labels: {app: web", "{labels: {app: api", "does not match template"),
        ("{labels: {app: web", "{labels: {v: 1.0+b, app: web", "the value \"1.0+b\""),
        ("containers:", "restartPolicy: Never, containers:", "restartPolicy"),
        ("selector:", "replicas: -1, selector:", "spec.replicas: must not be negative"),
        (
            "selector:",
            "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0%}}, selector:",
            "may not be 0",
        ),
        ("apps/v1, kind: Deployment", "batch/v1, kind: Job", "restartPolicy: Required"),
        ("apps/v1", "apps/v2", "apiVersion: must be apps/v1"),
    ] {
        let refusal = manifest(&good.replace(from, to)).unwrap_err().to_string();
        assert!(refusal.contains(expected), "{to}: {refusal}");
    }
}

#[test]
fn what_this_cluster_would_refuse_does_not_pass() {
    let refusal = |cluster: &Cluster, text: &str| {
        let what_if = applied(cluster, text);
        assert_eq!(what_if.outcome(), Some(Outcome::Unschedulable), "{text}");
        let batches = what_if.findings.batches.iter();
        batches.map(|it| format!("{} {:?}", it.summary, it.stopped_by)).join(" ")
    };
    let (web, job) = (web(&asking("1")), workload("Job", "etl", "", &asking("1")));
    let running = applied(&base(""), &format!("{web}{job}")).cluster;
    assert!(
        refusal(&running, &web.replace("app: web", "app: www"))
            .contains("spec.selector: field is immutable")
    );
    assert!(
        refusal(&running, &job.replace("image: app", "image: b")).contains("must be deleted first")
    );
    assert!(refusal(&running, &web.replace("apps/v1", "apps/v1beta2")).contains("not served"));

    let elsewhere = web.replace("name: web", "name: web, namespace: shop");
    let listed = base(
        "- {kind: Namespace, metadata: {name: kube-system, creationTimestamp: '2025-01-01T00:00:00Z'}}",
    );
    assert!(refusal(&listed, &elsewhere).contains("not found"));
    assert_eq!(outcome(&base(""), &elsewhere), Outcome::Schedulable);
    let created =
        format!("{elsewhere}---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: shop}}}}");
    assert_eq!(outcome(&listed, &created), Outcome::Schedulable);

    let enforcing = |level| {
        base(&namespace(&format!("labels: {{pod-security.kubernetes.io/enforce: {level}}}")))
    };
    assert!(refusal(&enforcing("restricted"), &web).contains("runAsNonRoot != true"));
    assert_eq!(outcome(&enforcing("baseline"), &web), Outcome::Schedulable);
}

#[test]
fn a_class_that_could_not_be_read_is_not_said_to_be_missing() {
    let mut cluster = base("");
    cluster.set_gap(crate::model::Kind::PriorityClass, Some("forbidden"));
    let text = web(&format!("priorityClassName: gold, {}", asking("1")));
    assert_eq!(outcome(&cluster, &text), Outcome::Unknown);
}

#[test]
fn a_namespace_confines_its_pods_and_gives_them_tolerations() {
    let confined =
        namespace("annotations: {openshift.io/node-selector: topology.kubernetes.io/zone=west}");
    let two = workload("Deployment", "web", "replicas: 2", &asking("3"));
    assert_eq!(applied(&base(&confined), &two).findings.batches[0].nodes.keys().join(" "), "c");
    assert_eq!(outcome(&base(&confined), &two), Outcome::Unschedulable);
    let east =
        web(&format!("nodeSelector: {{topology.kubernetes.io/zone: east}}, {}", asking("1")));
    assert_eq!(outcome(&base(&confined), &east), Outcome::Unschedulable);
    let unenforced = confined + &admitted("old", &asking("1"), &asking("1"));
    assert_eq!(outcome(&base(&unenforced), &two), Outcome::Unknown);

    let big = "- {kind: Node, metadata: {name: t}, spec: {taints: [{key: k, effect: NoSchedule}]}, \
        status: {allocatable: {cpu: 9, pods: 9}}}\n";
    let tolerant = namespace(
        r#"annotations: {scheduler.alpha.kubernetes.io/defaultTolerations: '[{"key":"k"}]'}"#,
    );
    assert_eq!(outcome(&base(&(tolerant + big)), &web(&asking("8"))), Outcome::Schedulable);
}

#[test]
fn extended_resources_are_tolerated_where_a_running_pod_shows_it() {
    let node = "- {kind: Node, metadata: {name: g}, spec: {taints: [{key: a.io/gpu, effect: NoSchedule}]}, \
        status: {allocatable: {a.io/gpu: 1, pods: 9}}}\n";
    let gpu = "containers: [{name: main, image: app, resources: {limits: {a.io/gpu: 1}}}]";
    let tolerant =
        format!("{gpu}, tolerations: [{{key: a.io/gpu, operator: Exists, effect: NoSchedule}}]");
    let beside =
        |template| outcome(&base(&(admitted("old", template, &tolerant) + node)), &web(gpu));
    assert_eq!([beside(gpu), beside(&tolerant)], [Outcome::Schedulable, Outcome::Unschedulable]);
}

#[test]
fn injected_sidecars_count_and_without_a_pod_to_show_them_it_cannot_tell() {
    let with = |sidecar: &str| {
        let pod = format!(
            "containers: [{{name: main}}, {{name: {sidecar}, resources: {{requests: {{cpu: 1}}}}}}]"
        );
        admitted("old", &asking("1"), &pod)
    };
    let (mesh, web) = (namespace("labels: {istio-injection: enabled}"), web(&asking("3500m")));
    assert_eq!(outcome(&base(&mesh), &web), Outcome::Unknown);
    assert_eq!(outcome(&base(&with("agent")), &web), Outcome::Unschedulable);
    let meshed = base(&(mesh + &with("istio-proxy")));
    assert_eq!(outcome(&meshed, &web), Outcome::Unschedulable);
    let opted_out = web.replace("{labels: {", "{labels: {sidecar.istio.io/inject: 'false', ");
    assert_eq!(outcome(&meshed, &opted_out), Outcome::Schedulable);
}

#[test]
fn a_template_with_a_node_name_meets_only_the_kubelet() {
    let nodes = ["NoSchedule", "NoExecute"].map(|effect| {
        format!(
            "- {{kind: Node, metadata: {{name: {}}}, spec: {{unschedulable: true, taints: [{{key: k, effect: {effect}}}]}}, \
             status: {{allocatable: {{cpu: 4, pods: 9}}}}}}\n",
            effect.to_lowercase()
        )
    });
    let two = |node: &str, pod: &str| {
        let text =
            workload("Deployment", "web", "replicas: 2", &format!("nodeName: {node}, {pod}"));
        let what_if = applied(&base(&nodes.concat()), &text);
        let batch = &what_if.findings.batches[0];
        assert!(what_if.pods.is_empty() && batch.summary.contains("never meet the scheduler"));
        format!("{} {}", batch.placed, batch.stopped_by.as_deref().unwrap_or("fit"))
    };
    let port = "containers: [{name: a, image: a, ports: [{containerPort: 80, hostPort: 80}]}]";
    assert_eq!(two("noschedule", &asking("1")), "2 fit");
    assert!(
        two("noexecute", &asking("1")).starts_with("0 The kubelet of noexecute would reject it")
    );
    assert!(two("a", &asking("3")).starts_with("1 The kubelet of a would reject it: OutOfcpu"));
    assert!(two("a", port).ends_with("holds the host port 80."));
    assert!(two("a", &format!("nodeSelector: {{a: b}}, {port}")).contains("nodeSelector"));
    assert!(two("z", port).ends_with("there is no such node."));
}

#[test]
fn a_volume_that_is_made_in_any_zone_before_its_pod_leaves_the_answer_open() {
    let with = |mode: &str| {
        let class = format!(
            "- {{kind: StorageClass, metadata: {{name: disk}}, provisioner: a.io, volumeBindingMode: {mode}}}"
        );
        outcome(&base(&class), &workload("StatefulSet", "db", CLAIMS, &asking("1")))
    };
    assert_eq!(
        [with("Immediate"), with("WaitForFirstConsumer")],
        [Outcome::Unknown, Outcome::Schedulable]
    );
}
