//! The demo's release and clock, and how its objects are named and added.

use crate::{
    cluster::Cluster,
    controlplane::admission,
    model::{Meta, Object, Text, Time},
    release::Version,
};

/// The release whose words the pods' conditions are in.
pub const VERSION: Version = Version::new(34, 3);
/// 2026-03-12T09:30:00Z.
const NOW: i64 = 1_773_307_800;
pub const DAY: i64 = 86_400;

pub fn add(cluster: &mut Cluster, object: impl Into<Object>) {
    let mut object = object.into();
    admission::fill_defaults(&mut object);
    object.meta_mut().creation_timestamp = object.meta().creation_timestamp.or(ago(40 * DAY));
    cluster.put(object);
}

pub fn named(namespace: &Text, name: impl Into<Text>) -> Meta {
    Meta { namespace: namespace.clone(), name: name.into(), ..Meta::default() }
}

pub fn ago(seconds: i64) -> Option<Time> {
    Time::from_second(NOW - seconds).ok()
}

/// From the alphabet of generated names, and the same for the same seed.
pub fn random_letters(seed: &str, length: usize) -> String {
    const ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    let bytes = sha1_smol::Sha1::from(seed).digest().bytes();
    bytes
        .iter()
        .take(length)
        .map(|&byte| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()]))
        .collect()
}
