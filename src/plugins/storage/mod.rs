//! The plugins that judge a pod's volumes.

mod binding;
#[cfg(test)]
mod fixtures;
mod in_tree;
mod limits;
mod mount;
mod restrictions;
mod zone;

use crate::framework::Registration;

pub fn registrations() -> Vec<Registration> {
    let mut all = vec![restrictions::registration()];
    all.extend(limits::registrations());
    all.extend([binding::registration(), zone::registration()]);
    all
}

#[cfg(test)]
mod tests;
