use super::*;

const FAULTS: [(&str, Point); 3] = [
    ("FakeReserve", Point::Reserve),
    ("FakePermit", Point::Permit),
    ("FakePreBind", Point::PreBind),
];

fn waiting(timeout: &str) -> Bench {
    let args = format!("{{status: {{code: Wait}}, timeout: {timeout}}}");
    Bench::new("1.34", &[("FakeReserve", "{}"), ("FakePermit", &args), ("FakePreBind", "{}")])
}

#[test]
fn a_pod_that_every_point_accepts_is_placed() {
    let cycle = Bench::new("1.34", &FAULTS.map(|(name, _)| (name, "{}")))
        .with("Declines", &[Point::Bind], Double::saying(Status::SKIP))
        .with("Binds", &[Point::Bind, Point::PostBind], Double::default())
        .with("Spare", &[Point::Bind], Double::saying(Status::error("never asked")))
        .run();
    let expected = [
        "Reserve FakeReserve Success",
        "Permit FakePermit Success",
        "PreBind FakePreBind Success",
        "Bind Declines Skip",
        "Bind Binds Success",
        "PostBind Binds Success",
    ];
    assert_eq!(calls(&cycle.binding.calls), expected);
    assert_eq!((cycle.landing().unwrap().as_str(), cycle.binding.changes.len()), ("a", 1));
}

#[test]
fn a_failure_unreserves_every_plugin_in_reverse_and_tries_no_other_node() {
    let cycle =
        Bench::new("1.34", &[("FakeReserve", &saying(Code::Unschedulable)), ("FakePermit", "{}")])
            .with("Later", &[Point::Reserve, Point::PostFilter], Double::default())
            .run();
    assert_eq!(
        calls(&cycle.binding.calls),
        [
            "Reserve FakeReserve Unschedulable",
            "Unreserve Later Success",
            "Unreserve FakeReserve Success"
        ]
    );
    assert!(cycle.binding.changes.is_empty() && cycle.post_filters.is_empty());
    assert_eq!(cycle.landing(), None);
}

#[test]
fn a_rejection_before_pre_bind_reads_as_a_search_of_one_node() {
    for code in [Code::Unschedulable, Code::UnschedulableAndUnresolvable, Code::Pending] {
        for plugin in ["FakeReserve", "FakePermit"] {
            let cycle = Bench::new("1.34", &[(plugin, &saying(code))]).run();
            assert_eq!(ending(&cycle), (Outcome::Unschedulable, "0/1 nodes are available: 1 no."));
        }
    }
}

#[test]
fn a_rejection_at_pre_bind_is_worded_by_release() {
    let search = "0/1 nodes are available: 1 no.";
    for (version, message) in [("1.30", "no"), ("1.31", search), ("1.32", search), ("1.33", "no")] {
        let cycle = Bench::new(version, &[("FakePreBind", &saying(Code::Unschedulable))]).run();
        assert_eq!(ending(&cycle), (Outcome::Unschedulable, message), "{version}");
    }
}

#[test]
fn an_error_names_its_point_and_plugin() {
    for (plugin, point) in FAULTS {
        let cycle = Bench::new("1.34", &[(plugin, &saying(Code::Error))]).run();
        assert_eq!(
            ending(&cycle),
            (Outcome::Error, &*format!("running {point} plugin \"{plugin}\": no"))
        );
    }
}

#[test]
fn skip_and_wait_are_errors_where_they_mean_nothing() {
    let misplaced = FAULTS.map(|fault| (fault, Code::Skip));
    for ((plugin, point), code) in
        misplaced.into_iter().chain([(FAULTS[0], Code::Wait), (FAULTS[2], Code::Wait)])
    {
        let cycle = Bench::new("1.34", &[(plugin, &saying(code))]).run();
        let message = format!("running {point} plugin \"{plugin}\": %!w(<nil>)");
        assert_eq!(ending(&cycle), (Outcome::Error, &*message));
        assert_eq!(cycle.binding.calls[0].status.code(), Code::Error);
    }
}

#[test]
fn a_binder_can_fail_reject_or_leave_the_pod_unbound() {
    let bound_by = |status| {
        Bench::new("1.32", &[]).with("Binder", &[Point::Bind], Double::saying(status)).run()
    };
    assert_eq!(
        ending(&bound_by(Status::error("no"))),
        (Outcome::Error, "running Bind plugin \"Binder\": no")
    );
    assert_eq!(ending(&bound_by(Status::unschedulable("no"))), (Outcome::Unschedulable, "no"));
    assert_eq!(ending(&bound_by(Status::SKIP)), (Outcome::Error, ""));
}

#[test]
fn a_wait_ends_as_the_user_says() {
    let allowed = waiting("30s").answering(WaitAnswer::Allow);
    assert_eq!(
        calls(&allowed.binding.calls)[1..],
        ["Permit FakePermit Wait", "Permit FakePermit Success", "PreBind FakePreBind Success"]
    );
    assert_eq!(allowed.outcome(), Outcome::Schedulable);

    let rejected = waiting("30s").answering(WaitAnswer::Reject);
    assert_eq!(
        calls(&rejected.binding.calls)[2..],
        ["Permit FakePermit Unschedulable", "Unreserve FakeReserve Success"]
    );
    assert_eq!(rejected.outcome(), Outcome::Unschedulable);
}

#[test]
fn an_unanswered_wait_times_out_within_15_minutes() {
    let timeouts =
        [("0s", "0s"), ("250ms", "250ms"), ("1500ms", "1.5s"), ("90s", "1m30s"), ("2h", "15m0s")];
    for (timeout, waited) in timeouts {
        let message = format!(
            "0/1 nodes are available: 1 rejected due to timeout after waiting {waited} at plugin FakePermit."
        );
        assert_eq!(ending(&waiting(timeout).run()), (Outcome::Unschedulable, &*message));
    }
}

#[test]
fn the_shortest_wait_times_out_first() {
    let brief = Double { wait_seconds: 5, ..Double::default() };
    let cycle = waiting("30s").with("Brief", &[Point::Permit], brief).run();
    assert!(ending(&cycle).1.ends_with("after waiting 5s at plugin Brief."));
}

#[test]
fn a_rejection_at_permit_ends_an_earlier_plugins_wait() {
    let mut bench = Bench::new("1.34", &[("FakePermit", &saying(Code::Unschedulable))]).with(
        "Waits",
        &[Point::Permit],
        Double::default(),
    );
    bench.profile.points.get_mut(&Point::Permit).unwrap().reverse();
    let cycle = bench.answering(WaitAnswer::Allow);
    assert_eq!(
        calls(&cycle.binding.calls),
        ["Permit Waits Wait", "Permit FakePermit Unschedulable"]
    );
    assert!(cycle.steps().iter().all(|step| step.question != Some(Decision::Wait)));
}

#[test]
fn a_plugin_cannot_tell_at_any_point_without_a_kind_that_it_reads() {
    for point in [Point::Reserve, Point::Permit, Point::PreBind, Point::Bind] {
        let mut bench = Bench::new("1.34", &[]).with("Reads", &[point], Double::default());
        bench.cluster.set_gap(Kind::Service, Some("forbidden"));
        assert_eq!(calls(&bench.run().binding.calls), [format!("{point} Reads Unknown")]);
    }
}
