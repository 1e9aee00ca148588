//! A whole audit, as text with its fixes, of the large cluster with a Deployment for each app.

use divan::Bencher;
use itertools::Itertools;
use serde_json::json;

use super::WORLD;
use crate::{
    audit::{Audit, AuditOptions},
    model::{Kind, Node, Object, Pod, Quantity, Shared, edit, workload::PodTemplate},
    report::Page,
    scenario::{Scenario, Scope},
};

/// Every third app has a budget. With `is_full`, no node has more than 300m cpu free.
fn with_owners(is_full: bool) -> Scenario {
    let (mut scenario, original) = (WORLD.clone(), &WORLD.cluster);
    let cluster = &mut scenario.cluster;
    original.pending().for_each(|pod| cluster.delete(Kind::Pod, &pod.key()));
    let pods = original.all::<Pod>().filter(|pod| pod.is_placed());
    for (index, (_, pods)) in
        pods.chunk_by(|pod| pod.metadata.labels.clone()).into_iter().enumerate()
    {
        let pods = pods.collect_vec();
        let (app, mut template) = (pods[0].label("app").unwrap(), PodTemplate::default());
        (template.metadata.labels, template.spec) =
            (pods[0].metadata.labels.clone(), (*pods[0].spec).clone());
        let (metadata, selector) = (
            json!({"name": app, "namespace": pods[0].namespace()}),
            json!({"matchLabels": {"app": app}}),
        );
        let spec = json!({"replicas": pods.len(), "selector": selector, "template": template});
        cluster.put(
            Object::decode(Kind::Deployment, json!({"metadata": metadata, "spec": spec})).unwrap(),
        );
        if index % 3 == 0 {
            let (spec, status) = (
                json!({"selector": selector, "maxUnavailable": 1}),
                json!({"disruptionsAllowed": 1}),
            );
            let budget = json!({"metadata": metadata, "spec": spec, "status": status});
            cluster.put(Object::decode(Kind::PodDisruptionBudget, budget).unwrap());
        }
        let owner = json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("{app}-v1"), "controller": true}]);
        let owners = Shared::new(serde_json::from_value(owner).unwrap());
        for pod in pods {
            let mut pod = Pod::clone(pod);
            pod.metadata.owner_references = Shared::clone(&owners);
            edit(&mut pod.metadata.labels, |labels| {
                labels.insert("pod-template-hash".into(), "v1".into())
            });
            cluster.put(pod);
        }
    }
    for info in original.nodes().filter(|_| is_full) {
        let (mut node, cpu) =
            (Node::clone(&info.node), Quantity::from_millis(info.requested.cpu + 300));
        edit(&mut node.status.allocatable, |room| room.insert("cpu".into(), cpu));
        cluster.put(node);
    }
    scenario
}

#[divan::bench(args = ["roomy", "full"], sample_count = 1, sample_size = 1)]
fn whole(bencher: Bencher, cluster: &str) {
    let (scenario, options) = (with_owners(cluster == "full"), AuditOptions::new(Scope::default()));
    // On one thread, its time is the processor's.
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    bencher.bench_local(|| {
        one_thread.install(|| {
            let audit = Audit::of(&scenario, &options);
            let unjudged: usize = audit.unjudged.iter().map(|it| it.objects.len()).sum();
            eprintln!("{} Not judged: {unjudged}.", audit.summary());
            Page::new(None).audit(&audit, &scenario, 10);
        });
    });
}
