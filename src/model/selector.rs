//! Label selectors and node selectors.

use std::{fmt, str::FromStr};

use itertools::Itertools;

use super::{Map, Text, labels};

api_enums! {
    pub enum Operator { #[serde(rename = "")] Unset, In, NotIn, Exists, DoesNotExist, Gt, Lt }
}

api_structs! {
    pub struct Requirement {
        key: Text as Key,
        operator: Operator,
        values: Vec<Text> as LabelValue,
    }

    /// Everything in it must hold, so an empty one matches all.
    pub struct LabelSelector {
        match_labels: Map<Text>,
        match_expressions: Vec<Requirement>,
    }

    /// One term must hold, so an empty one matches no node.
    pub struct NodeSelector {
        node_selector_terms: Vec<NodeSelectorTerm>,
    }

    pub struct NodeSelectorTerm {
        match_expressions: Vec<Requirement>,
        match_fields: Vec<Requirement> as Name,
    }
}

/// A label key, and the values of which whatever matches must have one. Indexes file things under it.
pub type Anchor<'a> = (&'a Text, &'a [Text]);

impl Requirement {
    pub fn anchor(&self) -> Option<Anchor<'_>> {
        (self.operator == Operator::In).then_some((&self.key, &self.values))
    }

    pub fn new(key: &Text, operator: Operator, values: impl IntoIterator<Item = Text>) -> Self {
        Self { key: key.clone(), operator, values: values.into_iter().collect() }
    }

    pub fn matches(&self, labels: &Map<Text>) -> bool {
        self.accepts(labels.get(&self.key))
    }

    pub fn accepts(&self, value: Option<&Text>) -> bool {
        let is_listed = || value.is_some_and(|value| self.values.contains(value));
        let order = || Some(value?.parse::<i64>().ok()?.cmp(&self.bound()?));
        match self.operator {
            Operator::In => is_listed(),
            Operator::NotIn => !is_listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => order().is_some_and(|it| it.is_gt()),
            Operator::Lt => order().is_some_and(|it| it.is_lt()),
            Operator::Unset | Operator::Other => false,
        }
    }

    /// Whether the scheduler can parse it as a requirement on a label.
    pub fn is_valid(&self) -> bool {
        let suits_operator = match self.operator {
            Operator::In | Operator::NotIn => !self.values.is_empty(),
            Operator::Exists | Operator::DoesNotExist => self.values.is_empty(),
            Operator::Gt | Operator::Lt => self.bound().is_some(),
            Operator::Unset | Operator::Other => false,
        };
        suits_operator
            && labels::is_qualified_name(&self.key)
            && self.values.iter().all(|it| labels::is_value(it))
    }

    fn bound(&self) -> Option<i64> {
        self.values.iter().exactly_one().ok()?.parse().ok()
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (key, values) = (&self.key, self.values.iter().format(","));
        match (self.operator, self.values.len()) {
            (Operator::In, 1) => write!(out, "{key}={values}"),
            (Operator::NotIn, 1) => write!(out, "{key}!={values}"),
            (Operator::In, _) => write!(out, "{key} in ({values})"),
            (Operator::NotIn, _) => write!(out, "{key} notin ({values})"),
            (Operator::Exists, _) => write!(out, "{key}"),
            (Operator::DoesNotExist, _) => write!(out, "!{key}"),
            (Operator::Gt, _) => write!(out, "{key}>{values}"),
            (Operator::Lt, _) => write!(out, "{key}<{values}"),
            (Operator::Unset | Operator::Other, _) => write!(out, "{key} (no valid operator)"),
        }
    }
}

impl LabelSelector {
    pub fn matches(&self, labels: &Map<Text>) -> bool {
        self.match_labels.is_subset_of(labels)
            && self.match_expressions.iter().all(|it| it.matches(labels))
    }

    pub fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }

    pub fn anchors(&self) -> impl Iterator<Item = Anchor<'_>> {
        let pairs = self.match_labels.iter().map(|(key, value)| (key, std::slice::from_ref(value)));
        pairs.chain(self.match_expressions.iter().filter_map(Requirement::anchor))
    }

    /// Whether it can tell one replica from another.
    pub fn reads_ordinals(&self) -> bool {
        let keys = self.match_expressions.iter().map(|it| &it.key);
        self.match_labels.keys().chain(keys).any(labels::is_ordinal)
    }

    /// `matchLabels` and `matchExpressions` as one list.
    pub fn requirements(&self) -> impl Iterator<Item = Requirement> {
        let pairs = self
            .match_labels
            .iter()
            .map(|(key, value)| Requirement::new(key, Operator::In, [value.clone()]));
        pairs.chain(self.match_expressions.iter().cloned())
    }
}

impl From<Map<Text>> for LabelSelector {
    fn from(match_labels: Map<Text>) -> Self {
        Self { match_labels, match_expressions: Vec::new() }
    }
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            out.write_str("any labels")
        } else {
            write!(out, "{}", self.requirements().unique().format(","))
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a label requirement such as app=web, tier!=db, zone in (a,b) or !spot")]
pub struct SelectorError(String);

/// kubectl's `-l` syntax.
impl FromStr for LabelSelector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_list = false;
        let parts = text.split(|c| {
            in_list = c == '(' || in_list && c != ')';
            c == ',' && !in_list
        });
        let parse = |part: &str| {
            parse_requirement(part.trim())
                .filter(Requirement::is_valid)
                .ok_or_else(|| SelectorError(part.to_owned()))
        };
        Ok(Self { match_labels: Map::new(), match_expressions: parts.map(parse).try_collect()? })
    }
}

fn parse_requirement(text: &str) -> Option<Requirement> {
    use Operator::{DoesNotExist, Exists, Gt, In, Lt, NotIn};
    let word = |text: &str| Text::from(text.trim());
    if let Some((head, list)) = text.split_once('(') {
        let (key, operator) = head.split_whitespace().collect_tuple()?;
        let (_, operator) =
            [("in", In), ("notin", NotIn)].into_iter().find(|(name, _)| *name == operator)?;
        return Some(Requirement::new(
            &word(key),
            operator,
            list.strip_suffix(')')?.split(',').map(word),
        ));
    }
    for (sign, operator) in [("!=", NotIn), ("==", In), ("=", In), (">", Gt), ("<", Lt)] {
        if let Some((key, value)) = text.split_once(sign) {
            return Some(Requirement::new(&word(key), operator, [word(value)]));
        }
    }
    let (key, operator) = text.strip_prefix('!').map_or((text, Exists), |key| (key, DoesNotExist));
    Some(Requirement::new(&word(key), operator, []))
}

impl NodeSelectorTerm {
    pub const NAME_FIELD: &str = "metadata.name";

    /// The term for exactly one node, as the DaemonSet controller writes it.
    pub fn for_node(name: &Text) -> Self {
        let field = Requirement::new(&Self::NAME_FIELD.into(), Operator::In, [name.clone()]);
        Self { match_expressions: Vec::new(), match_fields: vec![field] }
    }

    pub fn is_empty(&self) -> bool {
        self.match_expressions.is_empty() && self.match_fields.is_empty()
    }

    pub fn anchors(&self) -> impl Iterator<Item = Anchor<'_>> {
        self.match_expressions.iter().filter_map(Requirement::anchor)
    }

    pub fn can_match(&self) -> bool {
        !self.is_empty() && self.is_valid()
    }

    pub fn is_valid(&self) -> bool {
        let is_field = |it: &Requirement| {
            matches!(it.operator, Operator::In | Operator::NotIn) && it.values.len() == 1
        };
        self.match_expressions.iter().all(Requirement::is_valid)
            && self.match_fields.iter().all(is_field)
    }

    /// The requirements that a node fails, each with the node's own value.
    /// Without a `name`, `matchFields` is ignored, as it is for a volume's affinity.
    pub fn misses<'a>(
        &'a self,
        name: Option<&'a Text>,
        labels: &'a Map<Text>,
    ) -> impl Iterator<Item = (&'a Requirement, Option<&'a Text>)> {
        static UNKNOWN_FIELD: Text = Text::EMPTY;
        let field = move |it: &Requirement| {
            name.map(|name| if it.key == Self::NAME_FIELD { name } else { &UNKNOWN_FIELD })
        };
        let by_label = self.match_expressions.iter().map(|it| (it, labels.get(&it.key)));
        let by_field = self.match_fields.iter().filter_map(move |it| Some((it, Some(field(it)?))));
        by_label.chain(by_field).filter(|(it, value)| !it.accepts(*value))
    }
}

impl fmt::Display for NodeSelectorTerm {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = self.match_expressions.iter().chain(&self.match_fields);
        if self.is_empty() {
            out.write_str("an empty term")
        } else {
            write!(out, "{}", all.format(" and "))
        }
    }
}

impl NodeSelector {
    /// Validates once, to match many nodes.
    pub fn matcher(&self) -> NodeMatcher<'_> {
        NodeMatcher(self.node_selector_terms.iter().filter(|term| term.can_match()).collect())
    }
}

impl fmt::Display for NodeSelector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.node_selector_terms.iter().format(" or "))
    }
}

/// The terms of a [`NodeSelector`] that can match: an empty or unparsable one never does.
#[derive(Clone, Debug)]
pub struct NodeMatcher<'a>(Vec<&'a NodeSelectorTerm>);

impl<'a> NodeMatcher<'a> {
    pub fn matches(&self, name: Option<&Text>, labels: &Map<Text>) -> bool {
        self.0.iter().any(|term| term.misses(name, labels).next().is_none())
    }

    pub fn terms(&self) -> &[&'a NodeSelectorTerm] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels() -> Map<Text> {
        [("app", "web"), ("generation", "12"), ("empty", "")]
            .into_iter()
            .map(|(k, v)| (k.into(), v.into()))
            .collect()
    }

    #[test]
    fn kubectl_selectors_match_as_in_kubectl() {
        for (text, expected) in [
            ("", true),
            ("app=web", true),
            ("app == web, generation>4", true),
            ("app in (db, web),!spot", true),
            ("app notin (db,web)", false),
            ("tier!=db", true),
            ("empty=", true),
            ("generation<10", false),
            ("app>1", false),
            ("tier", false),
        ] {
            assert_eq!(
                text.parse::<LabelSelector>().unwrap().matches(&labels()),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn malformed_selectors_are_refused() {
        for text in ["=web", "app in web", "app in (web", "a=b=c", "app>x", "a,,b", "app: web"] {
            assert!(text.parse::<LabelSelector>().is_err(), "{text}");
        }
    }

    #[test]
    fn an_empty_or_unparsable_term_matches_nothing_and_spoils_nothing() {
        let term = |operator, value: &str| NodeSelectorTerm {
            match_expressions: vec![Requirement::new(
                &"generation".into(),
                operator,
                [value.into()],
            )],
            ..Default::default()
        };
        let mut selector = NodeSelector {
            node_selector_terms: vec![Default::default(), term(Operator::Gt, "-1")],
        };
        assert!(!selector.matcher().matches(None, &labels()));
        selector.node_selector_terms.push(term(Operator::Gt, "1"));
        assert!(selector.matcher().matches(None, &labels()));
    }
}
