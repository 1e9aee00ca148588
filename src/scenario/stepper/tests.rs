use itertools::Itertools;
use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::{framework::Outcome, testing};

const PLUGINS: [(&str, &str); 7] = [
    ("SchedulingGates", "{}"),
    ("PrioritySort", "{}"),
    ("NodeResourcesFit", "{}"),
    ("InterPodAffinity", "{}"),
    ("DefaultPreemption", "{}"),
    ("NodeNumber", "{}"),
    ("DefaultBinder", "{}"),
];
const WAITING: (&str, &str) = ("FakePermit", "{status: {code: Wait}, timeout: 30s}");

fn node(name: &str, cpu: usize) -> String {
    format!(
        "- {{kind: Node, metadata: {{name: {name}, labels: {{host: {name}}}}}, \
         status: {{allocatable: {{cpu: '{cpu}', memory: 1Gi, pods: '9'}}}}}}\n"
    )
}

fn pod(name: &str, cpu: usize, priority: i32, spec: &str, status: &str) -> String {
    format!(
        "- {{kind: Pod, metadata: {{name: {name}, labels: {{app: any}}}}, status: {{{status}}}, spec: \
         {{priority: {priority}, containers: [{{name: app, resources: {{requests: {{cpu: '{cpu}'}}}}}}], {spec}}}}}\n"
    )
}

fn simulation(objects: &[String], extra: &[(&str, &str)]) -> Simulation {
    let cluster = testing::cluster("1.34", &objects.concat());
    let scheduler = testing::scheduler(&cluster, &[&PLUGINS, extra].concat());
    Simulation::new(scheduler, cluster.clone(), cluster.pending().cloned())
}

fn fates(simulation: Simulation) -> Vec<String> {
    simulation.map(|cycle| format!("{}: {}", cycle.pod.name(), Fate::of(&cycle))).collect()
}

fn two_alike() -> [String; 4] {
    [node("left", 2), node("right", 2), pod("one", 2, 0, "", ""), pod("two", 2, 0, "", "")]
}

fn objects(cluster: &Cluster) -> String {
    serde_json::to_string(&cluster.objects().collect_vec()).unwrap()
}

/// Everything that a view can read from a stepper.
fn state(stepper: &Stepper) -> String {
    let (as_of, nodes) = (stepper.as_of(), 0..stepper.cycle().cluster.nodes().len());
    let nodes = nodes.map(|node| {
        (as_of.is_running(node), as_of.total(node), as_of.filter_cell("NodeResourcesFit", node))
    });
    let queue = stepper.queue().collect_vec();
    let place =
        (stepper.endings().collect_vec(), stepper.position(), stepper.steps(), stepper.ending());
    format!("{place:?} {:?} {queue:?} {}", nodes.collect_vec(), objects(&stepper.cluster()))
}

#[test]
fn each_placement_uses_up_room() {
    let objects = [&two_alike()[..], &[pod("urgent", 1, 5, "", "")]].concat();
    assert_eq!(
        fates(simulation(&objects, &[])),
        ["urgent: left", "one: right", "two: unschedulable"]
    );
}

#[test]
fn a_gated_pod_takes_nothing() {
    let objects = [
        node("only", 1),
        pod("held", 1, 5, "schedulingGates: [{name: quota}]", ""),
        pod("web", 1, 0, "", ""),
    ];
    assert_eq!(fates(simulation(&objects, &[])), ["held: gated", "web: only"]);
}

#[test]
fn a_preemptor_is_retried_on_its_nominated_node_and_outranks_other_nominees() {
    let objects = [
        node("only", 2),
        pod("victim", 2, 0, "nodeName: only", ""),
        pod("urgent", 1, 9, "", ""),
        pod("middle", 1, 5, "", ""),
        pod("outranked", 1, 5, "", "nominatedNodeName: only"),
    ];
    let mut simulation = simulation(&objects, &[]);
    let turn = simulation.next_turn().unwrap();
    assert_eq!((turn.first.outcome(), turn.node().unwrap().as_str()), (Outcome::Preempts, "only"));
    assert_eq!(turn.last().shortcut, Some(crate::framework::Shortcut::NominatedNode));
    assert!(simulation.cluster().all::<Pod>().all(|pod| pod.name() != "victim"));
    assert_eq!(fates(simulation), ["middle: only", "outranked: unschedulable"]);
}

#[test]
fn a_hopeless_nominee_stops_holding_room_unless_it_may_not_preempt() {
    for (policy, fate) in [("PreemptLowerPriority", "web: only"), ("Never", "web: unschedulable")] {
        let nominee =
            pod("large", 3, 9, &format!("preemptionPolicy: {policy}"), "nominatedNodeName: only");
        let fates = fates(simulation(&[node("only", 2), nominee, pod("web", 1, 0, "", "")], &[]));
        assert_eq!(fates, ["large: unschedulable", fate]);
    }
}

#[test]
fn a_picked_node_changes_the_later_cycles() {
    let mut stepper = Stepper::new(simulation(&two_alike(), &[])).unwrap();
    stepper.forward(Stride::Cycle);
    assert!(stepper.ending().was_tie && !stepper.pick(&"elsewhere".into()));
    assert!(stepper.pick(&"right".into()) && stepper.is_at_end_of_cycle());
    stepper.forward(Stride::Cycle);
    assert_eq!(stepper.ending().fate.to_string(), "left");
    assert!(stepper.is_at_end() && !stepper.forward(Stride::Plugin));
}

#[test]
fn a_wait_is_answered_where_it_stands() {
    let mut stepper = Stepper::new(simulation(&two_alike(), &[WAITING])).unwrap();
    while stepper.step().question != Some(Decision::Wait) {
        stepper.forward(Stride::Plugin);
    }
    assert_eq!(stepper.cluster().pending().len(), 1, "the pod is assumed on its node");
    assert!(stepper.answer(WaitAnswer::Reject));
    assert_eq!(stepper.cluster().pending().len(), 2);
    assert!(stepper.answer(WaitAnswer::Allow));
    assert_eq!(
        (stepper.step().point, stepper.step().note.as_str()),
        (Point::Permit, "the wait ends: allowed")
    );
    assert_eq!(stepper.ending().fate.to_string(), "left");
}

#[test]
fn running_stops_at_the_goal_or_at_the_end() {
    let start = Stepper::new(simulation(&two_alike(), &[])).unwrap();
    let run = |goal, cycles| {
        let mut stepper = start.clone();
        (stepper.run_until(&goal, cycles), stepper.endings().len(), stepper.step().point)
    };
    let rejects = |plugin: &str| Goal::PluginRejects(plugin.into());
    assert_eq!(run(Goal::NodeDropped("right".into()), 9), (Search::Found, 0, Point::Select));
    assert_eq!(run(Goal::NodeDropped("left".into()), 9), (Search::Found, 1, Point::Filter));
    assert_eq!(run(rejects("NodeResourcesFit"), 9), (Search::Found, 1, Point::Filter));
    assert_eq!(run(rejects("NodeResourcesFit"), 1), (Search::Unfinished, 1, Point::PreEnqueue));
    assert_eq!(run(rejects("InterPodAffinity"), 9), (Search::Exhausted, 1, Point::PostBind));
}

#[test]
fn an_edit_keeps_the_place_and_the_decisions() {
    let mut stepper = Stepper::new(simulation(&two_alike(), &[])).unwrap();
    stepper.pick(&"right".into());
    stepper.run_until(&Goal::PluginRejects("NodeResourcesFit".into()), 9);
    let moved = stepper.moved_to(simulation(&two_alike(), &[("FakePreFilter", "{}")])).unwrap();
    assert_eq!(moved.endings().collect_vec(), stepper.endings().collect_vec());
    assert_eq!(
        (moved.step().point, moved.step().plugin()),
        (Point::Filter, Some("NodeResourcesFit"))
    );
}

/// With whether Permit waits.
fn any_simulation() -> impl Strategy<Value = (Simulation, bool)> {
    const APART: &str = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: \
                         [{topologyKey: host, labelSelector: {matchLabels: {app: any}}}]}}";
    let pods = prop::collection::vec((0..4usize, 0..3, 0..9usize, 0..4usize), 0..8);
    (prop::collection::vec(1..5usize, 1..5), pods, prop::bool::weighted(0.15)).prop_map(
        |(nodes, pods, waits)| {
            let nodes =
                nodes.iter().enumerate().map(|(index, &cpu)| node(&format!("node-{index}"), cpu));
            let pods = pods.iter().enumerate().map(|(index, &(cpu, priority, kind, node))| {
                let (placed, nominated) =
                    (format!("nodeName: node-{node}"), format!("nominatedNodeName: node-{node}"));
                let (spec, status) = match kind {
                    0..3 => (placed.as_str(), ""),
                    3 => ("", nominated.as_str()),
                    4 => (APART, ""),
                    5 => ("schedulingGates: [{name: quota}]", ""),
                    _ => ("", ""),
                };
                pod(&format!("pod-{index}"), cpu, priority, spec, status)
            });
            let objects = nodes.chain(pods).chain([pod("last", 2, 2, "", "")]).collect_vec();
            (simulation(&objects, if waits { &[WAITING] } else { &[] }), waits)
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_walk_ends_as_going_there_directly(
        (simulation, _) in any_simulation(),
        walk in prop::collection::vec((prop::bool::weighted(0.6), 0..3usize), 0..40),
    ) {
        let mut direct = Stepper::new(simulation).unwrap();
        let mut walked = direct.clone();
        for (is_forward, stride) in walk {
            let stride = [Stride::Plugin, Stride::Point, Stride::Cycle][stride];
            _ = if is_forward { walked.forward(stride) } else { walked.back(stride) };
        }
        let place = |it: &Stepper| (it.endings().len(), it.position());
        while place(&direct) < place(&walked) && direct.forward(Stride::Plugin) {}
        prop_assert_eq!(state(&walked), state(&direct));
    }

    #[test]
    fn the_first_cycle_ends_as_explain_says((mut simulation, waits) in any_simulation()) {
        let cluster = simulation.cluster().clone();
        let first = simulation.queue().next().unwrap().clone();
        let alone = testing::scheduler(&cluster, &PLUGINS.into_iter().chain(waits.then_some(WAITING)).collect_vec()).run(&cluster, &first, &Decisions::default());
        let mut stepper = Stepper::new(simulation).unwrap();
        if !stepper.is_at_end_of_cycle() {
            stepper.forward(Stride::Cycle);
        }
        prop_assert_eq!((stepper.ending().fate, &stepper.cycle().message), (Fate::of(&alone), &alone.message));
        let as_of = stepper.as_of();
        let running = (0..cluster.nodes().len()).filter(|&node| as_of.is_running(node));
        if alone.outcome() != Outcome::Gated {
            let running = running.map(|node| alone.node_name(node)).collect_vec();
            prop_assert_eq!(running, Vec::from_iter(alone.landing()));
        }
        for node in (0..cluster.nodes().len()).filter(|_| as_of.has_reached(Point::Score)) {
            prop_assert_eq!(as_of.total(node), alone.scores.total(node));
            let dropper = as_of.dropped_at(node).filter(|step| step.point <= Point::Filter);
            let rejecter = alone.filtering.rejection(node).map(|it| it.plugin.as_str());
            prop_assert_eq!(dropper.and_then(Step::plugin), rejecter);
        }
    }

    #[test]
    fn the_whole_walk_ends_as_simulate_does((mut simulation, _) in any_simulation()) {
        let mut stepper = Stepper::new(simulation.clone()).unwrap();
        while stepper.forward(Stride::Point) {}
        let walked = stepper.endings().cloned().chain([stepper.ending()]).map(|it| (it.pod, it.fate));
        let simulated = simulation.by_ref().map(|cycle| (cycle.pod.key(), Fate::of(&cycle)));
        prop_assert_eq!(walked.collect_vec(), simulated.collect_vec());
        prop_assert_eq!(objects(&stepper.cluster()), objects(simulation.cluster()));
    }
}
