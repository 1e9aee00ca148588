use crate::{
    framework::{Code, Cycle, Outcome, Point, Registry},
    release::Release,
    testing::*,
};

fn run(plugins: &[(&str, &str)]) -> Cycle {
    let objects = "
        - {kind: Node, metadata: {name: a}}
        - {kind: Node, metadata: {name: b}}
        - {kind: Pod, metadata: {name: b}}";
    judge(&cluster("1.33", objects), "b", plugins)
}

fn ending(plugins: &[(&str, &str)]) -> (Outcome, String) {
    let cycle = run(plugins);
    (cycle.outcome(), cycle.message.unwrap())
}

#[test]
fn the_fixed_filters_pass_all_none_or_the_namesake() {
    assert_eq!(run(&[("TrueFilter", "{}")]).best_names(), ["a", "b"]);
    assert_eq!(run(&[("MatchFilter", "{}")]).best_names(), ["b"]);
    assert_eq!(
        ending(&[("FalseFilter", "{}")]),
        (Outcome::Unschedulable, "0/2 nodes are available: 2 Nodes failed the fake plugin.".into())
    );
}

#[test]
fn fake_filter_gives_listed_nodes_their_code() {
    let cycle =
        run(&[("FakeFilter", "failedNodeReturnCodeMap: {a: UnschedulableAndUnresolvable}")]);
    assert_eq!(cycle.cell("FakeFilter", "a").code(), Code::UnschedulableAndUnresolvable);
    assert_eq!(cycle.best_names(), ["b"]);
    assert_eq!(
        ending(&[("FakeFilter", "failedNodeReturnCodeMap: {a: Error}")]),
        (
            Outcome::Error,
            "running \"FakeFilter\" filter plugin: injecting failure for pod b".into()
        )
    );
}

#[test]
fn each_point_words_a_rejection_and_a_failure_in_its_own_way() {
    let (rejects, fails) = (
        "status: {code: Unschedulable, reasons: [full]}",
        "status: {code: Error, reasons: [down]}",
    );
    for (point, rejection) in [
        (Point::PreFilter, "0/2 nodes are available: full."),
        (Point::Reserve, "0/1 nodes are available: 1 full."),
        (Point::Permit, "0/1 nodes are available: 1 full."),
        (Point::PreBind, "full"),
    ] {
        let plugin = &format!("Fake{point}");
        assert_eq!(run(&[(plugin, "{}")]).outcome(), Outcome::Schedulable);
        assert_eq!(ending(&[(plugin, rejects)]), (Outcome::Unschedulable, rejection.into()));
        let failure = format!("running {point} plugin \"{plugin}\": down");
        assert_eq!(ending(&[(plugin, fails)]), (Outcome::Error, failure));
    }
}

#[test]
fn a_wait_that_nobody_answers_times_out_and_is_rolled_back() {
    let cycle =
        run(&[("FakeReserve", "{}"), ("FakePermit", "{status: {code: Wait}, timeout: 90s}")]);
    let points: Vec<_> = cycle.binding.calls.iter().map(|call| call.point).collect();
    assert_eq!(points, [Point::Reserve, Point::Permit, Point::Permit, Point::Unreserve]);
    assert_eq!(
        cycle.message.unwrap(),
        "0/1 nodes are available: 1 rejected due to timeout after waiting 1m30s at plugin FakePermit."
    );
}

#[test]
fn bad_args_name_their_field() {
    for (plugin, args, field) in [
        ("FakePermit", "timeout: -1s", "timeout"),
        ("FakePermit", "timeout: 5 minutes", "timeout"),
        ("FakeReserve", "status: {code: Unknown}", "status.code"),
        ("FakeFilter", "failedNodeReturnCodeMap: {a: Unknown}", "failedNodeReturnCodeMap.a"),
    ] {
        let built =
            Registry::builtin().find(plugin).unwrap().build(&yaml(args), &Release::default());
        assert_eq!(built.err().unwrap().field, field);
    }
}
