//! A stored pod's spec, taken back to what can be created.

use foldhash::HashSet;

use super::{LabelSelector, Operator, PodSpec, PodTerm, Text, edit};

impl PodSpec {
    /// The spec as it can be submitted again. The API server merges label keys into their selectors,
    /// and refuses a pod that has them in both.
    pub fn as_written(&self) -> Self {
        let unmerge = |selector: &mut Option<LabelSelector>, keys: &[Text], operator| {
            if let Some(selector) = selector {
                let keys: HashSet<_> = keys.iter().collect();
                selector.match_expressions.retain(|it| {
                    !(it.operator == operator && it.values.len() == 1 && keys.contains(&it.key))
                });
            }
        };
        let unmerge_term = |term: &mut PodTerm| {
            unmerge(&mut term.label_selector, &term.match_label_keys, Operator::In);
            unmerge(&mut term.label_selector, &term.mismatch_label_keys, Operator::NotIn);
        };
        let mut spec = self.clone();
        let sides = [&mut spec.affinity.pod_affinity, &mut spec.affinity.pod_anti_affinity];
        for terms in sides.into_iter().flatten() {
            edit(terms, |terms| {
                terms.required.iter_mut().for_each(unmerge_term);
                terms.preferred.iter_mut().for_each(|weighted| unmerge_term(&mut weighted.term));
            });
        }
        for constraint in &mut spec.topology_spread_constraints {
            unmerge(&mut constraint.label_selector, &constraint.match_label_keys, Operator::In);
        }
        spec
    }
}
