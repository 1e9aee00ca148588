//! What `simulate` says of a whole recording.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::page::{Page, Tone};
use crate::{
    cluster::Cluster,
    model::{Text, Time},
    scenario::{Replay, ReplayedPod, Scenario, Scope},
    source::timeline::{Timeline, clock},
    words,
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplayReport {
    #[schemars(with = "String")]
    from: Time,
    #[schemars(with = "String")]
    to: Time,
    /// How many pods in scope were placed again.
    pods: usize,
    /// Those that get another node than they really did, or none, or one although they had none.
    moved: Vec<Moved>,
    /// How many pods really went to a node that the recorded config does not rank first, by sampling
    /// or by timing. Such a pod moves only if its ranking changes.
    unexplained: usize,
    /// How many pods preemption evicts.
    evicted: usize,
    /// How many pods are left where they really went, because their cycle cannot be run.
    unjudged: usize,
    /// How many pods in scope wait at the end.
    waiting: Counts,
    /// The nodes that those pods go to.
    nodes_used: Counts,
    /// The nodes that have any pod at the end, other than a DaemonSet's or a static one.
    nodes_busy: Counts,
}

#[derive(Serialize, JsonSchema)]
struct Counts {
    real: usize,
    replayed: usize,
}

#[derive(Serialize, JsonSchema)]
struct Moved {
    pod: String,
    #[schemars(with = "String")]
    time: Time,
    real: Option<String>,
    replayed: Option<String>,
}

impl ReplayReport {
    /// `real` is the cluster at the end.
    pub fn new(timeline: &Timeline, replay: &Replay, real: &Cluster, scope: &Scope) -> Self {
        let is_moved = |it: &&ReplayedPod| scope.has(&it.pod) && it.node != it.real_node;
        let pods = replay.pods.iter().filter(|it| scope.has(&it.pod)).collect_vec();
        let moved = replay.pods.iter().filter(is_moved).map(|it| Moved {
            pod: it.pod.key().to_string(),
            time: it.at,
            real: it.real_node.as_ref().map(Text::to_string),
            replayed: it.node.as_ref().map(Text::to_string),
        });
        let at_end = |count: &dyn Fn(&Cluster) -> usize| Counts {
            real: count(real),
            replayed: count(&replay.cluster),
        };
        let choosers = pods.iter().filter(|it| !it.pod.belongs_to_node());
        Self {
            from: timeline.start(),
            to: timeline.end(),
            pods: pods.len(),
            moved: moved.collect(),
            unexplained: replay.unexplained,
            evicted: replay.evicted,
            unjudged: replay.unjudged,
            waiting: at_end(&|it| it.pending().filter(|pod| scope.has(pod)).count()),
            nodes_used: Counts {
                real: choosers.clone().flat_map(|it| &it.real_node).unique().count(),
                replayed: choosers.flat_map(|it| &it.node).unique().count(),
            },
            nodes_busy: at_end(&|it| {
                it.nodes().filter(|it| it.pods().any(|pod| !pod.belongs_to_node())).count()
            }),
        }
    }
}

impl Page {
    pub fn replay(&mut self, scenario: &Scenario, report: &ReplayReport, top: usize) {
        let ReplayReport { moved, .. } = report;
        self.banner(scenario);
        let stranded = moved.iter().filter(|it| it.replayed.is_none()).count();
        let rescued = moved.iter().filter(|it| it.real.is_none()).count();
        let outcomes = [
            (moved.len() - stranded - rescued, "would have gone elsewhere"),
            (stranded, "would have found no node"),
            (rescued, "that never got a node would have got one"),
        ];
        let outcomes =
            outcomes.iter().filter(|it| it.0 > 0).map(|(count, text)| format!("{count} {text}"));
        let (pods, outcomes) = (words::count(report.pods, "pod"), words::list(outcomes, 3));
        let headline = match (report.pods, outcomes.as_str()) {
            (0, _) => {
                "No pod was placed in that time. To place those that wait, add --at end.".to_owned()
            }
            (_, "") => format!("Replayed {pods}: each would have gone where it did."),
            _ => format!("Replayed {pods}: {outcomes}."),
        };
        self.sentence(0, [Tone::Strong.on(headline)]);
        let notes = [
            (
                report.unexplained,
                "really went to a node that the recorded config does not rank first, through sampling or timing",
            ),
            (report.evicted, "would have been evicted by preemption"),
            (report.unjudged, "cannot be judged, and stayed on the real node"),
        ];
        for (count, text) in notes.into_iter().filter(|it| it.0 > 0) {
            self.sentence(
                0,
                [Tone::Plain.on(format_args!("{} {text}.", words::count(count, "pod")))],
            );
        }

        self.gap();
        let counts = [
            ("Nodes that got those pods", &report.nodes_used),
            ("Nodes in use at the end", &report.nodes_busy),
            ("Pods that wait at the end", &report.waiting),
        ];
        let rows = counts.map(|(title, it)| {
            vec![Tone::Plain.on(title), Tone::Plain.on(it.real), Tone::Strong.on(it.replayed)]
        });
        let titles = ["", "REAL", "REPLAYED"].map(|it| Tone::Faint.on(it)).into();
        self.table(0, &std::iter::once(titles).chain(rows).collect_vec());

        self.gap();
        let node = |it: &Option<String>| {
            it.as_ref().map_or(Tone::Bad.on("no node"), |it| Tone::Plain.on(it))
        };
        let worst_first = moved.iter().sorted_by_key(|it| it.replayed.is_some()).take(top);
        let rows = worst_first.map(|it| {
            vec![
                Tone::Faint.on(clock::short(it.time, report.to)),
                Tone::Plain.on(&it.pod),
                node(&it.real),
                node(&it.replayed),
            ]
        });
        let titles = ["TIME", "POD", "REAL", "REPLAYED"].map(|it| Tone::Faint.on(it)).into();
        self.table(0, &(!moved.is_empty()).then_some(titles).into_iter().chain(rows).collect_vec());
        if moved.len() > top {
            self.sentence(
                0,
                [Tone::Faint.on(format_args!("{} more; --top all lists them.", moved.len() - top))],
            );
        }
        self.gap();
        let premise = "Nodes, volumes and pods come and go as they really did: no autoscaler or controller reacts.";
        self.sentence(0, [Tone::Faint.on(premise)]);
        self.footer(scenario);
    }
}
