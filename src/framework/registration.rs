//! Everything that a plugin declares about itself.

use std::sync::Arc;

use serde::{Serialize, de::DeserializeOwned};

use super::{ArgError, ArgKind, ArgSpec, Args, Plugin, Point};
use crate::{model::Kind, release::Release};

type Reversal = fn(&Args) -> Result<Args, ArgError>;
type Factory = dyn Fn(&Args, &Release) -> Result<(Box<dyn Plugin>, Args), ArgError> + Send + Sync;

/// A plugin, built from its args.
pub struct Instance {
    pub registration: Arc<Registration>,
    pub plugin: Box<dyn Plugin>,
    /// The args in effect, defaults included.
    pub args: Args,
}

/// A plugin's name, points, args and needs, and how to build it.
#[derive(Clone)]
#[must_use]
pub struct Registration {
    pub(crate) name: String,
    /// A column heading of a few letters.
    pub(crate) heading: String,
    topic: Option<&'static str>,
    pub(crate) about: &'static str,
    pub(crate) points: Vec<Point>,
    pub(crate) weight: i64,
    pub(crate) args: Vec<ArgSpec>,
    pub(crate) kinds: Vec<Kind>,
    pub(crate) annotations: Vec<&'static str>,
    pub(crate) reads_pod_name: bool,
    pub(crate) wakes: Vec<&'static str>,
    /// Whether its rejections say where the pod does not want to be, more than where it cannot be.
    pub(crate) states_intent: bool,
    /// Whether its gist names the place that the pod is tied to by something outside its spec.
    pub(crate) ties_to_place: bool,
    /// Whether more pods on a node can only turn a pass into a rejection.
    pub(crate) counts_only_residents: bool,
    /// Whether a stock kube-scheduler has it.
    pub(crate) is_stock: bool,
    /// Of PreFilter and PreScore, those without which upstream's Filter or Score fails.
    pub(crate) state_from: &'static [Point],
    pub(crate) exists_in: fn(&Release) -> bool,
    reversal: Option<Reversal>,
    amendment: fn(&Args, &str) -> Option<Args>,
    factory: Arc<Factory>,
}

impl Registration {
    /// A plugin built from args of type `A`. Absent args take the values of `#[serde(default)]`.
    pub fn new<A, P>(
        name: impl Into<String>,
        build: impl Fn(A) -> Result<P, ArgError> + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + Serialize,
        P: Plugin,
    {
        Self::for_release(name, move |args, _| build(args))
    }

    pub(crate) fn for_release<A: DeserializeOwned + Serialize, P: Plugin>(
        name: impl Into<String>,
        build: impl Fn(A, &Release) -> Result<P, ArgError> + Send + Sync + 'static,
    ) -> Self {
        let name = name.into();
        Self {
            heading: name.clone(),
            name,
            topic: None,
            about: "",
            points: Vec::new(),
            weight: 1,
            args: Vec::new(),
            kinds: Vec::new(),
            annotations: Vec::new(),
            reads_pod_name: true,
            wakes: Vec::new(),
            states_intent: false,
            ties_to_place: false,
            is_stock: false,
            state_from: &[],
            counts_only_residents: false,
            exists_in: |_| true,
            reversal: None,
            amendment: |_, _| None,
            factory: Arc::new(move |args, release| {
                let typed: A = args.parse()?;
                let effective = Args::of(&typed);
                Ok((Box::new(build(typed, release)?), effective))
            }),
        }
    }

    /// The name that configs and flags use.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The points at which it runs.
    pub fn at(mut self, points: impl IntoIterator<Item = Point>) -> Self {
        self.points.extend(points);
        self.points.sort();
        self.points.dedup();
        self
    }

    /// A column heading of a few letters, and one sentence on what the plugin does.
    pub fn described(self, heading: &str, about: &'static str) -> Self {
        Self { heading: heading.to_owned(), about, ..self }
    }

    /// The weight that its score gets when it is turned on without one. The default is 1.
    pub fn weight(self, weight: i64) -> Self {
        Self { weight, ..self }
    }

    /// Declares an arg.
    pub fn arg(mut self, spec: ArgSpec) -> Self {
        self.args.push(spec);
        self
    }

    /// The kinds, besides nodes, that it reads. Declare [`Kind::Pod`] if it looks at other pods.
    pub fn reads(mut self, kinds: impl IntoIterator<Item = Kind>) -> Self {
        self.kinds.extend(kinds);
        self
    }

    /// The annotations that it reads. No others are loaded or saved.
    pub fn reads_annotations(mut self, keys: impl IntoIterator<Item = &'static str>) -> Self {
        self.annotations.extend(keys);
        self
    }

    /// Promises that its verdicts and scores do not depend on the pod's name, so replicas can share them.
    pub fn ignores_pod_name(self) -> Self {
        Self { reads_pod_name: false, ..self }
    }

    /// The cluster events after which a pod that it rejected is tried again, such as `a node is added`.
    pub fn wakes_on(mut self, events: impl IntoIterator<Item = &'static str>) -> Self {
        self.wakes.extend(events);
        self
    }

    /// Marks one of kube-scheduler's own plugins. None of them reads the pod's name.
    pub(crate) fn stock(self) -> Self {
        Self { is_stock: true, ..self.ignores_pod_name() }
    }

    /// A word or two for what its rejections are about, where the heading does not say it.
    pub(crate) fn about_topic(self, topic: &'static str) -> Self {
        Self { topic: Some(topic), ..self }
    }

    pub(crate) fn topic(&self) -> String {
        self.topic.map_or_else(|| self.heading.to_lowercase(), str::to_owned)
    }

    pub(crate) fn states_intent(self) -> Self {
        Self { states_intent: true, ..self }
    }

    pub(crate) fn ties_to_place(self) -> Self {
        Self { ties_to_place: true, ..self }
    }

    pub(crate) fn counts_only_residents(self) -> Self {
        Self { counts_only_residents: true, ..self }
    }

    pub(crate) fn needs_cycle_state(self) -> Self {
        Self { state_from: &[Point::PreFilter, Point::PreScore], ..self }
    }

    pub(crate) fn needs_pre_filter_state(self) -> Self {
        Self { state_from: &[Point::PreFilter], ..self }
    }

    pub(crate) fn only_in(self, exists_in: fn(&Release) -> bool) -> Self {
        Self { exists_in, ..self }
    }

    pub(crate) fn reversed_by(self, reversal: fn(&Args) -> Result<Args, ArgError>) -> Self {
        Self { reversal: Some(reversal), ..self }
    }

    pub(crate) fn amended_by(self, amendment: fn(&Args, &str) -> Option<Args>) -> Self {
        Self { amendment, ..self }
    }

    /// `args` after an edit at `path`, with the args that depend on that one brought in line.
    pub(crate) fn amended(&self, args: Args, path: &str) -> Args {
        (self.amendment)(&args, path).unwrap_or(args)
    }

    pub(crate) fn runs_at(&self, point: Point) -> bool {
        self.points.contains(&point)
    }

    /// The effective args that reverse the score, where the plugin has a setting for that.
    /// For any other, a profile mirrors the normalized score.
    pub(crate) fn reversed(&self, args: &Args) -> Option<Result<Args, ArgError>> {
        const SWITCH: &str = "reverse";
        if let Some(reversal) = self.reversal {
            return Some(reversal(args));
        }
        self.args.iter().find(|spec| spec.path == SWITCH && spec.kind == ArgKind::Switch)?;
        let mut flipped = args.clone();
        flipped.set(SWITCH, args.get(SWITCH).is_none_or(|on| on == false).into());
        Some(Ok(flipped))
    }

    pub(crate) fn build(
        self: &Arc<Self>,
        args: &Args,
        release: &Release,
    ) -> Result<Arc<Instance>, ArgError> {
        self.args.iter().try_for_each(|spec| spec.check(args))?;
        let (plugin, args) = (self.factory)(args, release)?;
        Ok(Arc::new(Instance { registration: self.clone(), plugin, args }))
    }
}

impl std::fmt::Debug for Registration {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Registration")
            .field("name", &self.name)
            .field("points", &self.points)
            .finish_non_exhaustive()
    }
}
