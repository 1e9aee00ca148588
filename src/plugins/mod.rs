//! The built-in plugins: a module each, and one line each below.

mod declared_features;
mod devices;
mod faults;
mod image_locality;
mod inter_pod_affinity;
mod legacy;
mod node_affinity;
mod node_name;
mod node_number;
mod node_ports;
mod node_unschedulable;
mod preemption;
mod queue;
mod resources;
mod storage;
mod taint_toleration;
mod topology_spread;
mod utilization_shape;

pub use self::legacy::policy_variants;
pub(crate) use self::resources::has_cpu_slip;
use crate::framework::Registry;

impl Registry {
    /// kube-scheduler's plugins, NodeNumber, the legacy Policy plugins and the fault injectors.
    pub fn builtin() -> Self {
        let core = [
            queue::scheduling_gates(),
            queue::priority_sort(),
            node_unschedulable::registration(),
            node_name::registration(),
            taint_toleration::registration(),
            node_affinity::registration(),
            node_ports::registration(),
            resources::fit(),
            topology_spread::registration(),
            inter_pod_affinity::registration(),
            preemption::registration(),
            resources::balanced_allocation(),
            image_locality::registration(),
            queue::default_binder(),
            declared_features::registration(),
            node_number::registration(),
        ];
        let groups = [
            storage::registrations(),
            devices::registrations(),
            legacy::registrations(),
            faults::registrations(),
        ];
        legacy::with_providers(Self::of(core.into_iter().chain(groups.into_iter().flatten())))
    }
}
