//! The instance types that a cloud offers, stored by label so that a rule is matched once for each
//! distinct value and not once for each type.

use std::{hash::Hash, sync::LazyLock};

use indexmap::IndexSet;
use serde::Deserialize;
use smallvec::SmallVec;

use super::{Amounts, Map, Operator, Requirement, Resource, ResourceList, Text, labels};

static PODS: LazyLock<Text> = LazyLock::new(|| "pods".into());

/// A type's place in its [`Catalogue`].
pub type TypeId = usize;

/// The values that a type's nodes can have for a label. There are none if they lack the label.
pub type LabelValues = SmallVec<[Text; 1]>;

#[derive(Clone, Debug, Default)]
pub struct InstanceType {
    pub name: Text,
    /// Both count `pods` among the scalars.
    pub capacity: Amounts,
    pub allocatable: Amounts,
    /// Worked out by rule, and not read from a node or a file.
    pub is_estimate: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Offering {
    pub zone: Text,
    pub capacity_type: Text,
}

#[derive(Clone, Debug, Default)]
pub struct Catalogue {
    pub types: Vec<InstanceType>,
    pub labels: Map<Column<LabelValues>>,
    /// The available ones.
    pub offerings: Column<Vec<Offering>>,
    /// For each type, the prices that the user has given. Empty without `--instance-types`.
    pub prices: Vec<Vec<(Offering, f64)>>,
}

/// A value for each type. It is `None` where it is not known.
#[derive(Clone, Debug)]
pub struct Column<T> {
    distinct: IndexSet<T, foldhash::fast::RandomState>,
    rows: Vec<Option<u32>>,
    /// How many rows have a value.
    known: usize,
}

impl<T> Default for Column<T> {
    fn default() -> Self {
        Self { distinct: IndexSet::default(), rows: Vec::new(), known: 0 }
    }
}

impl<T: Eq + Hash> Column<T> {
    pub fn uniform(value: T, types: usize) -> Self {
        Self { distinct: IndexSet::from_iter([value]), rows: vec![Some(0); types], known: types }
    }

    pub fn set(&mut self, id: TypeId, value: T) {
        self.rows.resize(self.rows.len().max(id + 1), None);
        self.known += usize::from(self.rows[id].is_none());
        self.rows[id] = u32::try_from(self.distinct.insert_full(value).0).ok();
    }

    pub fn get(&self, id: TypeId) -> Option<&T> {
        self.distinct.get_index((*self.rows.get(id)?)? as usize)
    }

    pub fn distinct(&self) -> impl Iterator<Item = &T> {
        self.distinct.iter()
    }

    /// Keeps the types whose value passes, and with `keeps_unknown` those that have none.
    /// The `ids` are in ascending order.
    pub fn retain(&self, ids: &mut Vec<TypeId>, keeps_unknown: bool, passes: impl Fn(&T) -> bool) {
        let passed: Vec<_> = self.distinct.iter().map(passes).collect();
        let is_whole =
            self.known == self.rows.len() && ids.last().is_none_or(|&it| it < self.known);
        if !keeps_unknown && !is_whole || passed.contains(&false) {
            let row = |id: TypeId| self.rows.get(id).copied().flatten();
            ids.retain(|&id| row(id).map_or(keeps_unknown, |it| passed[it as usize]));
        }
    }
}

impl Amounts {
    /// A node's resources, with its `pods` among the scalars.
    pub fn of_node(list: &ResourceList) -> Self {
        Self::from(list).with_pods(list.get(&PODS).map_or(0, |it| it.units()))
    }

    pub fn single(resource: &Resource, amount: i64) -> Self {
        Self::of_node(&[(resource.name().into(), resource.quantity(amount))].into_iter().collect())
    }

    pub fn with_pods(mut self, count: i64) -> Self {
        self.scalars.insert(PODS.clone(), count);
        self
    }

    pub fn pods(&self) -> i64 {
        self.scalars.get(&PODS).copied().unwrap_or(0)
    }
}

/// The format of `--instance-types`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a mapping with the list instanceTypes")]
pub struct CatalogueFile {
    instance_types: Vec<ListedType>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an instance type")]
struct ListedType {
    name: Text,
    #[serde(default)]
    requirements: Vec<Requirement>,
    capacity: ResourceList,
    #[serde(default)]
    overhead: ResourceList,
    offerings: Option<Vec<ListedOffering>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an offering")]
struct ListedOffering {
    zone: Text,
    capacity_type: Text,
    available: Option<bool>,
    price: Option<f64>,
}

#[derive(Debug, thiserror::Error)]
pub enum CatalogueError {
    #[error("{0} has no {1} in its capacity")]
    NoCapacity(Text, &'static str),
    #[error("the requirement of {0} on {1} must use In or DoesNotExist")]
    Operator(Text, Text),
}

impl TryFrom<CatalogueFile> for Catalogue {
    type Error = CatalogueError;

    fn try_from(file: CatalogueFile) -> Result<Self, CatalogueError> {
        let mut catalogue = Self::default();
        for (id, listed) in file.instance_types.into_iter().enumerate() {
            let name = listed.name;
            let mut needed = ["cpu", "memory", "pods"].into_iter();
            if let Some(lacking) = needed.find(|it| listed.capacity.find(it).is_none()) {
                return Err(CatalogueError::NoCapacity(name, lacking));
            }
            catalogue.label(id, &labels::INSTANCE_TYPE, [name.clone()]);
            let prices = listed.offerings.iter().flatten().filter_map(|it| {
                let (zone, capacity_type) = (it.zone.clone(), it.capacity_type.clone());
                Some((Offering { zone, capacity_type }, it.price?))
            });
            catalogue.prices.push(prices.collect());
            if let Some(offerings) = listed.offerings {
                let zones: IndexSet<_> = offerings.iter().map(|it| it.zone.clone()).collect();
                catalogue.label(id, &labels::ZONE, zones);
                let available = offerings.into_iter().filter(|it| it.available != Some(false));
                let available =
                    available.map(|it| Offering { zone: it.zone, capacity_type: it.capacity_type });
                catalogue.offerings.set(id, available.collect());
            }
            for requirement in listed.requirements {
                if !matches!(requirement.operator, Operator::In | Operator::DoesNotExist) {
                    return Err(CatalogueError::Operator(name, requirement.key));
                }
                catalogue.label(id, &requirement.key, requirement.values);
            }
            let capacity = Amounts::of_node(&listed.capacity);
            let mut allocatable = capacity.clone();
            allocatable.add(&Amounts::of_node(&listed.overhead), -1);
            catalogue.types.push(InstanceType { name, capacity, allocatable, is_estimate: false });
        }
        Ok(catalogue)
    }
}

impl Catalogue {
    pub fn label(&mut self, id: TypeId, key: &Text, values: impl IntoIterator<Item = Text>) {
        self.labels.entry(key).set(id, values.into_iter().collect());
    }

    pub fn label_all(&mut self, key: &Text, values: impl IntoIterator<Item = Text>) {
        let column = Column::uniform(values.into_iter().collect(), self.types.len());
        self.labels.insert(key.clone(), column);
    }

    /// Every value that some type has for the label. One may come twice.
    pub fn values(&self, key: &Text) -> impl Iterator<Item = &Text> + use<'_> {
        self.labels.get(key).into_iter().flat_map(Column::distinct).flatten()
    }
}
