use super::*;
use crate::{
    cluster::Cluster,
    testing::{cluster, judge, pod, scheduler},
};

const FIT: &[(&str, &str)] = &[("NodeResourcesFit", "{}")];
const PACKING: &[(&str, &str)] =
    &[("NodeResourcesFit", "{scoringStrategy: {type: MostAllocated}}")];
const SHORT_OF_CPU: &str = "0/2 nodes are available: 2 Insufficient cpu.";
const NOON: &str = "2026-01-01T12:00:00Z";
const LATER: &str = "2026-01-01T12:01:00Z";

fn node(name: &str, cpu: u32) -> String {
    format!(
        "- {{kind: Node, metadata: {{name: {name}}}, status: {{allocatable: {{cpu: {cpu}, memory: 1Gi, pods: 9}}}}}}\n"
    )
}

fn pending(name: &str, cpu: u32, message: &str) -> String {
    format!(
        "- {{kind: Pod, metadata: {{name: {name}, uid: {name}}}, spec: {{containers: [{{resources: {{requests: {{cpu: {cpu}}}}}}}]}},
   status: {{conditions: [{{type: PodScheduled, status: 'False', reason: Unschedulable, message: '{message}', lastTransitionTime: '{NOON}'}}]}}}}\n"
    )
}

/// Nodes of 2 and of 8 CPUs, and the pod `p`.
fn with_pod(cpu: u32, message: &str, more: &str) -> Cluster {
    cluster("1.34", &(node("small", 2) + &node("large", 8) + &pending("p", cpu, message) + more))
}

fn message(cpu: u32, theirs: &str, more: &str) -> Comparison {
    compare_message(&judge(&with_pod(cpu, theirs, more), "p", FIT)).unwrap()
}

#[track_caller]
fn expect(comparison: Comparison, result: Agreement, text: &str) {
    assert!(comparison.result == result && comparison.text.contains(text), "{comparison:?}");
}

#[test]
fn messages_agree_only_byte_for_byte() {
    expect(message(9, SHORT_OF_CPU, ""), Agreement::Agrees, "the same");
    let extended = "0/2 nodes are available: 1 Insufficient cpu, 1 no licence left.";
    expect(
        message(9, extended, ""),
        Agreement::Disagrees,
        "counts 1 for \"Insufficient cpu\", and whynode 2",
    );
    expect(
        message(9, &format!("{SHORT_OF_CPU} preemption: no."), ""),
        Agreement::Disagrees,
        "preemption",
    );
    expect(message(4, SHORT_OF_CPU, ""), Agreement::Disagrees, "finds room on 1 node");
}

#[test]
fn a_message_from_before_a_change_does_not_count() {
    let three = "0/3 nodes are available: 3 Insufficient cpu.";
    expect(
        message(9, three, ""),
        Agreement::NotComparable,
        "it counts 3 nodes, and now there are 2",
    );
    let started = format!(
        "- {{kind: Pod, metadata: {{name: q}}, spec: {{nodeName: small}}, status: {{startTime: '{LATER}'}}}}\n"
    );
    expect(message(4, SHORT_OF_CPU, &started), Agreement::NotComparable, "placed or evicted since");
    let evicted = format!(
        "- {{kind: Event, metadata: {{name: e}}, reason: Preempted, eventTime: '{LATER}'}}"
    );
    expect(message(4, SHORT_OF_CPU, &evicted), Agreement::NotComparable, "placed or evicted since");

    let repeated = format!(
        "- {{kind: Event, metadata: {{name: e}}, involvedObject: {{uid: p}}, reason: FailedScheduling,
   message: '{SHORT_OF_CPU}', eventTime: '2026-01-01T12:05:00Z'}}"
    );
    expect(message(4, SHORT_OF_CPU, &(started + &repeated)), Agreement::Disagrees, "finds room");
}

#[test]
fn what_whynode_cannot_tell_is_not_compared() {
    let mut cluster = with_pod(4, SHORT_OF_CPU, "");
    cluster.set_gap(Kind::Pod, Some("you may not list pods"));
    let cycle = judge(&cluster, "p", FIT);
    expect(compare_message(&cycle).unwrap(), Agreement::NotComparable, "cannot tell");
    expect(
        compare_placement(&cycle, &"large".into(), false),
        Agreement::NotComparable,
        "cannot tell",
    );
}

#[test]
fn a_placement_is_held_against_the_ranking() {
    let placed = |cpu, plugins, node: &str, crowded| {
        compare_placement(&judge(&with_pod(cpu, "", ""), "p", plugins), &node.into(), crowded)
    };
    expect(placed(1, FIT, "large", false), Agreement::Agrees, "ranks first");
    // CPU is 50% and 12% used, and memory counts the same on both: (50 + 19) / 2 - (12 + 19) / 2.
    expect(
        placed(1, PACKING, "large", false),
        Agreement::Disagrees,
        "19 points behind small here, most of all by NodeResourcesFit",
    );
    expect(placed(1, PACKING, "large", true), Agreement::Agrees, "ranking is not compared");
    expect(
        placed(4, FIT, "small", false),
        Agreement::Disagrees,
        "NodeResourcesFit rejects here (Insufficient cpu)",
    );
    expect(placed(4, FIT, "small", true), Agreement::NotComparable, "changing");
    expect(placed(1, FIT, "gone", false), Agreement::NotComparable, "does not know its node");
}

#[test]
fn only_feasibility_counts_under_sampling_or_beside_a_pod_in_flight() {
    let nodes: String = (0..101).map(|it| node(&format!("n{it}"), 4)).collect();
    for (more, why) in
        [(nodes.as_str(), "sample"), ("- {kind: Pod, metadata: {name: rival}}", "changing")]
    {
        let cycle = judge(&with_pod(1, "", more), "p", FIT);
        expect(compare_placement(&cycle, &"small".into(), false), Agreement::Agrees, why);
    }
}

#[test]
fn a_message_is_compared_once_and_not_while_loading() {
    let (mut before, now) = (with_pod(9, SHORT_OF_CPU, ""), Time::UNIX_EPOCH);
    let (scheduler, mut referee) = (scheduler(&before, FIT), Referee::default());
    before.set_gap(Kind::Pod, Some("pods are still loading"));
    referee.check_messages(&scheduler, &before, now);
    assert_eq!(referee.meter().score(), (0, 0));
    before.set_gap(Kind::Pod, None);
    referee.check_messages(&scheduler, &before, now);

    let grown = with_pod(9, SHORT_OF_CPU, &node("large", 16));
    referee.check_messages(&scheduler, &grown, now);
    assert_eq!(referee.meter().to_string(), "agrees 1/1");
    referee.check_placement(&scheduler, &grown, &pod(&grown, "p"), &"small".into(), false, now);
    assert_eq!(referee.meter().to_string(), "agrees 1/2");
    assert_eq!(
        referee.meter().disagreements().map(|(pod, _)| pod.to_string()).collect_vec(),
        ["default/p"]
    );
}

#[test]
fn a_message_is_compared_again_once_a_late_kind_has_loaded() {
    let evicted = format!(
        "- {{kind: Event, metadata: {{name: e}}, reason: Preempted, eventTime: '{LATER}'}}"
    );
    let (mut early, whole) = (with_pod(4, SHORT_OF_CPU, ""), with_pod(4, SHORT_OF_CPU, &evicted));
    early.set_gap(Kind::Event, Some("events are still loading"));
    let (scheduler, mut referee) = (scheduler(&whole, FIT), Referee::default());
    let scores = [early, whole].map(|cluster| {
        referee.check_messages(&scheduler, &cluster, Time::UNIX_EPOCH);
        referee.meter().score()
    });
    assert_eq!(scores, [(0, 1), (0, 0)]);
}

#[test]
fn comparisons_are_rate_limited_and_only_the_recent_are_kept() {
    let mut referee = Referee::default();
    let scores = (0..5).map(|second| {
        let pods: String =
            (0..60).map(|it| pending(&format!("p{second}-{it}"), 9, SHORT_OF_CPU)).collect();
        let cluster = with_pod(9, SHORT_OF_CPU, &pods);
        referee.check_messages(
            &scheduler(&cluster, FIT),
            &cluster,
            Time::from_second(second).unwrap(),
        );
        referee.meter().score().1
    });
    assert_eq!(scores.collect_vec(), [50, 100, 150, 200, 200]);
}

#[test]
fn messages_that_differ_only_in_naming_taints_count_the_same() {
    let tally = |reasons| format!("0/3 nodes are available: {reasons}. preemption: not eligible.");
    let named =
        tally("1 node(s) had untolerated taint {a: b}, 2 node(s) had untolerated taint {c: }");
    let [same, fewer] =
        ["3 node(s) had untolerated taint(s)", "2 node(s) had untolerated taint(s)"].map(tally);
    assert!(super::Tally::of(&named) == super::Tally::of(&same));
    assert!(super::Tally::of(&named) != super::Tally::of(&fewer));
}
