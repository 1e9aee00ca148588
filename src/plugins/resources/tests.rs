use crate::{
    framework::{Code, Cycle, Inspector},
    testing::*,
};

const FIT: &str = "NodeResourcesFit";
const BALANCE: &str = "NodeResourcesBalancedAllocation";

/// One node of 4 cpu and 8Gi, which runs `placed`.
fn run(version: &str, placed: &str, pending: &str, plugin: (&str, &str)) -> Cycle {
    let objects = format!(
        "
        - {{kind: Node, metadata: {{name: a}}, status: {{allocatable: {{cpu: 4, memory: 8Gi, pods: 10, example.com/gpu: 1}}}}}}
        - {{kind: Pod, metadata: {{name: old}}, spec: {{nodeName: a, containers: [{}]}}}}
        - {{kind: Pod, metadata: {{name: new}}, spec: {pending}}}",
        container(placed)
    );
    judge(&cluster(version, &objects), "new", &[plugin])
}

fn container(requests: &str) -> String {
    format!("{{name: app, resources: {{requests: {{{requests}}}}}}}")
}

fn asking(requests: &str) -> String {
    format!("{{containers: [{}]}}", container(requests))
}

#[test]
fn every_shortage_is_a_reason_and_an_oversized_pod_is_hopeless_from_1_34() {
    let cell = |version| {
        run(version, "cpu: 3", &asking("cpu: 2, memory: 9Gi, example.com/gpu: 2"), (FIT, "{}"))
            .cell(FIT, "a")
            .clone()
    };
    assert_eq!(
        cell("1.33").message(),
        "Insufficient cpu, Insufficient memory, Insufficient example.com/gpu"
    );
    assert_eq!(cell("1.33").code(), Code::Unschedulable);
    assert_eq!(cell("1.34").code(), Code::UnschedulableAndUnresolvable);
}

#[test]
fn a_sidecar_counts_towards_the_init_containers_after_it() {
    let sidecar = "{name: proxy, restartPolicy: Always, resources: {requests: {cpu: 1}}}";
    let init = "{name: load, resources: {requests: {cpu: 3}}}";
    let pod = |first, second| {
        format!(
            "{{initContainers: [{first}, {second}], containers: [{}], overhead: {{cpu: 250m}}}}",
            container("cpu: 1")
        )
    };
    assert!(run("1.33", "cpu: 500m", &pod(init, sidecar), (FIT, "{}")).cell(FIT, "a").passes());
    assert_eq!(
        run("1.33", "cpu: 500m", &pod(sidecar, init), (FIT, "{}")).cell_evidence(FIT, "a").headline,
        "The pod needs 4250m cpu (init container load 3 + sidecar proxy 1 + overhead 250m), more than all 4 that a has."
    );
}

#[test]
fn each_strategy_scores_by_its_formula() {
    let score = |strategy: &str| {
        let args = format!("{{scoringStrategy: {{type: {strategy}}}}}");
        run("1.33", "cpu: 1, memory: 512Mi", &asking("cpu: 500m, memory: 512Mi"), (FIT, &args))
            .score(FIT, "a")
            .0
    };
    assert_eq!(score("LeastAllocated"), (62 + 87) / 2);
    assert_eq!(score("MostAllocated"), (37 + 12) / 2);
    // 37% and 12% on a falling line give 63 and 88, and their mean is rounded.
    let falling = "RequestedToCapacityRatio, requestedToCapacityRatio: {shape: [{utilization: 0, score: 10}, {utilization: 100, score: 0}]}";
    assert_eq!(score(falling), 76);
}

#[test]
fn containers_without_requests_are_scored_with_stand_ins() {
    // 200m of 4 cpu leaves 95%, and 400Mi of 8Gi leaves 95%.
    assert_eq!(run("1.33", "", &asking(""), (FIT, "{}")).score(FIT, "a").0, 95);
    assert_eq!(
        run("1.33", "cpu: 0, memory: 0", &asking("cpu: 0, memory: 0"), (FIT, "{}"))
            .score(FIT, "a")
            .0,
        100
    );
}

#[test]
fn balance_follows_the_release() {
    let score = |version| {
        run(version, "cpu: 2, memory: 2Gi", &asking("memory: 2Gi"), (BALANCE, "{}"))
            .score(BALANCE, "a")
            .0
    };
    assert_eq!(score("1.35"), 100);
    assert_eq!(score("1.36"), 50 + (50 + 100 - 87) / 2);
    let counted =
        |version| run(version, "cpu: 2", &asking(""), (BALANCE, "{}")).scores.counted().count();
    assert_eq!((counted("1.32"), counted("1.33")), (1, 0));
}

#[test]
fn unit_slips_and_unknown_names_are_noticed() {
    let cycle =
        run("1.33", "", &asking("cpu: 100, memory: 400m, example.com/gpus: 1"), (FIT, "{}"));
    assert_eq!(
        Inspector::new(&cycle).notices(),
        [
            "app asks for cpu: 100, which is 100 whole cores. Was 100m meant?",
            "app asks for memory: 400m, which is in thousandths of a byte. Was 400Mi meant?",
            "No node offers example.com/gpus. The nearest that exists is example.com/gpu.",
        ]
    );
}

#[test]
fn a_shortage_is_lifted_by_a_smaller_request_and_not_by_moving_a_bare_pod() {
    let cycle = run("1.33", "cpu: 2305m", &asking("cpu: 2"), (FIT, "{}"));
    let remedies = Inspector::new(&cycle).remedies(FIT, cycle.id("a"));
    let summaries: Vec<_> = remedies.iter().map(|remedy| &remedy.summary).collect();
    assert_eq!(summaries, ["Lower the cpu request from 2 to 1690m"]);
}
