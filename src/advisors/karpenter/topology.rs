//! Spread and pod affinity as Karpenter counts them: a zone that a pool could use counts, even
//! while it has no node.

use std::rc::Rc;

use foldhash::HashMap;
use itertools::{Either, Itertools};

use super::{
    demand::Rules,
    inventory::Inventory,
    requirements::{Requirements, ValueSet},
};
use crate::{
    cluster::{Cluster, NodeInfo, PodGroup},
    model::{
        InclusionPolicy, Map, Pod, PodTerm, SpreadConstraint, Taint, Text, labels,
        workload::Namespace,
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum RuleKind {
    #[strum(to_string = "the pod's topology spread")]
    Spread,
    #[strum(to_string = "the pod's affinity")]
    Affinity,
    #[strum(to_string = "the pod's anti-affinity")]
    AntiAffinity,
    #[strum(to_string = "another pod's anti-affinity")]
    OthersAntiAffinity,
}

/// The matching pods in each known domain. For hostnames, only those that have some are listed.
type Counts<'a> = Rc<HashMap<&'a Text, i64>>;

/// One rule in one attempt.
#[derive(Clone)]
pub struct TopologyRule<'a> {
    pub kind: RuleKind,
    pub key: &'a Text,
    counts: Counts<'a>,
    /// The domains that the pod's required node affinity allows.
    allowed: ValueSet,
    /// A domain must hold a number of matching pods in this range.
    fewest: i64,
    most: i64,
}

impl<'a> TopologyRule<'a> {
    pub fn is_by_host(&self) -> bool {
        *self.key == *labels::HOSTNAME
    }

    pub fn knows(&self, domain: &Text) -> bool {
        self.is_by_host() || self.counts.contains_key(domain)
    }

    pub fn admits(&self, domain: &Text) -> bool {
        let count = self.counts.get(domain).copied().or(self.is_by_host().then_some(0));
        count.is_some_and(|it| (self.fewest..=self.most).contains(&it))
            && self.allowed.contains(domain)
    }

    /// The known domains that it admits, in name order.
    pub fn admitted(&self) -> Vec<&'a Text> {
        self.counts.keys().copied().filter(|it| self.admits(it)).sorted().collect()
    }

    /// Whether only a domain that holds a matching pod will do.
    pub fn needs_company(&self) -> bool {
        self.fewest > 0
    }

    /// How many of `waiting` replicas go to `domain`, if each goes to the emptiest.
    pub fn share(&self, domain: &Text, waiting: usize) -> usize {
        let lacking = |level: i64, count: &i64| usize::try_from(level - count).unwrap_or(0);
        let Some(own) = self.counts.get(domain) else { return waiting };
        let room = |level| self.counts.values().map(|it| lacking(level, it)).sum::<usize>();
        (*own..).find(|&level| room(level) >= waiting).map_or(waiting, |it| lacking(it, own))
    }

    /// What Karpenter may pin a new node to, out of the domains `within`. It draws lots among several.
    pub fn choices(&self, within: &ValueSet) -> Vec<ValueSet> {
        if let Some([host]) = within.finite().filter(|_| self.is_by_host()) {
            return self.admits(host).then(|| within.clone()).into_iter().collect();
        }
        let domains = self.admitted().into_iter().filter(|it| within.contains(it));
        let one = |domain: &Text| ValueSet::of([domain.clone()]);
        match self.kind {
            RuleKind::Spread => {
                domains.min_set_by_key(|it| self.counts[it]).into_iter().map(one).collect()
            }
            RuleKind::Affinity if !self.needs_company() => domains.map(one).collect(),
            _ => Some(domains.cloned().collect_vec())
                .filter(|it| !it.is_empty())
                .map(ValueSet::of)
                .into_iter()
                .collect(),
        }
    }
}

/// The topology rules of each of a pod's `attempts`.
pub fn rules<'a>(
    inventory: &'a Inventory<'a>,
    pod: &'a Pod,
    attempts: &[Rules<'a>],
) -> Vec<Vec<TopologyRule<'a>>> {
    let (counter, first) = (Counter { inventory, pod }, &attempts[0]);
    // An affinity term is counted once, under the pod's own tolerations.
    let terms = first.affinities.iter().chain(&first.anti_affinities);
    let of_terms = terms.map(|&term| (term, counter.term(term, first))).collect_vec();
    let of_others = counter.others();
    let mut of_spreads = HashMap::default();
    let of_attempt = |rules: &Rules<'a>| {
        let rule = |kind, key: &'a Text, counts: &Counts<'a>| {
            let allowed = rules.strict().get(key).cloned().unwrap_or(ValueSet::ANY);
            TopologyRule { kind, key, counts: counts.clone(), allowed, fewest: 0, most: 0 }
        };
        let mut all = Vec::new();
        for &spread in &rules.spreads {
            let counts = of_spreads.entry((spread, rules.terms.len(), rules.waives_soft_taints));
            let rule = rule(
                RuleKind::Spread,
                &spread.topology_key,
                counts.or_insert_with(|| counter.spread(spread, rules)),
            );
            let allowed = rule.counts.iter().filter(|(domain, _)| rule.allowed.contains(domain));
            let allowed = allowed.map(|(_, &count)| count).collect_vec();
            let least = match rule.is_by_host()
                || (allowed.len() as i64) < spread.min_domains.unwrap_or(0).into()
            {
                true => 0,
                false => allowed.into_iter().min().unwrap_or(i32::MAX.into()),
            };
            let own = i64::from(spread_selects(spread, pod, pod));
            all.push(TopologyRule {
                most: least + i64::from(spread.max_skew) - own,
                allowed: ValueSet::ANY,
                ..rule
            });
        }
        for &(term, ref counts) in &of_terms {
            let is_among = |terms: &[&PodTerm]| terms.iter().any(|it| std::ptr::eq(*it, term));
            if is_among(&rules.affinities) {
                let rule = rule(RuleKind::Affinity, &term.topology_key, counts);
                let has_match = counts
                    .iter()
                    .any(|(domain, &count)| count > 0 && rule.allowed.contains(domain));
                let is_first_of_its_kind = !has_match && counter.selects(term, pod, pod);
                all.push(TopologyRule {
                    fewest: (!is_first_of_its_kind).into(),
                    most: i64::MAX,
                    ..rule
                });
            } else if is_among(&rules.anti_affinities) {
                all.push(rule(RuleKind::AntiAffinity, &term.topology_key, counts));
            }
        }
        all.extend(
            of_others.iter().map(|(key, counts)| rule(RuleKind::OthersAntiAffinity, key, counts)),
        );
        all
    };
    attempts.iter().map(of_attempt).collect()
}

pub fn spread_selects(spread: &SpreadConstraint, owner: &Pod, other: &Pod) -> bool {
    let (own, theirs) = (&owner.metadata.labels, &other.metadata.labels);
    spread.label_selector.as_ref().is_some_and(|it| it.matches(theirs))
        && spread
            .match_label_keys
            .iter()
            .all(|key| own.get(key).is_none_or(|it| theirs.get(key) == Some(it)))
}

struct Counter<'a> {
    inventory: &'a Inventory<'a>,
    pod: &'a Pod,
}

impl<'a> Counter<'a> {
    fn cluster(&self) -> &'a Cluster {
        self.inventory.cluster
    }

    /// Every domain that a pool whose taints pass could put a node in, with a count of 0.
    fn pool_domains(
        &self,
        key: &Text,
        passes: impl Fn(&[Taint]) -> bool,
    ) -> HashMap<&'a Text, i64> {
        let pools = self.inventory.open_pools().filter(|it| passes(it.taints()));
        let domains = pools.flat_map(|pool| {
            let set = pool.requirements.get(key);
            match set.and_then(ValueSet::finite) {
                Some(listed) => Either::Left(listed.iter()),
                None => Either::Right(
                    pool.offer
                        .catalogue
                        .values(key)
                        .filter(move |value| set.is_none_or(|it| it.contains(value))),
                ),
            }
        });
        domains.map(|domain| (domain, 0)).collect()
    }

    /// Adds the domains of the nodes that pass, and counts the `groups`' pods on those nodes.
    fn count(
        &self,
        mut counts: HashMap<&'a Text, i64>,
        key: &Text,
        groups: impl Iterator<Item = &'a PodGroup>,
        passes: impl Fn(&NodeInfo) -> bool,
    ) -> Counts<'a> {
        let cluster = self.cluster();
        if *key != *labels::HOSTNAME {
            let starting = self.inventory.incoming.iter().filter_map(|it| it.node);
            for node in self.inventory.settled.iter().map(|&id| cluster.node(id)).chain(starting) {
                if let Some(domain) =
                    node.domain(key).filter(|it| !counts.contains_key(it) && passes(node))
                {
                    counts.insert(domain, 0);
                }
            }
        }
        for (name, tally) in
            groups.flat_map(PodGroup::per_node).filter(|(_, it)| it.not_terminating > 0)
        {
            if let Some(domain) =
                cluster.node_named(name).filter(|it| passes(it)).and_then(|it| domain_of(it, key))
            {
                *counts.entry(domain).or_default() += tally.not_terminating;
            }
        }
        Rc::new(counts)
    }

    fn spread(&self, spread: &SpreadConstraint, rules: &Rules<'_>) -> Counts<'a> {
        let passes_taints = |taints: &[Taint]| {
            spread.node_taints_policy != Some(InclusionPolicy::Honor)
                || rules.untolerated(taints).is_none()
        };
        let passes_labels = |labels: &Map<Text>| {
            spread.node_affinity_policy == Some(InclusionPolicy::Ignore)
                || rules.terms.iter().any(|it| Requirements::matches(it, labels))
        };
        let groups = self.cluster().pod_groups(&self.pod.metadata.namespace);
        // Karpenter lists every pod for a constraint without a selector.
        let groups = groups.filter(|it| {
            spread.label_selector.is_none() || spread_selects(spread, self.pod, it.sample())
        });
        let key = &spread.topology_key;
        self.count(self.pool_domains(key, passes_taints), key, groups, |it| {
            passes_taints(&it.taints) && passes_labels(&it.labels)
        })
    }

    fn term(&self, term: &PodTerm, rules: &Rules<'_>) -> Counts<'a> {
        let (cluster, key) = (self.cluster(), &term.topology_key);
        let namespaces =
            cluster.inhabited_namespaces().filter(|it| self.reaches(term, self.pod, it));
        let groups = namespaces.flat_map(|it| cluster.pod_groups(it));
        let groups = groups.filter(|group| {
            term.label_selector
                .as_ref()
                .is_none_or(|it| it.matches(&group.sample().metadata.labels))
        });
        self.count(
            self.pool_domains(key, |taints| rules.untolerated(taints).is_none()),
            key,
            groups,
            |_| true,
        )
    }

    /// For each key, the pods whose required anti-affinity means this pod.
    fn others(&self) -> Vec<(&'a Text, Counts<'a>)> {
        let cluster = self.cluster();
        let mut by_key = HashMap::<&Text, HashMap<&Text, i64>>::default();
        for group in cluster.pod_groups_with_terms() {
            let owner = group.sample();
            for term in owner
                .spec
                .affinity
                .repulsion()
                .required
                .iter()
                .filter(|it| self.selects(it, owner, self.pod))
            {
                let key = &term.topology_key;
                let tolerates = |taint: &Taint| {
                    owner.spec.tolerations.iter().any(|it| it.tolerates(taint, true))
                };
                // Each term knows only the domains of the pools that its owner tolerates.
                let known = self.pool_domains(key, |taints| taints.iter().all(tolerates));
                let counts = by_key.entry(key).or_insert_with(|| known.clone());
                if *key != *labels::HOSTNAME {
                    counts.retain(|domain, _| known.contains_key(domain));
                }
                for (name, tally) in group.per_node() {
                    if let Some(domain) = cluster.node_named(name).and_then(|it| it.domain(key)) {
                        *counts.entry(domain).or_default() += tally.all;
                    }
                }
            }
        }
        by_key
            .into_iter()
            .sorted_by_key(|(key, _)| *key)
            .map(|(key, counts)| (key, Rc::new(counts)))
            .collect()
    }

    fn reaches(&self, term: &PodTerm, owner: &Pod, namespace: &Text) -> bool {
        match &term.namespace_selector {
            None if term.namespaces.is_empty() => *namespace == owner.metadata.namespace,
            _ if term.namespaces.contains(namespace) => true,
            None => false,
            Some(selector) => {
                let object = self.cluster().named::<Namespace>(namespace);
                selector.is_empty()
                    || object.is_some_and(|it| selector.matches(&it.metadata.labels))
            }
        }
    }

    fn selects(&self, term: &PodTerm, owner: &Pod, other: &Pod) -> bool {
        term.label_selector.as_ref().is_some_and(|it| it.matches(&other.metadata.labels))
            && self.reaches(term, owner, &other.metadata.namespace)
    }
}

/// A node without a hostname label goes by its name.
pub fn domain_of<'a>(node: &'a NodeInfo, key: &Text) -> Option<&'a Text> {
    node.domain(key).or((*key == *labels::HOSTNAME).then_some(&node.name))
}
