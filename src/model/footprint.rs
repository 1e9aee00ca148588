//! What a pod takes from a node.

use std::{borrow::Cow, cell::OnceCell, sync::LazyLock};

use foldhash::HashMap;

use super::{
    Amounts, ConditionKind, Container, ContainerStatus, Pod, Port, Quantity, ResourceList, Text,
};
use crate::release::{Behaviour, Gate, Release};

/// What scoring charges a container that names no cpu or no memory request.
static STAND_INS: LazyLock<ResourceList> = LazyLock::new(|| {
    [("cpu".into(), Quantity::from_millis(100)), ("memory".into(), Quantity::from_units(200 << 20))]
        .into_iter()
        .collect()
});

/// A placed pod's share of its node. Replicas have equal ones.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Footprint {
    pub request: Amounts,
    /// Cpu and memory with the stand-ins, which NodeResourcesFit scores by.
    pub scored_cpu: i64,
    pub scored_memory: i64,
    /// In the order of their numbers.
    pub host_ports: Vec<Port>,
    /// How many volumes the pod names, and how many of those are generic ephemeral.
    pub volumes: usize,
    pub ephemeral_volumes: usize,
}

impl Footprint {
    pub fn of(pod: &Pod, release: &Release) -> Self {
        let rules = RequestRules::placed(release);
        let request = rules.total(pod);
        let scored = if release.has(Behaviour::StandInsSkipSidecars) {
            rules.total_with_early_stand_ins(pod)
        } else {
            let mut stand_ins = STAND_INS.clone();
            if rules.pod_level_requests(pod).is_some() {
                stand_ins.retain(|name, _| !request.contains(name));
            }
            RequestRules { stand_ins, ..rules }.total(pod)
        };
        let scored = Amounts::from(&scored);
        let mut host_ports: Vec<_> =
            host_ports(pod, release).map(|(_, port)| port.clone()).collect();
        host_ports.sort_by_key(|port| port.host_port);
        Self {
            request: Amounts::from(&request),
            scored_cpu: scored.cpu,
            scored_memory: scored.memory,
            host_ports,
            volumes: pod.spec.volumes.len(),
            ephemeral_volumes: pod.spec.volumes.iter().filter(|it| it.ephemeral.is_some()).count(),
        }
    }

    /// Whether one of its host ports clashes with this one.
    pub fn holds(&self, port: &Port) -> bool {
        let from = self.host_ports.partition_point(|it| it.host_port < port.host_port);
        let same = self.host_ports[from..].iter();
        same.take_while(|it| it.host_port == port.host_port).any(|it| it.clashes_with(port))
    }
}

/// The host ports that the scheduler knows of, each with its container.
pub fn host_ports<'a>(
    pod: &'a Pod,
    release: &Release,
) -> impl Iterator<Item = (&'a Container, &'a Port)> + use<'a> {
    let with_sidecars = release.has(Behaviour::SidecarsHoldHostPorts);
    let containers =
        pod.spec.sidecars().filter(move |_| with_sidecars).chain(pod.spec.containers.iter());
    containers.flat_map(|it| {
        it.ports.iter().filter(|port| port.host_port > 0).map(move |port| (it, port))
    })
}

/// Which of a container's requests counts. They differ during an in-place resize.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reading {
    Spec,
    Allocated,
    Actuated,
    Largest,
}

/// One of the scheduler's ways to add up a pod's requests.
#[derive(Clone, Debug)]
pub struct RequestRules<'a> {
    release: &'a Release,
    reading: Reading,
    reads_pod_level: bool,
    stand_ins: ResourceList,
}

impl<'a> RequestRules<'a> {
    /// As the filter sees the pod that is being scheduled.
    pub fn incoming(release: &'a Release) -> Self {
        let reads_pod_level = release.gate(Gate::PodLevelResources);
        Self { release, reading: Reading::Spec, reads_pod_level, stand_ins: ResourceList::new() }
    }

    /// As NodeResourcesFit scores the pod that is being scheduled.
    pub fn scored(release: &'a Release) -> Self {
        let mut rules = Self { stand_ins: STAND_INS.clone(), ..Self::incoming(release) };
        rules.reads_pod_level &= !release.has(Behaviour::FitScoreIgnoresPodLevelRequests);
        rules
    }

    fn placed(release: &'a Release) -> Self {
        let resizes = release.gate(Gate::InPlacePodVerticalScaling);
        Self {
            reading: if resizes { Reading::Largest } else { Reading::Spec },
            ..Self::incoming(release)
        }
    }

    pub fn amounts(&self, pod: &Pod) -> Amounts {
        Amounts::from(&self.total(pod))
    }

    pub fn total(&self, pod: &Pod) -> ResourceList {
        let mut total = self.containers_total(pod);
        for (name, &quantity) in self.pod_level_requests(pod).iter().flat_map(ResourceList::iter) {
            total.insert(name.clone(), quantity);
        }
        add(&mut total, &pod.spec.overhead);
        total
    }

    /// The most that the containers need at any one time.
    pub fn containers_total(&self, pod: &Pod) -> ResourceList {
        if self.reading != Reading::Largest || !self.release.has(Behaviour::ResizeComparesTotals) {
            return self.peak(pod);
        }
        let total = |reading| Self { reading, ..self.clone() }.peak(pod);
        let whole = pod.status.resources.as_ref().zip(pod.status.allocated_resources.as_ref());
        let whole = whole.filter(|(actual, _)| {
            !actual.requests.is_empty()
                && self.release.gate(Gate::InPlacePodLevelResourcesVerticalScaling)
        });
        let spec = total(Reading::Spec);
        match whole {
            Some((actual, allocated)) => {
                self.resized(pod, &spec, [Some(&actual.requests), Some(allocated)])
            }
            None => {
                let held = [Reading::Actuated, Reading::Allocated].map(total);
                self.resized(pod, &spec, held.each_ref().map(Some))
            }
        }
    }

    fn peak(&self, pod: &Pod) -> ResourceList {
        let mut running = self.regular_total(pod);
        let (peak, sidecars) = self.init_steps(pod);
        add(&mut running, &sidecars);
        raise(&mut running, &peak);
        running
    }

    /// The pod-level requests that replace the containers', if there are any.
    pub fn pod_level_requests(&self, pod: &Pod) -> Option<ResourceList> {
        let mut requests =
            pod.spec.resources.as_ref().filter(|_| self.reads_pod_level)?.requests.clone();
        let huge_pages = self.release.has(Behaviour::PodLevelHugePages);
        let is_pod_level =
            |name: &Text| STAND_INS.contains(name) || huge_pages && name.starts_with("hugepages-");
        requests.retain(|name, _| is_pod_level(name));
        if requests.is_empty() {
            return None;
        }
        if self.reading == Reading::Largest
            && self.release.gate(Gate::InPlacePodLevelResourcesVerticalScaling)
            && let Some(actual) = &pod.status.resources
        {
            let resized = self.resized(
                pod,
                &requests,
                [Some(&actual.requests), pod.status.allocated_resources.as_deref()],
            );
            requests = if self.release.has(Behaviour::ResizeComparesTotals) {
                resized
                    .iter()
                    .filter(|it| is_pod_level(it.0))
                    .map(|(name, &it)| (name.clone(), it))
                    .collect()
            } else {
                let held =
                    |name: &Text| (name.clone(), resized.get(name).copied().unwrap_or_default());
                requests.keys().map(held).collect()
            };
        }
        Some(requests)
    }

    fn regular_total(&self, pod: &Pod) -> ResourceList {
        let (mut total, statuses) = (ResourceList::new(), Statuses::of(pod));
        for container in pod.spec.containers.iter() {
            add(&mut total, &self.with_stand_ins(self.request(&statuses, container)));
        }
        total
    }

    /// The largest step of initialization, and the sidecars that it leaves running.
    fn init_steps(&self, pod: &Pod) -> (ResourceList, ResourceList) {
        let (mut peak, mut sidecars) = (ResourceList::new(), ResourceList::new());
        let statuses = Statuses::of(pod);
        for container in pod.spec.init_containers.iter() {
            let step = self.init_step(&statuses, container, &mut sidecars);
            raise(&mut peak, &step);
        }
        (peak, sidecars)
    }

    /// What the container and the sidecars before it need, of the resources that it names or that
    /// have stand-ins. Of the others the sidecars need what they did in an earlier step.
    fn init_step<'p>(
        &self,
        statuses: &Statuses<'p>,
        container: &'p Container,
        sidecars: &mut ResourceList,
    ) -> ResourceList {
        let resizes = self.release.has(Behaviour::ResizeComparesTotals)
            || container.is_sidecar() && self.release.has(Behaviour::ResizeReadsConditions);
        let request = if resizes {
            self.request(statuses, container)
        } else {
            Cow::Borrowed(&container.resources.requests)
        };
        let request = self.with_stand_ins(request);
        let running = |sidecars: &ResourceList| -> ResourceList {
            let names = request.keys().chain(STAND_INS.keys());
            names.filter_map(|it| Some((it.clone(), *sidecars.get(it)?))).collect()
        };
        if container.is_sidecar() {
            add(sidecars, &request);
            return running(sidecars);
        }
        let mut step = ResourceList::clone(&request);
        add(&mut step, &running(sidecars));
        step
    }

    /// Older releases give the stand-ins to each step of initialization, and never add sidecars to
    /// the regular containers.
    fn total_with_early_stand_ins(&self, pod: &Pod) -> ResourceList {
        let scored = Self { stand_ins: STAND_INS.clone(), ..self.clone() };
        let (mut total, mut sidecars) = (scored.regular_total(pod), ResourceList::new());
        let statuses = Statuses::of(pod);
        for container in pod.spec.init_containers.iter() {
            let step = self.init_step(&statuses, container, &mut sidecars);
            raise(&mut total, &scored.with_stand_ins(Cow::Owned(step)));
        }
        add(&mut total, &pod.spec.overhead);
        total
    }

    fn with_stand_ins<'r>(&self, mut request: Cow<'r, ResourceList>) -> Cow<'r, ResourceList> {
        for (name, &stand_in) in self.stand_ins.iter() {
            if !request.contains(name) {
                request.to_mut().insert(name.clone(), stand_in);
            }
        }
        request
    }

    /// A container's request, raised to what it holds during an in-place resize.
    fn request<'p>(
        &self,
        statuses: &Statuses<'p>,
        container: &'p Container,
    ) -> Cow<'p, ResourceList> {
        let (pod, spec) = (statuses.pod, &container.resources.requests);
        let status =
            (self.reading != Reading::Spec).then(|| statuses.named(&container.name)).flatten();
        if matches!(self.reading, Reading::Allocated | Reading::Actuated) {
            let actuated = status.and_then(|it| it.resources.as_ref()).map(|it| &it.requests);
            let held = [
                actuated.filter(|_| self.reading == Reading::Actuated),
                status.map(|it| &it.allocated_resources),
            ];
            let held = held.into_iter().flatten().find(|it| !it.is_empty());
            return held
                .map_or_else(|| Cow::Owned(self.resized(pod, spec, [None; 2])), Cow::Borrowed);
        }
        let Some(status) = status else { return Cow::Borrowed(spec) };
        let allocated = Some(&status.allocated_resources);
        let held = match &status.resources {
            _ if self.release.has(Behaviour::ResizeReadsAllocatedOnly) => [None, allocated],
            Some(actual) => [
                Some(&actual.requests),
                allocated.filter(|_| self.release.has(Behaviour::ResizeReadsConditions)),
            ],
            None => return Cow::Borrowed(spec),
        };
        Cow::Owned(self.resized(pod, spec, held))
    }

    fn resized(
        &self,
        pod: &Pod,
        spec: &ResourceList,
        held: [Option<&ResourceList>; 2],
    ) -> ResourceList {
        let state = if self.release.has(Behaviour::ResizeReadsConditions) {
            pod.condition(ConditionKind::PodResizePending).map(|condition| &condition.reason)
        } else {
            Some(&pod.status.resize)
        };
        let mut request = if state.map(Text::as_str) == Some("Infeasible") {
            ResourceList::new()
        } else {
            spec.clone()
        };
        held.into_iter().flatten().for_each(|list| raise(&mut request, list));
        request
    }
}

/// A pod's container statuses by name.
struct Statuses<'p> {
    pod: &'p Pod,
    index: OnceCell<HashMap<&'p Text, &'p ContainerStatus>>,
}

impl<'p> Statuses<'p> {
    fn of(pod: &'p Pod) -> Self {
        Self { pod, index: OnceCell::new() }
    }

    fn named(&self, name: &Text) -> Option<&'p ContainerStatus> {
        const MOST_SCANNED: usize = 64;
        let (regular, init) =
            (&self.pod.status.container_statuses, &self.pod.status.init_container_statuses);
        let mut all = regular.iter().chain(init.iter());
        if regular.len() + init.len() <= MOST_SCANNED {
            return all.find(|it| it.name == *name);
        }
        self.index.get_or_init(|| all.rev().map(|it| (&it.name, it)).collect()).get(name).copied()
    }
}

fn add(total: &mut ResourceList, other: &ResourceList) {
    for (name, &quantity) in other.iter() {
        let sum = total.entry(name);
        *sum = *sum + quantity;
    }
}

fn raise(total: &mut ResourceList, other: &ResourceList) {
    for (name, &quantity) in other.iter() {
        let most = total.entry(name);
        *most = quantity.max(*most);
    }
}
