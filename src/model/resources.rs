//! Resources as the scheduler counts them: whole millicores, bytes and units.

use std::{collections::BTreeMap, fmt, sync::Arc};

use super::{Map, Quantity, Text, labels};

/// Resources as the API writes them.
pub type ResourceList = Map<Quantity>;

api_structs! {
    pub struct Requirements {
        requests: ResourceList,
        limits: ResourceList,
    }
}

/// A resource that the scheduler tracks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resource {
    Cpu,
    Memory,
    EphemeralStorage,
    Scalar(Text),
}

impl Resource {
    /// `None` for a name that the scheduler ignores.
    pub fn named(name: &Text) -> Option<Self> {
        let is_scalar = |name: &str| {
            name.starts_with("hugepages-")
                || name.starts_with("attachable-volumes-")
                || name.contains("kubernetes.io/")
                || is_extended_resource(name)
        };
        match name.as_str() {
            "cpu" => Some(Self::Cpu),
            "memory" => Some(Self::Memory),
            "ephemeral-storage" => Some(Self::EphemeralStorage),
            other => is_scalar(other).then(|| Self::Scalar(name.clone())),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Cpu => "cpu",
            Self::Memory => "memory",
            Self::EphemeralStorage => "ephemeral-storage",
            Self::Scalar(name) => name,
        }
    }

    pub fn count(&self, quantity: Quantity) -> i64 {
        if *self == Self::Cpu { quantity.millis() } else { quantity.units() }
    }

    pub fn quantity(&self, amount: i64) -> Quantity {
        if *self == Self::Cpu {
            Quantity::from_millis(amount)
        } else {
            Quantity::from_units(amount)
        }
    }

    pub fn is_bytes(&self) -> bool {
        matches!(self, Self::Memory | Self::EphemeralStorage)
            || self.name().starts_with("hugepages-")
    }

    /// An amount for people to read. Odd byte counts are rounded, so never put this in a patch.
    pub fn show(&self, amount: i64) -> String {
        const LONGEST_EXACT: usize = 7;
        if self.is_bytes() && (1..1000).contains(&amount) {
            return crate::words::count(amount as usize, "byte");
        }
        let exact = self.quantity(amount).to_string();
        if !self.is_bytes() || exact.len() <= LONGEST_EXACT {
            return exact;
        }
        let units = [("Ti", 40), ("Gi", 30), ("Mi", 20)];
        let (suffix, shift) = units
            .into_iter()
            .find(|(_, shift)| amount.unsigned_abs() >> shift > 0)
            .unwrap_or(("Ki", 10));
        format!("{:.2}{suffix}", amount as f64 / (1u64 << shift) as f64)
    }

    /// A sum over many nodes as people say it: `18,506` cpu, `94.9` cpu, `1.4Ti`.
    pub fn show_sum(&self, amount: i64) -> String {
        let (unit, suffix): (i64, _) = match self {
            Self::Cpu => (1000, ""),
            _ if !self.is_bytes() => (1, ""),
            _ if amount.unsigned_abs() >> 40 > 0 => (1 << 40, "Ti"),
            _ => (1 << 30, "Gi"),
        };
        let tenths = (amount as f64 * 10.0 / unit as f64).round() as i64;
        match amount.unsigned_abs() / unit.unsigned_abs() {
            0 if tenths == 0 || self.is_bytes() => self.show(amount),
            ..100 if tenths % 10 != 0 => format!("{:.1}{suffix}", tenths as f64 / 10.0),
            _ => crate::words::thousands((amount as f64 / unit as f64).round() as i64) + suffix,
        }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

pub fn is_extended_resource(name: &str) -> bool {
    name.contains('/')
        && !name.contains("kubernetes.io/")
        && !name.starts_with("requests.")
        && labels::is_qualified_name(&format!("requests.{name}"))
}

/// An amount of each tracked resource. A sum that overflows stays at the largest amount, so
/// that it leaves no room. Upstream it wraps.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Amounts {
    pub cpu: i64,
    pub memory: i64,
    pub ephemeral_storage: i64,
    pub scalars: Map<i64>,
    /// By how much each sum has overflowed, so that taking away undoes adding.
    pub excess: Option<Arc<BTreeMap<Resource, i128>>>,
}

impl Amounts {
    #[inline]
    pub fn get(&self, resource: &Resource) -> i64 {
        match resource {
            Resource::Cpu => self.cpu,
            Resource::Memory => self.memory,
            Resource::EphemeralStorage => self.ephemeral_storage,
            Resource::Scalar(name) => self.scalar(name),
        }
    }

    /// Kept apart, so that the three usual resources cost no call.
    #[inline(never)]
    fn scalar(&self, name: &Text) -> i64 {
        self.scalars.get(name).copied().unwrap_or(0)
    }

    /// The resources with an amount above zero, in the order in which the scheduler reports them.
    pub fn iter(&self) -> impl Iterator<Item = (Resource, i64)> {
        let basic = [Resource::Cpu, Resource::Memory, Resource::EphemeralStorage].into_iter();
        let all = basic.chain(self.scalars.keys().cloned().map(Resource::Scalar));
        all.map(|resource| (self.get(&resource), resource))
            .filter(|(amount, _)| *amount > 0)
            .map(|(amount, it)| (it, amount))
    }

    /// Adds `other`, or with a `sign` of -1 takes it away.
    pub fn add(&mut self, other: &Self, sign: i64) {
        let mut add = |sum: &mut i64, amount: i64, resource: &dyn Fn() -> Resource| {
            let exact = i128::from(*sum) + i128::from(amount) * i128::from(sign);
            *sum = match i64::try_from(exact) {
                Ok(exact) if self.excess.is_none() => exact,
                _ => carry(&mut self.excess, resource(), exact),
            };
        };
        add(&mut self.cpu, other.cpu, &|| Resource::Cpu);
        add(&mut self.memory, other.memory, &|| Resource::Memory);
        add(&mut self.ephemeral_storage, other.ephemeral_storage, &|| Resource::EphemeralStorage);
        for (name, &amount) in other.scalars.iter() {
            add(self.scalars.entry(name), amount, &|| Resource::Scalar(name.clone()));
        }
    }
}

/// The part of `sum` and its earlier excess that fits. The rest becomes its excess.
#[cold]
fn carry(excess: &mut Option<Arc<BTreeMap<Resource, i128>>>, resource: Resource, sum: i128) -> i64 {
    let all = Arc::make_mut(excess.get_or_insert_default());
    let exact = sum.saturating_add(all.remove(&resource).unwrap_or(0));
    let kept = exact.clamp(i64::MIN.into(), i64::MAX.into());
    all.extend((kept != exact).then_some((resource, exact - kept)));
    excess.take_if(|all| all.is_empty());
    kept as i64
}

impl From<&ResourceList> for Amounts {
    fn from(list: &ResourceList) -> Self {
        let mut amounts = Self::default();
        for (name, &quantity) in list.iter() {
            match Resource::named(name) {
                Some(Resource::Cpu) => amounts.cpu = quantity.millis(),
                Some(Resource::Memory) => amounts.memory = quantity.units(),
                Some(Resource::EphemeralStorage) => amounts.ephemeral_storage = quantity.units(),
                Some(Resource::Scalar(name)) => amounts.scalars.insert(name, quantity.units()),
                None => {}
            }
        }
        amounts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_that_overflows_stays_large_and_can_be_undone() {
        let huge = Amounts { memory: 1 << 62, cpu: 1, ..Amounts::default() };
        let start = Amounts { memory: 7, ..Amounts::default() };
        let mut sum = start.clone();
        (0..4).for_each(|_| sum.add(&huge, 1));
        assert_eq!((sum.memory, sum.cpu), (i64::MAX, 4));
        sum.add(&huge, -4);
        assert_eq!(sum, start);
    }

    #[test]
    fn sums_read_as_people_say_them() {
        let cpu = [9420, 94_920, 24_000, 18_505_900].map(|it| Resource::Cpu.show_sum(it));
        assert_eq!(cpu, ["9.4", "94.9", "24", "18,506"]);
        let memory = [512 << 20, 19_865 << 20, 360 << 30, 1434 << 30];
        assert_eq!(
            memory.map(|it| Resource::Memory.show_sum(it)),
            ["512Mi", "19.4Gi", "360Gi", "1.4Ti"]
        );
    }
}
