//! NodePorts: a host port serves one pod on a node.

use itertools::Itertools;

use crate::{
    cluster::{NodeInfo, Resident},
    framework::{
        Context, Evidence, Filter, NoArgs, Plugin, Point, PreFilter, Registration, Remedy, Status,
        Trial,
    },
    model::{Kind, Pod, Port, edit, host_ports},
    words,
};

const TAKEN: &str = "node(s) didn't have free ports for the requested pod ports";

pub fn registration() -> Registration {
    Registration::new("NodePorts", |_: NoArgs| Ok(NodePorts))
        .stock()
        .at([Point::PreFilter, Point::Filter])
        .described("Ports", "Rejects nodes on which one of the pod's host ports is taken.")
        .needs_cycle_state()
        .reads([Kind::Pod])
        .counts_only_residents()
        .wakes_on(["a pod is deleted", "a node is added"])
}

struct NodePorts;

impl Plugin for NodePorts {
    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        let ports = host_ports(cx.pod, cx.release()).map(|(_, port)| port).collect_vec();
        if ports.is_empty() {
            PreFilter::skip()
        } else {
            PreFilter::filter(WantedPorts { cx, ports })
        }
    }

    fn needs(&self, _: Kind, _: Point, cx: Context<'_>) -> bool {
        host_ports(cx.pod, cx.release()).next().is_some()
    }
}

fn describe(port: &Port) -> String {
    let address =
        if port.is_on_every_address() { String::new() } else { format!(" on {}", port.host_ip) };
    format!("{}/{}{address}", port.host_port, port.protocol)
}

struct WantedPorts<'a> {
    cx: Context<'a>,
    ports: Vec<&'a Port>,
}

impl WantedPorts<'_> {
    fn holders<'n>(port: &Port, node: &'n NodeInfo) -> impl Iterator<Item = &'n Resident> {
        node.residents().iter().filter(move |resident| resident.footprint.holds(port))
    }

    /// Who holds `port`: the pod, and the sidecar or the address where that is the surprise.
    fn holder(&self, port: &Port, node: &NodeInfo) -> Option<String> {
        let pod = &Self::holders(port, node).min_by_key(|resident| resident.pod.key())?.pod;
        let (container, held) =
            host_ports(pod, self.cx.release()).find(|(_, held)| Port::clashes_with(port, held))?;
        let sidecar = if container.is_sidecar() {
            format!("the sidecar {} of ", container.name)
        } else {
            String::new()
        };
        let address = if held.is_on_every_address() {
            String::new()
        } else {
            format!(" (at {})", held.host_ip)
        };
        Some(format!("{sidecar}{}{address}", pod.key()))
    }

    fn first_taken(&self, node: &NodeInfo) -> Option<(&Port, String)> {
        self.ports.iter().find_map(|&port| Some((port, self.holder(port, node)?)))
    }

    fn renumber(&self, taken: &Port, node: &NodeInfo) -> Option<Remedy> {
        let is_free = |port: &Port| {
            Self::holders(port, node).next().is_none()
                && !self.ports.iter().any(|own| Port::clashes_with(own, port))
        };
        let mut next = (taken.host_port..i32::from(u16::MAX))
            .map(|number| Port { host_port: number + 1, ..taken.clone() });
        let free = next.find(is_free)?.host_port;
        let remedy = Remedy::edit_pod(
            format!("Use host port {free} in place of {}", taken.host_port),
            self.cx.pod,
            |spec| {
                for containers in [&mut spec.init_containers, &mut spec.containers] {
                    edit(containers, |all| {
                        all.iter_mut()
                            .flat_map(|it| &mut it.ports)
                            .filter(|it| *it == taken)
                            .for_each(|it| it.host_port = free);
                    });
                }
            },
        );
        Some(remedy.weakening("Whatever connects to the old port must follow."))
    }
}

impl Filter for WantedPorts<'_> {
    fn check(&self, node: &NodeInfo) -> Status {
        if self.ports.iter().any(|port| Self::holders(port, node).next().is_some()) {
            return Status::unschedulable(TAKEN);
        }
        Status::SUCCESS
    }

    fn trial<'a>(&'a self, _: &NodeInfo) -> Option<Box<dyn Trial + 'a>> {
        Some(Box::new(FreedPorts { wanted: self, freed: Vec::new() }))
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let mut evidence = Evidence::new(match self.first_taken(node) {
            Some((port, holder)) => {
                format!("Host port {} on {} is held by {holder}.", describe(port), node.name)
            }
            None => format!("The pod's host ports are free on {}.", node.name),
        });
        for port in &self.ports {
            let holder = self.holder(port, node);
            evidence.rule(
                holder.is_none(),
                describe(port),
                holder.map_or("free".to_owned(), |it| format!("held by {it}")),
            );
        }
        if self.cx.pod.spec.host_network {
            evidence.note("With hostNetwork, every container port is a host port.");
        }
        Some(evidence)
    }

    fn distance(&self, _: &NodeInfo) -> f64 {
        0.5
    }

    fn culprit(&self, nodes: &[&NodeInfo]) -> Option<String> {
        let (port, _) = self.first_taken(nodes.first().filter(|_| nodes.len() > 1)?)?;
        let holders = nodes
            .iter()
            .filter_map(|node| Some(format!("{} on {}", self.holder(port, node)?, node.name)));
        Some(format!("Host port {} is held by {}.", describe(port), words::list(holders, 2)))
    }

    fn gist(&self, nodes: &[&NodeInfo]) -> Option<String> {
        let (port, _) = self.first_taken(nodes.first().filter(|_| nodes.len() > 1)?)?;
        let holders = nodes.iter().filter_map(|node| self.holder(port, node));
        Some(format!("Host port {} is held by {}.", describe(port), words::list(holders, 1)))
    }

    fn remedies(&self, node: &NodeInfo) -> Vec<Remedy> {
        // With hostNetwork the host port is the one that the process itself listens on.
        let movable = self.first_taken(node).filter(|_| !self.cx.pod.spec.host_network);
        let holders = self
            .ports
            .iter()
            .flat_map(|port| Self::holders(port, node))
            .map(|resident| &resident.pod);
        movable
            .and_then(|(port, _)| self.renumber(port, node))
            .into_iter()
            .chain(Remedy::move_pods(holders))
            .collect()
    }
}

/// The scheduler keeps a node's ports as a set. Where two pods that bypassed it hold the very same
/// one, evicting either frees it.
struct FreedPorts<'a> {
    wanted: &'a WantedPorts<'a>,
    freed: Vec<Port>,
}

fn is_same(a: &Port, b: &Port) -> bool {
    Port::clashes_with(a, b) && a.is_on_every_address() == b.is_on_every_address()
}

impl Trial for FreedPorts<'_> {
    fn adjust(&mut self, pod: &Pod, change: i64) {
        for (_, port) in host_ports(pod, self.wanted.cx.release()) {
            self.freed.retain(|freed| !is_same(freed, port));
            self.freed.extend((change < 0).then(|| port.clone()));
        }
    }

    fn check(&self, node: &NodeInfo) -> Status {
        let mut held = node.residents().iter().flat_map(|it| it.footprint.host_ports.iter());
        let is_taken = held.any(|held| {
            self.wanted.ports.iter().any(|port| Port::clashes_with(port, held))
                && !self.freed.iter().any(|freed| is_same(freed, held))
        });
        if is_taken { Status::unschedulable(TAKEN) } else { Status::SUCCESS }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    const CLUSTER: &str = "
        - {kind: Node, metadata: {name: udp}}
        - {kind: Node, metadata: {name: address}}
        - {kind: Node, metadata: {name: sidecar}}
        - {kind: Pod, metadata: {name: a}, spec: {nodeName: udp, containers: [{ports: [{hostPort: 80, protocol: UDP}]}]}}
        - {kind: Pod, metadata: {name: b}, spec: {nodeName: address, containers: [{ports: [{hostPort: 80, hostIP: 10.0.0.1}]}]}}
        - kind: Pod
          metadata: {name: c}
          spec: {nodeName: sidecar, initContainers: [{name: proxy, restartPolicy: Always, ports: [{hostPort: 80}]}]}
        - {kind: Pod, metadata: {name: any}, spec: {containers: [{ports: [{hostPort: 80}]}]}}
        - {kind: Pod, metadata: {name: other}, spec: {containers: [{ports: [{hostPort: 80, hostIP: 10.0.0.2}]}]}}";

    #[test]
    fn ports_clash_by_protocol_and_address_and_in_sidecars_from_1_34() {
        let free = |version, pod| {
            judge(&cluster(version, CLUSTER), pod, &[("NodePorts", "{}")]).best_names().join(" ")
        };
        assert_eq!(free("1.33", "any"), "sidecar udp");
        assert_eq!(free("1.34", "any"), "udp");
        assert_eq!(free("1.34", "other"), "address udp");
    }

    #[test]
    fn the_evidence_names_the_holder() {
        assert_eq!(
            judge(&cluster("1.34", CLUSTER), "any", &[("NodePorts", "{}")])
                .cell_evidence("NodePorts", "sidecar")
                .headline,
            "Host port 80/TCP on sidecar is held by the sidecar proxy of default/c."
        );
    }
}
