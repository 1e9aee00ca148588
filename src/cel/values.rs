//! The `device` variable, and the types that Kubernetes adds to CEL.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use cel::{
    ExecutionError,
    common::{
        traits::{Container, Indexer, Iterable, Sizer},
        types::{CelBool, CelInt, CelList, CelMap, CelMapKey, CelString, MAP_TYPE, Type},
        value::{CowVal, StaticVal, Val},
    },
};
use smallvec::SmallVec;

use super::{Fault, Reads};
use crate::model::{
    Quantity, Text,
    device::{Attribute, Device},
};

/// Makes a `Clone + PartialEq` type a CEL value that only its own functions handle.
macro_rules! opaque {
    ($kind:ty, $name:literal) => {
        impl StaticVal for $kind {}

        impl Val for $kind {
            fn get_type(&self) -> &Type {
                Self::cel_type()
            }

            fn cel_type() -> &'static Type {
                static TYPE: Type = Type::new_unspecified_type($name);
                &TYPE
            }

            fn equals(&self, other: &dyn Val) -> bool {
                other.downcast_ref::<Self>() == Some(self)
            }

            fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
                Box::new(self.clone())
            }

            fn as_any(&self) -> Option<&dyn std::any::Any> {
                Some(self)
            }
        }
    };
}
pub(super) use opaque;

#[derive(Clone, Debug, PartialEq)]
pub struct Amount(pub Quantity);
opaque!(Amount, "kubernetes.Quantity");

/// Without its build suffix, which no comparison reads.
#[derive(Clone, Debug, PartialEq)]
pub struct Semver(pub semver::Version);
opaque!(Semver, "kubernetes.Semver");

impl Semver {
    pub fn parse(text: &str) -> Option<Self> {
        let version = semver::Version::parse(text).ok()?;
        Some(Self(semver::Version { build: semver::BuildMetadata::EMPTY, ..version }))
    }
}

/// What one expression can tell of a device.
#[derive(PartialEq, Eq, Hash)]
pub struct Description {
    driver: Text,
    is_shareable: bool,
    attributes: SmallVec<[(Text, Attribute); 2]>,
    capacity: SmallVec<[(Text, Quantity); 1]>,
}

/// Each attribute that is read, with what stands in for its string.
fn attributes<'a>(
    device: &'a Device,
    reads: &'a Reads,
) -> impl Iterator<Item = (&'a Text, &'a Attribute, Option<&'a Text>)> {
    let read = device.attributes.iter().filter(|(key, _)| reads.includes(key));
    read.map(|(key, value)| {
        let plain = value.string.as_ref().filter(|_| value.int.is_none() && value.bool.is_none());
        (key, value, plain.and_then(|text| reads.stand_in(key, text)))
    })
}

fn capacity<'a>(device: &'a Device, reads: &Reads) -> impl Iterator<Item = (&'a Text, Quantity)> {
    device.capacity.iter().filter(|(key, _)| reads.includes(key)).map(|(key, it)| (key, it.value))
}

impl Description {
    pub fn new(driver: &Text, device: &Device, reads: &Reads) -> Self {
        let attributes = attributes(device, reads).map(|(key, value, stand_in)| {
            let string = stand_in.or(value.string.as_ref()).cloned();
            (key.clone(), Attribute { string, ..value.clone() })
        });
        Self {
            driver: driver.clone(),
            is_shareable: device.allow_multiple_allocations,
            attributes: attributes.collect(),
            capacity: capacity(device, reads).map(|(key, value)| (key.clone(), value)).collect(),
        }
    }

    /// Whether the device would get an equal description, at a fraction of the cost of making it.
    pub fn fits(&self, driver: &Text, device: &Device, reads: &Reads) -> bool {
        let has_attributes = || {
            let mut own = self.attributes.iter();
            let all_fit = attributes(device, reads).all(|(key, value, stand_in)| {
                own.next().is_some_and(|(own_key, own)| {
                    let is_same = || {
                        own.string.as_ref() == stand_in && own.int.is_none() && own.bool.is_none()
                    };
                    own_key == key && if stand_in.is_some() { is_same() } else { own == value }
                })
            });
            all_fit && own.next().is_none()
        };
        let has_capacity =
            || self.capacity.iter().map(|(key, value)| (key, *value)).eq(capacity(device, reads));
        (&self.driver, self.is_shareable) == (driver, device.allow_multiple_allocations)
            && (reads.is_empty() || has_capacity() && has_attributes())
    }

    pub fn to_cel(&self) -> Result<CelMap<'static>, Fault> {
        let attributes = self.attributes.iter().map(|(key, value)| {
            let unreadable = || Fault::unknown(format!("it reads {key}, which is {value}"));
            Ok((key, attribute(value).ok_or_else(unreadable)?))
        });
        let attributes: Vec<_> = attributes.collect::<Result<_, _>>()?;
        let capacity = self.capacity.iter().map(|(key, value)| (key, boxed(Amount(*value))));
        Ok(map([
            ("driver", boxed(CelString::from(self.driver.to_string()))),
            ("allowMultipleAllocations", boxed(CelBool::from(self.is_shareable))),
            ("attributes", boxed(Domains::new(&self.driver, attributes))),
            ("capacity", boxed(Domains::new(&self.driver, capacity))),
        ]))
    }
}

fn attribute(attribute: &Attribute) -> Option<Box<dyn Val>> {
    let int = |number: &i64| Some(boxed(CelInt::from(*number)));
    let bool = |truth: &bool| Some(boxed(CelBool::from(*truth)));
    let string = |text: &Text| Some(boxed(CelString::from(text.to_string())));
    let version = |text: &Text| Semver::parse(text).map(boxed);
    let list = |items: Option<Vec<_>>| items.map(|items| boxed(CelList::from(items)));
    match attribute {
        Attribute { int: Some(it), .. } => int(it),
        Attribute { bool: Some(it), .. } => bool(it),
        Attribute { string: Some(it), .. } => string(it),
        Attribute { version: Some(it), .. } => version(it),
        Attribute { ints: Some(all), .. } => list(all.iter().map(int).collect()),
        Attribute { bools: Some(all), .. } => list(all.iter().map(bool).collect()),
        Attribute { strings: Some(all), .. } => list(all.iter().map(string).collect()),
        Attribute { versions, .. } => list(versions.as_ref()?.iter().map(version).collect()),
    }
}

fn boxed(value: impl Val + 'static) -> Box<dyn Val> {
    Box::new(value)
}

fn map<'k>(entries: impl IntoIterator<Item = (&'k str, Box<dyn Val>)>) -> CelMap<'static> {
    let entries = entries.into_iter().map(|(key, value)| (CelMapKey::from(key.to_owned()), value));
    entries.collect::<HashMap<_, _>>().into()
}

/// A map of maps, in which an unknown domain is an empty one.
#[derive(Clone, Debug)]
struct Domains(Arc<CelMap<'static>>);

impl Domains {
    fn new<'k>(
        driver: &'k str,
        values: impl IntoIterator<Item = (&'k Text, Box<dyn Val>)>,
    ) -> Self {
        let mut domains = BTreeMap::<_, Vec<_>>::new();
        for (key, value) in values {
            let (domain, id) = key.split_once('/').unwrap_or((driver, key));
            domains.entry(domain).or_default().push((id, value));
        }
        Self(Arc::new(map(domains.into_iter().map(|(domain, ids)| (domain, boxed(map(ids)))))))
    }
}

impl Val for Domains {
    fn get_type(&self) -> &Type {
        Self::cel_type()
    }

    fn cel_type() -> &'static Type {
        &MAP_TYPE
    }

    fn as_indexer<'b, 'v>(&'b self) -> Option<&'b (dyn Indexer + 'v)> {
        Some(self)
    }

    fn as_iterable<'b, 'v>(&'b self) -> Option<&'b (dyn Iterable + 'v)> {
        self.0.as_iterable()
    }

    fn as_container(&self) -> Option<&dyn Container> {
        self.0.as_container()
    }

    fn as_sizer(&self) -> Option<&dyn Sizer> {
        self.0.as_sizer()
    }

    fn equals(&self, other: &dyn Val) -> bool {
        other.equals(self.0.as_ref())
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
        Box::new(self.clone())
    }
}

impl Indexer for Domains {
    fn get<'b, 'v>(&'b self, domain: &dyn Val) -> Result<CowVal<'b, 'v>, ExecutionError>
    where
        Self: 'v,
    {
        Ok(Indexer::get(self.0.as_ref(), domain)
            .unwrap_or_else(|_| CowVal::owned(CelMap::default())))
    }

    fn steal<'v>(self: Box<Self>, domain: &dyn Val) -> Result<Box<dyn Val + 'v>, ExecutionError> {
        self.get(domain).map(CowVal::into_owned)
    }
}
