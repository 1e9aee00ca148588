//! The built-in plugins: a module each, and one line each below.

mod devices;
mod faults;
mod legacy;
mod shape;
mod storage;

use crate::framework::Registry;

impl Registry {
    /// kube-scheduler's plugins, NodeNumber, the legacy Policy plugins and the fault injectors.
    pub fn builtin() -> Self {
        let core = [];
        let groups = [
            storage::registrations(),
            devices::registrations(),
            legacy::registrations(),
            faults::registrations(),
        ];
        Self::of(core.into_iter().chain(groups.into_iter().flatten()))
    }
}
