//! A workload of the demo, and everything that its controllers would have made of it.

use std::sync::Arc;

use itertools::Itertools;
use serde::Deserialize;

use super::{
    basics::{DAY, add, named, random_letters},
    disk,
    pool::Pool,
    state::{
        Waiting, {self},
    },
};
use crate::{
    cluster::Cluster,
    controlplane::admission::{
        Refusal, {self},
    },
    model::{
        Container, Image, Kind, Map, Meta, Node, NodeAffinity, NodeSelector, NodeSelectorTerm,
        Object, Owner, Pod, PodSpec, Port, Quantity, Requirements, ResourceList, Shared, Text,
        Toleration, TolerationOperator, WirePod, edit,
        workload::{
            BudgetSpec, BudgetStatus, Namespace, PodDisruptionBudget, PodTemplate, Service,
            ServiceSpec, Workload, WorkloadSpec,
        },
    },
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct App {
    kind: Kind,
    /// `namespace/name`.
    name: String,
    /// Without one, it runs in the first pool and selects none.
    pool: Option<Text>,
    /// The node of each running replica, by its number in the pool.
    #[serde(default)]
    nodes: Vec<usize>,
    /// The replicas that it cannot make.
    #[serde(default)]
    missing: usize,
    /// Of the youngest running replica.
    age: Option<i64>,
    requests: ResourceList,
    host_port: Option<i32>,
    image_mebibytes: Option<i64>,
    /// The size of each replica's volume.
    disk: Option<Quantity>,
    #[serde(default)]
    spec: PodSpec,
    #[serde(default)]
    service: bool,
    disruptions_allowed: Option<i32>,
    /// Why the containers of its placed replicas do not start.
    stuck: Option<Text>,
    waiting: Option<Waiting>,
}

/// What the pods of one version of a workload are made from.
struct Revision {
    template: PodTemplate,
    owner: Owner,
}

impl App {
    pub fn add_to(&self, cluster: &mut Cluster, pools: &[Pool]) -> Result<(), Refusal> {
        let pool = pools.iter().find(|pool| Some(&pool.name) == self.pool.as_ref());
        let hosts = pool.unwrap_or(&pools[0]);
        let home = self.waiting.as_ref().and_then(|it| Some(hosts.node_name(it.home?)));
        let nodes = self.running_on(cluster, hosts, home.as_ref());
        let (waiting, is_rollout) =
            self.waiting.as_ref().map_or((0, false), |it| (it.pods, it.rollout));
        let replicas = nodes.len() + self.missing + if is_rollout { 0 } else { waiting };
        self.add_companions(cluster);
        let running_replicas = if is_rollout { nodes.len() } else { replicas };
        let mut revision = self.add_revision(cluster, pool, 1, [replicas, running_replicas]);

        for (index, node) in nodes.iter().enumerate() {
            let age =
                self.age.unwrap_or(3 * DAY + 977 * self.name.len() as i64) + 61 * index as i64;
            let mut pod = self.pod(cluster, &revision, index, Some(node))?.placed_on(node);
            state::run(&mut pod, age, self.stuck.as_ref());
            if self.stuck.is_none() {
                self.cache_image(cluster, &pod);
            }
            cluster.put(pod);
        }
        let Some(waiting) = &self.waiting else { return Ok(()) };
        if is_rollout {
            revision = self.add_revision(cluster, pool, 2, [replicas, waiting.pods]);
        }
        for index in nodes.len()..nodes.len() + waiting.pods {
            let pod = self.pod(cluster, &revision, index, home.as_ref())?;
            waiting.add_to(cluster, pod);
        }
        Ok(())
    }

    fn meta(&self) -> Meta {
        let (namespace, name) = self.name.split_once('/').unwrap_or(("default", &self.name));
        let labels = Shared::new(Map::from_iter([("app".into(), name.into())]));
        Meta { labels, ..named(&namespace.into(), name) }
    }

    fn running_on(&self, cluster: &Cluster, hosts: &Pool, without: Option<&Text>) -> Vec<Text> {
        if self.kind != Kind::DaemonSet {
            return self.nodes.iter().map(|&number| hosts.node_name(number)).collect();
        }
        let nodes = cluster
            .all::<Node>()
            .filter(|node| self.pool.is_none() || node.pool() == self.pool.as_ref());
        nodes
            .map(|node| &node.metadata.name)
            .filter(|&name| Some(name) != without)
            .cloned()
            .collect()
    }

    fn add_companions(&self, cluster: &mut Cluster) {
        let metadata = self.meta();
        let selector = Map::clone(&metadata.labels);
        add(cluster, Namespace { metadata: named(&Text::EMPTY, metadata.namespace.clone()) });
        if self.service {
            let spec = ServiceSpec { selector: Some(selector.clone()) };
            add(cluster, Service { metadata: metadata.clone(), spec });
        }
        if let disruptions_allowed @ Some(_) = self.disruptions_allowed {
            let spec = BudgetSpec { selector: Some(selector.into()), ..BudgetSpec::default() };
            let status = BudgetStatus { disruptions_allowed, ..BudgetStatus::default() };
            add(cluster, PodDisruptionBudget { metadata, spec, status });
        }
    }

    /// `replicas` are the workload's, and this revision's.
    fn add_revision(
        &self,
        cluster: &mut Cluster,
        pool: Option<&Pool>,
        version: usize,
        replicas: [usize; 2],
    ) -> Revision {
        let meta = self.meta();
        let labelled = Meta { labels: meta.labels.clone(), ..Meta::default() };
        let mut template =
            PodTemplate { metadata: labelled, spec: self.pod_spec(pool, version), hash: None };
        let workload = |metadata, template: &PodTemplate, replicas: usize| {
            let mut spec = WorkloadSpec {
                replicas: (self.kind != Kind::DaemonSet).then_some(replicas as i32),
                selector: Some(Map::clone(&template.metadata.labels).into()),
                template: template.clone(),
                volume_claim_templates: self.disk.map(disk::template).into_iter().collect(),
                ..WorkloadSpec::default()
            };
            spec.strategy.rolling_update.partition = (self.kind == Kind::StatefulSet).then_some(0);
            Arc::new(Workload::new(metadata, spec))
        };
        let top = workload(meta.clone(), &template, replicas[0]);
        add(
            cluster,
            match self.kind {
                Kind::DaemonSet => Object::DaemonSet(top),
                Kind::StatefulSet => Object::StatefulSet(top),
                Kind::Job => Object::Job(top),
                _ => Object::Deployment(top),
            },
        );
        if self.kind != Kind::Deployment {
            return Revision { template, owner: owner(self.kind, &meta) };
        }
        let hash = random_letters(&format!("{}:{version}", self.name), 9);
        let labels = &mut template.metadata.labels;
        edit(labels, |it| it.insert("pod-template-hash".into(), hash.as_str().into()));
        let set = Meta {
            labels: labels.clone(),
            owner_references: Shared::new(vec![owner(self.kind, &meta)]),
            ..named(&meta.namespace, format!("{}-{hash}", meta.name))
        };
        add(cluster, Object::ReplicaSet(workload(set.clone(), &template, replicas[1])));
        Revision { template, owner: owner(Kind::ReplicaSet, &set) }
    }

    fn pod_spec(&self, pool: Option<&Pool>, version: usize) -> PodSpec {
        let mut limits = self.requests.clone();
        limits.retain(|resource, _| resource != "cpu");
        let port = |port| Port { container_port: port, host_port: port, ..Port::default() };
        let container = Container {
            name: self.meta().name,
            image: format!("registry.example.com/{}:1.{}", self.name, self.name.len() + version)
                .into(),
            resources: Requirements { requests: self.requests.clone(), limits },
            ports: self.host_port.map(port).into_iter().collect(),
            ..Container::default()
        };
        let mut spec = PodSpec { containers: Shared::new(vec![container]), ..self.spec.clone() };
        if let Some(pool) = pool {
            spec.node_selector.insert(pool.label().into(), pool.name.clone());
        }
        let toleration = match pool.and_then(|pool| pool.taint.clone()) {
            _ if self.kind == Kind::DaemonSet => {
                Some(Toleration { operator: TolerationOperator::Exists, ..Toleration::default() })
            }
            taint => taint.map(|it| Toleration {
                key: it.key,
                value: it.value,
                effect: it.effect,
                ..Toleration::default()
            }),
        };
        spec.tolerations =
            Shared::new(spec.tolerations.iter().cloned().chain(toleration).collect());
        spec
    }

    /// `home` is the node that a DaemonSet's pod is for, or where a StatefulSet's first ran.
    fn pod(
        &self,
        cluster: &mut Cluster,
        Revision { template, owner }: &Revision,
        index: usize,
        home: Option<&Text>,
    ) -> Result<Pod, Refusal> {
        let suffix = match self.kind {
            Kind::StatefulSet => index.to_string(),
            _ => random_letters(&format!("{}:{index}", owner.name), 5),
        };
        let metadata = Meta {
            labels: template.metadata.labels.clone(),
            owner_references: Shared::new(vec![owner.clone()]),
            ..named(&self.meta().namespace, format!("{}-{suffix}", owner.name))
        };
        let mut spec = template.spec.clone();
        if let Some(node) = home.filter(|_| self.kind == Kind::DaemonSet) {
            let required =
                Some(NodeSelector { node_selector_terms: vec![NodeSelectorTerm::for_node(node)] });
            spec.affinity.node_affinity =
                Some(NodeAffinity { required, ..NodeAffinity::default() });
        }
        if let Some((size, node)) = self.disk.zip(home) {
            spec.volumes.push(disk::provision(cluster, &metadata, size, node));
        }
        admission::admit(cluster, WirePod { metadata, spec, ..WirePod::default() }.into())
    }

    fn cache_image(&self, cluster: &mut Cluster, pod: &Pod) {
        let Some(mut node) = cluster.named::<Node>(&pod.node_name).map(|it| Node::clone(it)) else {
            return;
        };
        let names = pod.spec.containers.iter().map(|it| it.image.clone()).collect_vec();
        let image = Image { names, size_bytes: self.image_mebibytes.unwrap_or(90) << 20 };
        if !node.status.images.contains(&image) {
            node.status.images.push(image);
            cluster.put(node);
        }
    }
}

fn owner(kind: Kind, meta: &Meta) -> Owner {
    Owner {
        api_version: kind.api_version().into(),
        kind: kind.name().into(),
        name: meta.name.clone(),
        uid: admission::uid_for(kind.name(), &meta.namespace, &meta.name),
        controller: true,
    }
}
