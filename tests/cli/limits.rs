//! Sums, configs and disks that are past their limits.

use crate::support::{Run, case, run, run_on, whynode};

fn node(memory: &str) -> String {
    format!(
        "- {{kind: Node, metadata: {{name: a}}, status: {{capacity: {{memory: {memory}, pods: 9}}}}}}\n"
    )
}

fn pod(name: &str, spec: &str, requests: &[&str]) -> String {
    let container = |(index, memory)| {
        format!("{{name: c{index}, image: i, resources: {{requests: {{memory: {memory}}}}}}}")
    };
    let containers = requests.iter().enumerate().map(container).collect::<Vec<_>>().join(", ");
    format!(
        "- {{kind: Pod, metadata: {{name: {name}}}, spec: {{{spec} containers: [{containers}]}}}}\n"
    )
}

fn placed(name: &str, priority: i32, memory: &str) -> String {
    pod(name, &format!("nodeName: a, priority: {priority},"), &[memory])
}

#[test]
fn a_sum_of_requests_that_overflows_is_no_fit() {
    let four = ["p", "q", "r", "s"].map(|name| placed(name, 0, "4Ei")).concat();
    for items in [
        node("8Gi") + &four + &pod("new", "", &["1Gi"]),
        node("8Gi") + &pod("new", "", &["4Ei"; 4]),
        node("8Ei") + &pod("new", "", &["7Ei"; 2]),
    ] {
        let run = run_on(&items, "explain new");
        assert_eq!(run.code, 1, "{}{}", run.out, run.err);
        assert!(run.out.contains("memory"), "{}", run.out);
    }
}

#[test]
fn a_sum_that_overflowed_is_exact_again_once_pods_are_evicted() {
    let huge = ["p", "q", "r"].map(|name| placed(name, -1, "4Ei")).concat();
    let victims = |memory| {
        let items = node("8Gi") + &huge + &placed("stays", 0, "6Gi") + &pod("new", "", &[memory]);
        run_on(&items, "explain new").out.contains("default/p")
            && run_on(&items, "simulate -o json").json()["pods"][0]["node"] == "a"
    };
    assert_eq!([victims("2Gi"), victims("3Gi")], [true, false]);
}

#[test]
fn a_config_past_a_limit_of_yaml_says_so_in_words() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("a: {}{}", "[".repeat(99), "]".repeat(99))).unwrap();
    let run = run(&format!("explain --demo --scheduler-config {}", file.path().display()));
    assert_eq!(run.code, 2);
    assert!(run.err.contains("more than 64 levels of nesting, which is the limit"), "{}", run.err);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_ordinary_error() {
    let from = case("sidecar-order-changes-request");
    let on_full_disk = |arguments: &str| {
        let full = std::fs::File::create("/dev/full").unwrap();
        Run::of(whynode().args(shlex::split(arguments).unwrap()).stdout(full))
    };
    let of_cluster = [
        "explain",
        "explain -o json",
        "simulate -o yaml",
        "audit",
        "snapshot -",
        "snapshot /dev/full",
    ];
    let others =
        ["profiles", "plugins", "schema", "man", "completions bash", "--help"].map(str::to_owned);
    for arguments in of_cluster.map(|it| format!("{it} {from}")).iter().chain(&others) {
        let run = on_full_disk(arguments);
        assert_eq!(run.code, 2, "{arguments}: {}", run.err);
        assert!(run.err.contains("No space left on device"), "{arguments}: {}", run.err);
    }
    let logged = run(&format!("explain {from} --log-file /dev/full"));
    assert_eq!((logged.code, logged.err), (run(&format!("explain {from}")).code, String::new()));
}
