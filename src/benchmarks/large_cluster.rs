//! A cluster of 30 pods a node, of the same make as the one in `tests/oracle/big.py`.

use serde_json::{Value, json};

pub const SHAPES: [&str; 5] = ["plain", "spread", "affinity", "hopeless", "preempting"];
const PODS_PER_NODE: usize = 30;
const REPLICAS: usize = 50;
const NAMESPACES: usize = 100;
const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";

/// As `kubectl get -o json` would write it, with a pending pod named after each shape.
pub fn json(nodes: usize) -> String {
    let apps = 0..nodes * PODS_PER_NODE / REPLICAS;
    let placed = apps.clone().flat_map(|app| {
        (app * REPLICAS..(app + 1) * REPLICAS).map(move |serial| running(app, serial, nodes))
    });
    let pending = SHAPES.iter().enumerate().map(|(app, shape)| pod(app, shape, shape));
    let items = (0..nodes).map(node).chain(apps.map(service)).chain(placed).chain(pending);
    format!(r#"{{"apiVersion":"v1","kind":"List","items":[{}]}}"#, itertools::join(items, ",\n"))
}

fn image(app: usize) -> String {
    format!("registry.example.com/team/service-{}:1", app % 400)
}

fn metadata(app: usize, name: &str) -> Value {
    json!({"name": name, "namespace": format!("team-{}", app % NAMESPACES), "resourceVersion": "1"})
}

fn node(index: usize) -> Value {
    let name = format!("node-{index}");
    let mut labels = json!({HOST: name, ZONE: format!("zone-{}", index % 3)});
    for label in 0..14 {
        labels[format!("example.com/label-{label}")] = format!("{}", index % (label + 2)).into();
    }
    let taint = json!({"key": "dedicated", "value": "batch", "effect": "NoSchedule"});
    let images = (0..30).map(|it| json!({"names": [image(index + it * 13)], "sizeBytes": 1 << 28}));
    json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": name, "labels": labels, "resourceVersion": "1"},
        "spec": {"taints": Vec::from_iter(index.is_multiple_of(20).then_some(taint))},
        "status": {
            "allocatable": {"cpu": "15890m", "memory": "63800Mi", "pods": "110"},
            "images": Vec::from_iter(images),
        },
    })
}

fn service(app: usize) -> Value {
    let name = format!("app-{app}");
    let spec = json!({"selector": {"app": name}});
    json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata(app, &name), "spec": spec})
}

fn running(app: usize, serial: usize, nodes: usize) -> Value {
    let shape = SHAPES[..3].get(app % 10).unwrap_or(&"plain");
    let mut pod = pod(app, &format!("app-{app}-{serial}"), shape);
    pod["spec"]["nodeName"] = format!("node-{}", serial * 7919 % nodes).into();
    let started = crate::model::Time::from_second(serial as i64).ok();
    pod["status"] = json!({"phase": "Running", "startTime": started});
    pod
}

fn pod(app: usize, name: &str, shape: &str) -> Value {
    let labels = json!({"app": format!("app-{app}")});
    let (selector, mut metadata) = (json!({"matchLabels": labels}), metadata(app, name));
    metadata["labels"] = labels;
    let millicores =
        if matches!(shape, "hopeless" | "preempting") { 14_000 } else { 100 + app % 7 * 100 };
    let requests =
        json!({"cpu": format!("{millicores}m"), "memory": format!("{}Mi", 256 + app % 5 * 512)});
    let settings = (0..8).map(|it| json!({"name": format!("SETTING_{it}"), "value": name}));
    let mut spec = json!({"containers": [{
        "name": "main", "image": image(app), "env": Vec::from_iter(settings),
        "resources": {"requests": requests},
    }]});
    let spread = |skew: i32, key: &str, otherwise: &str| {
        json!({
            "maxSkew": skew, "topologyKey": key, "whenUnsatisfiable": otherwise,
            "labelSelector": selector,
        })
    };
    let term = |key: &str| json!({"topologyKey": key, "labelSelector": selector});
    match shape {
        "spread" => {
            spec["topologySpreadConstraints"] =
                json!([spread(20, ZONE, "DoNotSchedule"), spread(1, HOST, "ScheduleAnyway")]);
        }
        "affinity" => {
            spec["affinity"] = json!({
                "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term(HOST)]},
                "podAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [
                    {"weight": 50, "podAffinityTerm": term(ZONE)},
                ]},
            });
        }
        "preempting" => spec["priority"] = 1000.into(),
        _ => {}
    }
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
}
