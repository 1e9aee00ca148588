use super::*;

/// The steps that are reached, as `point plugin code nodes-left`.
fn reached(cycle: &Cycle) -> Vec<String> {
    let line = |step: Step| {
        Some(format!(
            "{} {} {} {}",
            step.point,
            step.plugin().unwrap_or("-"),
            step.code()?,
            step.remaining
        ))
    };
    cycle.steps().into_iter().filter_map(line).collect()
}

fn note(cycle: &Cycle, point: Point) -> String {
    cycle.steps().into_iter().find(|step| step.point == point).unwrap().note
}

#[test]
fn a_rollback_passes_every_point_on_its_way() {
    let plugins = [
        ("FakeFilter", "{failedNodeReturnCodeMap: {a: Unschedulable}}"),
        ("TrueFilter", "{}"),
        ("NodeNumber", "{}"),
        ("FakeReserve", "{}"),
        ("FakePermit", "{status: {code: Wait}, timeout: 10s}"),
        ("FakePreBind", "{}"),
    ];
    let cycle = Bench::new("1.34", &plugins).run();
    let expected = [
        "PreEnqueue - Success 3",
        "QueueSort - Success 3",
        "PreFilter - Success 3",
        "Filter FakeFilter Unschedulable 2",
        "Filter TrueFilter Success 2",
        "PreScore NodeNumber Success 2",
        "Score NodeNumber Success 2",
        "NormalizeScore NodeNumber Success 2",
        "Select - Success 1",
        "Reserve FakeReserve Success 1",
        "Permit FakePermit Wait 1",
        "Permit FakePermit Unschedulable 0",
        "Unreserve FakeReserve Success 0",
    ];
    assert_eq!(reached(&cycle), expected);
    assert_eq!(
        note(&cycle, Point::Filter),
        "called on 3 nodes, drops 1: injecting failure for pod web"
    );
    assert_eq!(note(&cycle, Point::PreBind), "not reached");
    let questions = cycle.steps().into_iter().filter_map(|step| Some((step.point, step.question?)));
    assert_eq!(
        questions.collect_vec(),
        [(Point::Select, Decision::Tie), (Point::Permit, Decision::Wait)]
    );
    assert_eq!(cycle.wakes()[0].plugin.as_deref(), Some("FakePermit"));
}

#[test]
fn filters_after_the_last_node_is_gone_are_not_reached() {
    let cycle = Bench::new("1.34", &[("FalseFilter", "{}"), ("MatchFilter", "{}")]).run();
    assert_eq!(
        reached(&cycle)[3..],
        ["Filter FalseFilter Unschedulable 0", "PostFilter - Success 0"]
    );
    let waking = cycle.wakes().into_iter().filter_map(|wake| wake.plugin);
    assert_eq!(waking.collect_vec(), ["FalseFilter"], "only a first failure counts");
}

#[test]
fn a_nominated_node_is_filtered_alone_and_not_scored() {
    let plugins = [("FakeFilter", "{failedNodeReturnCodeMap: {a: Error}}"), ("NodeNumber", "{}")];
    let cycle = Bench::new("1.34", &plugins).nominated("c").run();
    assert_eq!(
        reached(&cycle)[3..6],
        ["Filter - Success 1", "Filter FakeFilter Success 1", "Select - Success 1"]
    );
    assert_eq!(note(&cycle, Point::Score), "not reached");
}

#[test]
fn narrowing_drops_nodes_at_pre_filter() {
    let narrowing = Double::narrowing(&["a", "b"]);
    let cycle =
        Bench::new("1.34", &[]).with("Zed", &[Point::PreFilter, Point::Filter], narrowing).run();
    assert_eq!(reached(&cycle)[2..4], ["PreFilter Zed Success 2", "Filter Zed Success 2"]);
}

#[test]
fn an_error_ends_the_trace_where_it_happens() {
    let last = |bench: Bench| reached(&bench.run()).pop().unwrap();
    let scorer = |points: &[Point], double| Bench::new("1.34", &[]).with("Bad", points, double);
    let (both, failing) = ([Point::PreScore, Point::Score], Double::saying(Status::error("no")));
    assert_eq!(last(scorer(&both, failing.clone())), "PreScore Bad Error 3");
    assert_eq!(last(scorer(&[Point::Score], failing)), "Score Bad Error 3");
    assert_eq!(
        last(scorer(&both, Double { score: 101, ..Double::default() })),
        "NormalizeScore Bad Error 3"
    );
    let pre_filter = Bench::new("1.34", &[("FakePreFilter", &saying(Code::Pending))]);
    assert_eq!(last(pre_filter), "PreFilter FakePreFilter Error 0");
    let unbound =
        Bench::new("1.34", &[]).with("Idle", &[Point::Bind], Double::saying(Status::SKIP));
    assert_eq!(last(unbound), "Unreserve - Success 0");
}

#[test]
fn a_gated_pod_gets_no_further_than_the_queue() {
    let objects = "[{kind: Node, metadata: {name: a}}, {kind: Pod, metadata: {name: web}, spec: {schedulingGates: [{name: quota}]}}]";
    let cycle = Bench::of(testing::cluster("1.34", objects), &[("SchedulingGates", "{}")]).run();
    assert_eq!(reached(&cycle), ["PreEnqueue SchedulingGates UnschedulableAndUnresolvable 1"]);
    assert_eq!((cycle.landing(), cycle.wakes().len()), (None, 1));
}

#[test]
fn an_empty_cluster_runs_no_filter() {
    let cycle = Bench::of(
        testing::cluster("1.34", "[{kind: Pod, metadata: {name: web}}]"),
        &[("TrueFilter", "{}")],
    )
    .run();
    assert_eq!(reached(&cycle)[1..], ["QueueSort - UnschedulableAndUnresolvable 0"]);
    assert_eq!(note(&cycle, Point::QueueSort), "no nodes available to schedule pods");
}
