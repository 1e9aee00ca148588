//! The search, pools, the score and Reserve.

use super::*;

const SAME_N: &str = "{matchAttribute: d.io/n}";
const ALL: &str = "allocationMode: All";

#[test]
fn the_search_takes_back_a_pick_that_a_later_request_needs() {
    let requests = [exactly("any", "", ""), exactly("small", "n == 0", "")];
    let cycle = judge("1.34", &[slice("a", &numbered([0, 1])), claim(&requests, "")]);
    assert_eq!(cycle.taken(), "any=g1 small=g0");
    assert_eq!(cycle.verdict("b"), (Code::UnschedulableAndUnresolvable, NO_DEVICES.into()));
}

#[test]
fn a_constraint_binds_only_the_requests_that_it_names() {
    let requests = [exactly("pair", "", "count: 2"), exactly("loose", "", "")];
    let taken = |constraint| {
        judge("1.34", &[slice("a", &numbered([0, 1, 2, 1])), claim(&requests, constraint)]).taken()
    };
    assert_eq!(taken("{matchAttribute: d.io/n, requests: [pair]}"), "pair=g1 pair=g3 loose=g0");
    assert_eq!(taken(SAME_N), "");
    assert_eq!(taken("{matchAttribute: other.io/n, requests: [pair]}"), "");
}

#[test]
fn a_selector_fails_only_on_a_device_that_is_reached() {
    let devices = slice("a", "{name: g0, attributes: {m: {int: 1}}}, {name: g1}");
    let error = "claim default/c: selector #0: CEL runtime error: no such key: m";
    assert_eq!(judge("1.34", &[devices.clone(), wanting("m == 1", "")]).taken(), "r=g0");
    let two = wanting("m == 1", "count: 2");
    assert_eq!(
        judge("1.34", &[devices.clone(), two.clone()]).verdict("a"),
        (Code::Error, error.into())
    );
    let held = holding("h", "q", "device: g1");
    assert_eq!(judge("1.34", &[devices.clone(), two, held.clone()]).reason("a"), NO_DEVICES);
    assert_eq!(judge("1.34", &[devices, wanting("m == 1", ALL), held]).reason("a"), error);
}

#[test]
fn a_selector_that_cannot_be_evaluated_is_unknown() {
    let cycle =
        judge("1.34", &[slice("a", &numbered([0])), wanting("n == duration('1h').getHours()", "")]);
    assert_eq!(
        (cycle.verdict("a").0, cycle.outcome()),
        (Code::Unknown, crate::framework::Outcome::Unknown)
    );
}

#[test]
fn admin_access_neither_needs_nor_holds_a_free_device() {
    let device = slice("a", &numbered([0]));
    let admin = wanting("", "adminAccess: true");
    assert_eq!(
        judge("1.34", &[device.clone(), holding("h", "q", "device: g0"), admin]).taken(),
        "r=g0"
    );
    let watched = holding("h", "q", "device: g0, adminAccess: true");
    assert_eq!(judge("1.34", &[device.clone(), watched, wanting("", "")]).taken(), "r=g0");
    assert_eq!(
        judge("1.34", &[device, wanting("", "adminAccess: true, count: 2")]).reason("a"),
        NO_DEVICES
    );
}

#[test]
fn all_takes_every_matching_device_or_none() {
    let devices = slice("a", &numbered([0, 1, 1]));
    assert_eq!(judge("1.34", &[devices.clone(), wanting("n == 1", ALL)]).taken(), "r=g1 r=g2");
    assert_eq!(judge("1.34", &[devices.clone(), wanting("n == 7", ALL)]).reason("a"), NO_DEVICES);
    let held = holding("h", "q", "device: g2");
    assert_eq!(
        judge("1.34", &[devices.clone(), wanting("n == 1", ALL), held]).reason("a"),
        NO_DEVICES
    );
    assert_eq!(
        judge("1.34", &[devices, claim(&[exactly("r", "", ALL)], SAME_N)]).reason("a"),
        "claim default/c, request r: cannot add device d.io/a/g1 because a claim constraint would not be satisfied"
    );
    assert_eq!(
        judge("1.34", &[slice("a", &numbered(0..33)), wanting("", ALL)]).reason("a"),
        "claim default/c: number of requested devices 33 exceeds the claim limit of 32"
    );
}

#[test]
fn a_later_all_alternative_is_mixed_up_until_1_36() {
    let taken = |version, first: &str| {
        let request = first_available(&asking("n == 7", first), &asking("", ALL));
        judge(version, &[slice("a", &numbered([0, 1])), claim(&[request], "")]).taken()
    };
    assert_eq!(
        [taken("1.35", ""), taken("1.35", "count: 2"), taken("1.35", ALL)],
        ["r/two=g0", "", ""]
    );
    assert_eq!([taken("1.36", ""), taken("1.36", ALL)], ["r/two=g0 r/two=g1"; 2]);
}

#[test]
fn a_mixed_up_alternative_needs_the_first_device_left_free() {
    let list = first_available(&asking("n == 7", ""), &asking("", ALL));
    let cycle =
        judge("1.34", &[slice("a", &numbered([0, 0])), claim(&[exactly("any", "", ""), list], "")]);
    assert_eq!(cycle.taken(), "any=g1 r/two=g0");
}

#[test]
fn broken_pools_are_passed_over_from_1_35() {
    let incomplete = part("s", "a", 2, "nodeName: a, devices: [{name: g0}]");
    let invalid = slice("a", "{name: g0}, {name: g0}");
    let reason = |version, pool: &String, more| {
        judge(version, &[pool.clone(), wanting("", more)]).reason("a")
    };
    assert_eq!(reason("1.34", &incomplete, ""), "");
    assert_eq!(reason("1.35", &incomplete, ""), NO_DEVICES);
    assert_eq!(reason("1.34", &invalid, ""), "pool a is invalid: duplicate device name g0");
    assert_eq!(reason("1.35", &invalid, ""), "invalid resource pools were encountered");
    assert!(
        reason("1.35", &incomplete, ALL)
            .ends_with("resource pool d.io/a is currently being updated")
    );
    assert!(reason("1.35", &invalid, ALL).ends_with("resource pool d.io/a is currently invalid"));
}

#[test]
fn a_pool_over_two_nodes_is_judged_whole_from_1_35() {
    let [here, there] = ["a", "b"].map(|node| {
        part(node, "both", 2, &format!("nodeName: {node}, devices: [{{name: {node}0}}]"))
    });
    assert_eq!(
        judge("1.35", &[here.clone(), there.clone(), wanting("", ALL)]).best_names(),
        ["a", "b"]
    );
    let renewed = [here, there.replace("generation: 1", "generation: 2"), wanting("", "")];
    assert_eq!(judge("1.34", &renewed).reason("a"), "");
    assert_eq!(judge("1.35", &renewed).reason("a"), NO_DEVICES);
}

#[test]
fn a_hopeless_search_times_out_where_the_schedulers_does() {
    let verdict = |version, free: usize, args| {
        let objects =
            [slice("a", &numbered(0..free)), wanting("", &format!("count: {}", free + 1))];
        testing::judge(&cluster(version, &objects), "p", &[(NAME, args)]).verdict("a")
    };
    let timed_out = "timed out trying to allocate devices";
    assert_eq!(verdict("1.34", 7, "{}").1, NO_DEVICES);
    assert_eq!(verdict("1.34", 15, "{}"), (Code::UnschedulableAndUnresolvable, timed_out.into()));
    assert_eq!(verdict("1.34", 15, "filterTimeout: 0s").1, NO_DEVICES);
    assert_eq!(verdict("1.36", 15, "{}").1, NO_DEVICES);
    assert_eq!(verdict("1.36", 31, "{}"), (Code::Error, format!("node a: {timed_out}")));
}

#[test]
fn the_search_is_bounded() {
    let requests = |test: fn(usize) -> String| {
        (0..14).map(|n| exactly(&format!("r{n}"), &test(n), "")).collect_vec()
    };
    let verdict = |requests: &[String]| {
        judge("1.34", &[slice("a", &numbered(0..13)), claim(requests, "")]).verdict("a").0
    };
    assert!(verdict(&requests(|_| String::new())).is_rejection());
    assert_eq!(verdict(&requests(|n| format!("n != {n}"))), Code::Unknown);
}

#[test]
fn the_longest_search_fits_a_small_stack() {
    let requests =
        (0..32).map(|n| exactly(&format!("r{n}"), "", "adminAccess: true")).collect_vec();
    let mut objects = (0..9)
        .map(|n| claim(&requests, "").replace("{name: c}", &format!("{{name: c{n}}}")))
        .collect_vec();
    let names = (0..9).map(|n| format!("{{name: c{n}, resourceClaimName: c{n}}}")).join(", ");
    objects.extend([
        slice("a", &numbered(0..32)),
        pod("p", &format!("resourceClaims: [{names}]"), ""),
    ]);
    assert_eq!(judge("1.34", &objects).verdict("a").0, Code::Unknown);
}

#[test]
fn an_earlier_alternative_scores_higher_from_1_35() {
    let request = first_available(&asking("n == 1", ""), &asking("", ""));
    let mut objects =
        vec![slice("a", &numbered([0, 2])), slice("b", &numbered([1])), claim(&[request], "")];
    assert_eq!(judge("1.34", &objects).best_names(), ["a", "b"]);
    let cycle = judge("1.35", &objects);
    assert_eq!([cycle.score(NAME, "a"), cycle.score(NAME, "b")], [(7, 87), (8, 100)]);

    objects.push(pod(
        "p",
        "resourceClaims: [{name: c, resourceClaimName: c}, {name: d, resourceClaimName: d}]",
        "",
    ));
    objects.push(
        "{kind: ResourceClaim, metadata: {name: d}, spec: {devices: {requests: [{name: r, firstAvailable: [{name: one}]}]}},
          status: {allocation: {devices: {results: [{request: r/one, driver: e.io, pool: far, device: x}]}}}}".into(),
    );
    assert_eq!(
        judge("1.35.4", &objects).message.unwrap(),
        "running Score plugins: plugin \"DynamicResources\" failed with: number of allocations 1 is smaller than number of claims"
    );
    let cycle = judge("1.36", &objects);
    assert_eq!([cycle.score(NAME, "a"), cycle.score(NAME, "b")], [(15, 93), (16, 100)]);
}

#[test]
fn later_cycles_see_the_allocation_until_the_pod_is_evicted() {
    let rack = "nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: rack, operator: In, values: [r2]}]}]}";
    let first = judge(
        "1.34",
        &[
            part("s", "rack", 1, &format!("{rack}, devices: [{{name: g0}}]")),
            wanting("", ""),
            wanting("", "").replace("{name: c}", "{name: d}"),
            pod("rival", "resourceClaims: [{name: d, resourceClaimName: d}]", ""),
            pod("sharer", "resourceClaims: [{name: c, resourceClaimName: c}]", ""),
        ],
    );
    let mut after = first.after();
    let next = |cluster: &Cluster, pod| testing::judge(cluster, pod, &[(NAME, "{}")]);
    assert_eq!(next(&after, "rival").reason("b"), NO_DEVICES);
    assert_eq!(next(&after, "sharer").best_names(), ["b"]);
    after.evict(&first.pod.key());
    assert_eq!(next(&after, "rival").best_names(), ["b"]);
}

#[test]
fn the_beta_api_reads_the_same() {
    let device = "{name: g0, basic: {attributes: {m: {int: 1}}}}";
    let request = format!("{{name: r, {}}}", asking("m == 1", ""));
    assert_eq!(judge("1.34", &[slice("a", device), claim(&[request], "")]).taken(), "r=g0");
}

#[test]
fn the_beta_releases_do_not_backtrack_over_all() {
    let outcome = |version: &str, requests: &[String]| {
        let stock = cluster(version, &[slice("a", &numbered([0, 1, 2])), claim(requests, "")]);
        let gate = "DynamicResourceAllocation=true".parse().unwrap();
        let cycle = testing::judge(
            &stock.with_release(stock.release().with(gate).unwrap()),
            "p",
            &[(NAME, "{}")],
        );
        cycle.verdict("a").0 == Code::Success
    };
    let on_each = |requests: &[String]| ["1.32", "1.33", "1.34"].map(|it| outcome(it, requests));
    assert_eq!(on_each(&[exactly("r", "n == 7", ALL)]), [true, false, false]);
    assert_eq!(
        on_each(&[exactly("any", "", ""), exactly("all", "n == 0", ALL)]),
        [false, true, true]
    );
    // After g0 proves to be the wrong first pick, `All` finds its own g1 taken.
    let all = exactly("all", "n == 1", ALL);
    assert_eq!(
        on_each(&[exactly("r", "n != 1", ""), all, exactly("last", "n == 0", "")]),
        [false, false, true]
    );
}
