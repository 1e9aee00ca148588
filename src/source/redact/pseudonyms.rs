//! One made-up word for each private one.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{BuildHasher, RandomState},
};

use itertools::Itertools;

use crate::model::{
    Kind, Text,
    labels::{self, ZONE_SEPARATOR},
};

/// The same in every cluster, and the scheduler knows them by name. A kind's row can add more.
const PUBLIC: &[&str] = &[
    "true",
    "false",
    "0.0.0.0",
    "metadata.name",
    "default-scheduler",
    "ebs.csi.aws.com",
    "pd.csi.storage.gke.io",
    "disk.csi.azure.com",
    "cinder.csi.openstack.org",
    "pxd.portworx.com",
    "topology.ebs.csi.aws.com/zone",
    "topology.gke.io/zone",
    "topology.cinder.csi.openstack.org/zone",
    "kubernetes.io/aws-ebs",
    "kubernetes.io/gce-pd",
    "kubernetes.io/azure-disk",
    "kubernetes.io/cinder",
    "kubernetes.io/portworx-volume",
    "kubernetes.io/no-provisioner",
    "kubernetes.io/hostname",
    "kubernetes.io/metadata.name",
    "kubernetes.io/os",
    "kubernetes.io/arch",
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region",
    "node-role.kubernetes.io/control-plane",
    "node.kubernetes.io/unschedulable",
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
    "node.kubernetes.io/memory-pressure",
    "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/pid-pressure",
    "node.kubernetes.io/network-unavailable",
    "nvidia.com/gpu",
];
const PUBLIC_DOMAINS: &[&str] = &[
    "kubernetes.io",
    "app.kubernetes.io",
    "node.kubernetes.io",
    "node-role.kubernetes.io",
    "resource.kubernetes.io",
    "deviceclass.resource.kubernetes.io",
];
/// The fixed parts of a cloud disk's handle.
const PUBLIC_IN_HANDLES: &[&str] =
    &["aws:", "projects", "UNSPECIFIED", "zones", "regions", "disks"];
const RESOURCES: [&str; 5] = ["cpu", "memory", "pods", "storage", "ephemeral-storage"];
const RESOURCE_PREFIXES: [&str; 2] = ["hugepages-", "attachable-volumes-"];
/// Before a driver's name, it is the resource by which an old kubelet gives its attach limit.
pub const CSI_LIMIT: &str = "attachable-volumes-csi-";
const OWN_DOMAIN: &str = "kubernetes.io";

/// It first only learns the words that it is asked for. After [`Pseudonyms::assign`] it answers.
#[derive(Clone)]
pub struct Pseudonyms {
    /// With one, a word that is not in `words` gets its keyed hash.
    secret: Option<RandomState>,
    words: BTreeMap<String, String>,
    public: BTreeSet<&'static str>,
    needed: BTreeSet<String>,
    kept: BTreeSet<String>,
}

impl Pseudonyms {
    pub fn keeping(needed: BTreeSet<String>) -> Self {
        let of_rows = Kind::ALL.iter().flat_map(|kind| kind.row().public_words);
        let public = PUBLIC.iter().chain(of_rows).copied().collect();
        Self { secret: None, words: BTreeMap::new(), public, needed, kept: BTreeSet::new() }
    }

    /// Answers at once, and remembers no word. Its pseudonyms do not sort as the words do.
    pub fn hashed() -> Self {
        Self { secret: Some(RandomState::new()), ..Self::keeping(BTreeSet::new()) }
    }

    pub fn needs_all(&self, words: &BTreeSet<String>) -> bool {
        words.is_subset(&self.needed)
    }

    pub fn need(&mut self, words: BTreeSet<String>) {
        self.needed.extend(words);
    }

    /// Makes `first` and `second` also stand in the name `first-second`.
    pub fn join(&mut self, first: &str, second: &str) {
        let pseudonym = format!("{}-{}", self.name(first), self.name(second));
        self.words.insert(format!("{first}-{second}"), pseudonym);
    }

    pub fn is_joined(&self, name: &str) -> bool {
        self.words.contains_key(name)
    }

    pub fn retain_joined(&mut self, is_in_use: impl Fn(&str) -> bool) {
        self.words.retain(|name, _| is_in_use(name));
    }

    /// Pseudonyms sort as the words do, since ties go by name, and end in the same digit, which
    /// NodeNumber reads. Each `(a, b)` of `joined` also stands in the name `a-b`.
    pub fn assign<'a>(&mut self, joined: impl Iterator<Item = (&'a Text, &'a Text)>) {
        let width = self.words.len().to_string().len();
        for (rank, (word, pseudonym)) in self.words.iter_mut().enumerate() {
            *pseudonym = format!("x{rank:0width$}x");
            pseudonym.extend(word.chars().next_back().filter(char::is_ascii_digit));
        }
        joined.for_each(|(first, second)| self.join(first, second));
    }

    /// For names, values and identifiers. Paths and lists of zones keep their shape.
    pub fn name(&mut self, text: &str) -> String {
        self.path(text, false)
    }

    /// For the keys of labels and taints, and the names of resources and device attributes.
    pub fn key(&mut self, text: &str) -> String {
        self.path(text, true)
    }

    /// An image without a tag is the same as with `:latest`, and no other.
    pub fn image(&mut self, image: &str) -> String {
        let has_tag = |image: &str| image.rfind(':') > image.rfind('/');
        match image.strip_suffix(":latest").filter(|it| !has_tag(it)) {
            Some(untagged) => format!("{}:latest", self.word(untagged)),
            None if has_tag(image) => format!("{}:tag", self.word(image)),
            None => self.word(image),
        }
    }

    pub fn kept(&self) -> impl Iterator<Item = &String> {
        self.kept.iter()
    }

    /// Records text that stays as it is.
    pub fn keep(&mut self, text: &str) -> String {
        self.kept.insert(text.to_owned());
        text.to_owned()
    }

    fn path(&mut self, text: &str, is_key: bool) -> String {
        let prefix = text.split_inclusive('/').next().unwrap_or_default();
        if self.public.contains(text)
            || is_key
                && (labels::POOLS.contains(&text)
                    || labels::NODE_GROUPS.contains(&text)
                    || self.public.contains(prefix))
        {
            return text.to_owned();
        }
        if self.needed.contains(text) {
            return self.keep(text);
        }
        if let Some(driver) = text.strip_prefix(CSI_LIMIT).filter(|_| is_key) {
            return format!("{CSI_LIMIT}{}", self.name(driver));
        }
        let is_public = |part: &str| match is_key {
            _ if PUBLIC_DOMAINS.contains(&part) => true,
            true => is_public_key(part),
            false => text.contains('/') && PUBLIC_IN_HANDLES.contains(&part),
        };
        let mut parts = text.split('/').map(|part| {
            if is_public(part) {
                return part.to_owned();
            }
            let pseudonym = part.split(ZONE_SEPARATOR).map(|it| self.word(it)).join(ZONE_SEPARATOR);
            // A resource in Kubernetes' own domain is not an extended one.
            if part.ends_with(OWN_DOMAIN) { format!("{pseudonym}.{OWN_DOMAIN}") } else { pseudonym }
        });
        parts.join("/")
    }

    /// For text that is replaced whole.
    pub fn word(&mut self, word: &str) -> String {
        if word.is_empty() || self.public.contains(word) {
            word.to_owned()
        } else if self.needed.contains(word) {
            self.keep(word)
        } else if let Some(secret) = self.secret.as_ref().filter(|_| !self.is_joined(word)) {
            let digit = word.chars().next_back().filter(char::is_ascii_digit);
            format!("x{:016x}x{}", secret.hash_one(word), String::from_iter(digit))
        } else {
            self.words.entry(word.to_owned()).or_default().clone()
        }
    }
}

fn is_public_key(part: &str) -> bool {
    [&RESOURCES[..], &labels::POOLS, &labels::REVISIONS].iter().any(|known| known.contains(&part))
        || RESOURCE_PREFIXES.iter().any(|prefix| part.starts_with(prefix))
}
