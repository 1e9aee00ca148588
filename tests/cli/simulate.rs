//! `whynode simulate`.

use serde_json::{Value, json};

use crate::support::{Run, run};

/// Two nodes of 2 CPU, a pod of priority -1 that fills a third, and pods that each fill one.
fn simulate(pending: &[(&str, i32)], flags: &str) -> Run {
    let node = |name| {
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name},
               "status": {"allocatable": {"cpu": "2", "memory": "1Gi", "pods": "9"}}})
    };
    let pod = |name: &str, priority: i32, node: &str| {
        let container =
            json!({"name": "app", "image": "app:1", "resources": {"requests": {"cpu": "2"}}});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "shop", "uid": name},
               "spec": {"priority": priority, "nodeName": node, "containers": [container]}})
    };
    let pods = pending.iter().map(|&(name, priority)| pod(name, priority, ""));
    let items: Vec<_> =
        ["a", "b", "c"].map(node).into_iter().chain([pod("batch", -1, "c")]).chain(pods).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string())
        .unwrap();
    run(&format!(
        "simulate --kube-version 1.34 --from {} {flags}",
        shlex::try_quote(file.path().to_str().unwrap()).unwrap()
    ))
}

fn fields(run: &Run, names: &[&str]) -> Value {
    let pods = run.json()["pods"].as_array().unwrap().clone();
    pods.iter()
        .map(|pod| names.iter().map(|name| pod.get(name).unwrap().clone()).collect::<Value>())
        .collect()
}

const FIVE: [(&str, i32); 5] =
    [("web-1", 0), ("web-2", 0), ("web-3", 0), ("web-4", 0), ("urgent", 9)];

#[test]
fn pods_take_turns_by_priority_and_use_up_room() {
    let run = simulate(&FIVE, "-o json");
    let expected = json!([
        ["shop/urgent", "schedulable", ["a", "b"], "a"],
        ["shop/web-1", "schedulable", ["b"], "b"],
        ["shop/web-2", "preempts", ["c"], "c"],
        ["shop/web-3", "unschedulable", [], null],
        ["shop/web-4", "unschedulable", [], null],
    ]);
    assert_eq!((fields(&run, &["pod", "outcome", "best", "node"]), run.code), (expected, 1));
    assert_eq!(run.json()["pods"][3]["wakesOn"][0]["plugin"], "NodeResourcesFit");
}

#[test]
fn the_text_says_where_each_goes_and_why_the_rest_do_not() {
    let out = simulate(&FIVE, "").out;
    let lines: Vec<_> = out.lines().collect();
    let placed = [
        "✓ shop/urgent → a (tied with b)",
        "✓ shop/web-1 → b",
        "⚑ shop/web-2 evicts shop/batch from c",
        "✓ shop/web-2 → c",
    ];
    assert_eq!(lines[..4], placed);
    assert!(lines[4].starts_with("✗ shop/web-3 and 1 more: Unschedulable."), "{out}");
    assert_eq!(lines[6], "3 of 5 pods placed, on 3 nodes, by evicting 1.");
}

#[test]
fn place_settles_a_tie_for_the_pods_after_it() {
    let run = simulate(&FIVE[..2], "--place web-1=b -o json");
    assert_eq!((fields(&run, &["node"]), run.code), (json!([["b"], ["a"]]), 0));
}

#[test]
fn place_refuses_what_is_not_a_tie() {
    for (flags, complaint) in [
        (
            "--place web-1=c",
            "c is not among the best for shop/web-1: at its turn it can go only to a and b",
        ),
        ("--place web-9=a", "there is no pod/web-9"),
        ("web-1 --place web-2=a", "shop/web-2 is not one of the pods being placed"),
        ("--place web-1", "expected a pod and a node"),
    ] {
        let run = simulate(&FIVE[..2], flags);
        assert!(
            run.code == 2 && run.out.is_empty() && run.err.contains(complaint),
            "{flags}: {}",
            run.err
        );
    }
}

#[test]
fn the_trace_shows_a_timeout_and_its_rollback() {
    let flags = "--trace --enable FakeReserve --set FakePermit.status.code=Wait --set FakePermit.timeout=30s";
    let run = simulate(&FIVE[..1], &format!("{flags} -o json"));
    let trace = run.json()["pods"][0]["trace"].as_array().unwrap().clone();
    let late = trace.iter().skip_while(|step| step["point"] != "Permit").take(3);
    let late: Value =
        late.map(|step| json!([step["point"], step["plugin"], step["status"]])).collect();
    let expected = json!([
        ["Permit", "FakePermit", "Wait"],
        ["Permit", "FakePermit", "Unschedulable"],
        ["Unreserve", "FakeReserve", "Success"],
    ]);
    assert_eq!((late, run.code), (expected, 1));
    assert!(
        simulate(&FIVE[..1], flags)
            .out
            .contains("rejected due to timeout after waiting 30s at plugin FakePermit")
    );
}

#[test]
fn the_first_pod_gets_explains_answer() {
    let simulated = run("simulate --demo -o json").json()["pods"][0].clone();
    let explained =
        run(&format!("explain --demo -o json {}", simulated["pod"].as_str().unwrap())).json();
    for (field, value) in
        explained["pods"][0].as_object().unwrap().iter().filter(|(field, _)| *field != "fixes")
    {
        assert_eq!(simulated[field], *value, "{field}");
    }
}
