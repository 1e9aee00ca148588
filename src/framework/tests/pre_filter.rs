use super::*;

const BOTH: &[Point] = &[Point::PreFilter, Point::Filter];

fn after_fake(code: Code, later: Status) -> Cycle {
    let bench = Bench::new("1.34", &[("FakePreFilter", &saying(code))]);
    bench.with("Later", BOTH, Double::saying(later)).run()
}

#[test]
fn an_unresolvable_rejection_stops_at_once() {
    let cycle = after_fake(Code::UnschedulableAndUnresolvable, Status::error("never asked"));
    assert_eq!(ending(&cycle), (Outcome::Unschedulable, "0/3 nodes are available: no."));
    assert_eq!(cycle.filtering.pre_filters.len(), 1);
}

#[test]
fn a_plain_rejection_goes_on_and_the_last_one_wins() {
    let laters = [
        (Status::SKIP, "no"),
        (Status::unschedulable("later"), "later"),
        (Status::unresolvable("never"), "never"),
    ];
    for (later, reason) in laters {
        let cycle = after_fake(Code::Unschedulable, later);
        assert_eq!(cycle.message, Some(format!("0/3 nodes are available: {reason}.")));
        assert_eq!((cycle.filtering.pre_filters.len(), cycle.filtering.feasible_count()), (2, 0));
    }
}

#[test]
fn any_other_failure_is_an_error() {
    for (code, cause) in [(Code::Error, "no"), (Code::Pending, "no"), (Code::Wait, "%!w(<nil>)")] {
        let message = format!("running PreFilter plugin \"FakePreFilter\": {cause}");
        assert_eq!(ending(&after_fake(code, Status::SKIP)), (Outcome::Error, &*message));
    }
}

#[test]
fn success_and_skip_reject_nothing() {
    for code in [Code::Success, Code::Skip] {
        let cycle = after_fake(code, Status::SKIP);
        assert_eq!(cycle.best_names(), ["a", "b", "c"]);
        assert!(cycle.filtering.column("Later").unwrap().is_skipped());
    }
}

#[test]
fn a_pre_filter_that_cannot_tell_leaves_every_node_in_doubt() {
    let unknown = Double::saying(Status::unknown("no data"));
    let cycle = Bench::new("1.34", &[]).with("Blind", &[Point::PreFilter], unknown).run();
    assert_eq!(ending(&cycle), (Outcome::Unknown, "none"));
    assert_eq!(cycle.filtering.standing(0), Standing::Doubtful);
}

#[test]
fn post_filter_still_runs_after_a_rejection_but_not_after_an_error() {
    for (code, post_filters) in [(Code::UnschedulableAndUnresolvable, 1), (Code::Error, 0)] {
        let bench = Bench::new("1.34", &[("FakePreFilter", &saying(code))]);
        let cycle = bench.with("After", &[Point::PostFilter], Double::default()).run();
        assert_eq!(cycle.post_filters.len(), post_filters);
    }
}

#[test]
fn node_sets_are_intersected() {
    let cycle = Bench::new("1.34", &[])
        .with("Zed", BOTH, Double::narrowing(&["a", "b", "gone"]))
        .with("Abe", BOTH, Double::narrowing(&["b", "c", "gone"]))
        .run();
    assert_eq!((cycle.best_names(), cycle.filtering.examined_count()), (vec!["b"], 1));
    assert_eq!(cycle.cell("Abe", "a").message(), "node(s) didn't satisfy plugin(s) [Abe]");
}

#[test]
fn an_empty_node_set_names_the_plugins() {
    let alone = Bench::new("1.34", &[]).with("Zed", BOTH, Double::narrowing(&[])).run();
    assert_eq!(ending(&alone).1, "0/3 nodes are available: node(s) didn't satisfy plugin Zed.");
    for (version, names) in [("1.30", "Zed Abe"), ("1.31", "Abe Zed")] {
        let cycle = Bench::new(version, &[])
            .with("Zed", BOTH, Double::narrowing(&["a"]))
            .with("Abe", BOTH, Double::narrowing(&["b"]))
            .run();
        let reason = format!("node(s) didn't satisfy plugin(s) [{names}] simultaneously");
        assert_eq!(cycle.message, Some(format!("0/3 nodes are available: {reason}.")));
    }
}

#[test]
fn nodes_left_out_are_counted_by_release() {
    let wordings = [
        ("1.30.0", ", 2 node is filtered out by the prefilter result"),
        ("1.31", ""),
        ("1.32", ", 2 node(s) didn't satisfy plugin(s) [Zed]"),
    ];
    for (version, rest) in wordings {
        let bench = Bench::new(version, &[("FalseFilter", "{}")]);
        let cycle = bench.with("Zed", BOTH, Double::narrowing(&["a"])).run();
        let message = format!("0/3 nodes are available: 1 Nodes failed the fake plugin{rest}.");
        assert_eq!(cycle.message, Some(message));
    }
}

#[test]
fn a_nominated_node_is_tried_even_outside_the_set() {
    let narrowed = |plugin| {
        let bench = Bench::new("1.34", &[(plugin, "{}")]).nominated("c");
        bench.with("Zed", BOTH, Double::narrowing(&["a"])).run()
    };
    let passing = narrowed("TrueFilter");
    assert_eq!(
        (passing.best_names(), passing.shortcut),
        (vec!["c"], Some(Shortcut::NominatedNode))
    );
    assert_eq!(
        ending(&narrowed("FalseFilter")).1,
        "0/3 nodes are available: 1 node(s) didn't satisfy plugin(s) [FalseFilter Zed], \
         2 Nodes failed the fake plugin."
    );
}

#[test]
fn a_filters_error_counts_only_where_the_real_order_reaches_it() {
    let failing = ("FakeFilter", "{failedNodeReturnCodeMap: {b: Error}}");
    let reached = Bench::new("1.34", &[failing, ("FalseFilter", "{}")]).run();
    let message = "running \"FakeFilter\" filter plugin: injecting failure for pod web";
    assert_eq!(ending(&reached), (Outcome::Error, message));
    let hidden = Bench::new("1.34", &[("FalseFilter", "{}"), failing]).run();
    assert_eq!(
        (hidden.outcome(), hidden.cell("FakeFilter", "b").code()),
        (Outcome::Unschedulable, Code::Error)
    );
}

#[test]
fn skip_from_a_filter_is_an_error() {
    let cycle = Bench::new("1.34", &[("FakeFilter", "{failedNodeReturnCodeMap: {b: Skip}}")]).run();
    assert_eq!(
        ending(&cycle),
        (Outcome::Error, "running \"FakeFilter\" filter plugin: %!w(<nil>)")
    );
}

#[test]
fn a_plugin_reads_requests_room_and_labels() {
    let cluster = testing::cluster(
        "1.34",
        "
        - {kind: Node, metadata: {name: a, labels: {disk: ssd}}, status: {allocatable: {cpu: 2, pods: 9}}}
        - {kind: Pod, metadata: {name: old}, spec: {nodeName: a}}
        - {kind: Pod, metadata: {name: web}, spec: {overhead: {cpu: 5m}, containers: [{resources: {requests: {cpu: 1}}}]}}",
    );
    let (pod, node) = (testing::pod(&cluster, "web"), cluster.node(0));
    assert_eq!(Context { pod: &pod, cluster: &cluster }.request("cpu"), 1005);
    assert_eq!(["cpu", "pods"].map(|it| node.allocatable(it)), [2000, 9]);
    assert_eq!(["cpu", "pods"].map(|it| node.requested(it)), [0, 1]);
    assert_eq!(node.labels().collect_vec(), [("disk", "ssd")]);
}
