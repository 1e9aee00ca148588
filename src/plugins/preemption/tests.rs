use crate::{
    framework::{Cycle, Outcome},
    testing::*,
};

/// Nodes a and b of 4 cpu each. A placed pod is `(name, node, cpu, priority)`, labelled with its name.
fn run(version: &str, placed: &[(&str, &str, u8, i32)], spec: &str, more: &str) -> Cycle {
    let nodes = ["a", "b"].map(|name| format!("- {{kind: Node, metadata: {{name: {name}}}, status: {{allocatable: {{cpu: 4, pods: 9}}}}}}"));
    let pods = placed.iter().enumerate().map(|(index, (name, node, cpu, priority))| {
        format!(
            "- {{kind: Pod, metadata: {{name: {name}, labels: {{app: {name}}}}}, status: {{startTime: '2026-01-01T00:0{index}:00Z'}}, \
             spec: {{nodeName: {node}, priority: {priority}, containers: [{{resources: {{requests: {{cpu: {cpu}}}}}}}]}}}}"
        )
    });
    let new = format!(
        "- {{kind: Pod, metadata: {{name: new}}, spec: {{priority: 100, containers: [{{resources: {{requests: {{cpu: 2}}}}}}], {spec}}}}}"
    );
    let objects: Vec<_> = nodes.into_iter().chain(pods).chain([new, more.to_owned()]).collect();
    judge(
        &cluster(version, &objects.join("\n")),
        "new",
        &[("NodeResourcesFit", "{}"), ("DefaultPreemption", "{}")],
    )
}

fn victims(cycle: &Cycle) -> Vec<&str> {
    cycle.preemption.as_ref().unwrap().candidates[0]
        .victims()
        .map(|victim| victim.pod.name())
        .collect()
}

#[test]
fn the_more_important_pods_are_reprieved() {
    let cycle =
        run("1.33", &[("low", "a", 2, 1), ("mid", "a", 2, 5), ("top", "b", 4, 100)], "", "");
    assert_eq!(
        (cycle.outcome(), cycle.best_names(), victims(&cycle)),
        (Outcome::Preempts, vec!["a"], vec!["low"])
    );
    assert_eq!(cycle.message.unwrap(), "0/2 nodes are available: 2 Insufficient cpu.");
}

#[test]
fn an_exhausted_budget_shifts_the_eviction() {
    let budget = "- {kind: PodDisruptionBudget, metadata: {name: keep}, spec: {selector: {matchLabels: {app: low}}}}";
    let cycle = run("1.33", &[("low", "a", 4, 1), ("mid", "b", 4, 5)], "", budget);
    assert_eq!(victims(&cycle), ["mid"]);
    assert_eq!(
        cycle.preemption.unwrap().evidence.headline,
        "b is chosen over a, where evicting would break the PodDisruptionBudget keep."
    );
}

#[test]
fn of_equal_victims_the_younger_goes() {
    assert_eq!(
        victims(&run("1.33", &[("older", "a", 4, 1), ("younger", "b", 4, 1)], "", "")),
        ["younger"]
    );
}

#[test]
fn a_failure_says_why_for_every_node() {
    let placed = [("low", "a", 1, 1), ("top", "a", 3, 100), ("peer", "b", 4, 100)];
    assert_eq!(
        run("1.33", &placed, "", "").message.unwrap(),
        "0/2 nodes are available: 2 Insufficient cpu. preemption: 0/2 nodes are available: \
         1 Insufficient cpu, 1 No preemption victims found for incoming pod."
    );
    let never = run("1.33", &placed, "preemptionPolicy: Never", "").message.unwrap();
    assert!(never.ends_with("preemption: not eligible due to preemptionPolicy=Never."), "{never}");
}

#[test]
fn what_a_budget_covers_follows_the_nodes_pods() {
    let budget = "- {kind: PodDisruptionBudget, metadata: {name: keep}, spec: {selector: {matchLabels: {app: low}}}}";
    let first = run("1.33", &[("low", "a", 4, 1), ("mid", "b", 4, 5)], "", budget);
    let (mut cluster, mut relabelled) =
        (first.cluster.clone(), (*pod(&first.cluster, "low")).clone());
    assert_eq!(victims(&first), ["mid"]);
    drop(first);
    relabelled.metadata.labels = Default::default();
    cluster.put(relabelled);
    let plugins = [("NodeResourcesFit", "{}"), ("DefaultPreemption", "{}")];
    assert_eq!(victims(&judge(&cluster, "new", &plugins)), ["low"]);
}

#[test]
fn arithmetic_finds_the_same_victims_as_a_trial() {
    let mut random = fastrand::Rng::with_seed(1);
    let requests = |random: &mut fastrand::Rng| {
        let [cpu, memory, gpus] = [4, 4, 2].map(|most| random.u8(..most));
        format!("resources: {{requests: {{cpu: {cpu}, memory: {memory}, a.io/gpu: {gpus}}}}}")
    };
    let mut preempting = 0;
    for _ in 0..60 {
        let mut objects = String::new();
        for node in 0..3 {
            let slots = random.u8(3..8);
            objects += &format!(
                "- {{kind: Node, metadata: {{name: n{node}}}, status: {{allocatable: {{cpu: 8, memory: 8, a.io/gpu: 3, pods: {slots}}}}}}}\n"
            );
            for pod in 0..6 {
                let (priority, requests) = (random.u8(..7), requests(&mut random));
                objects += &format!(
                    "- {{kind: Pod, metadata: {{name: p{node}{pod}}}, spec: {{nodeName: n{node}, priority: {priority}, containers: [{{{requests}}}]}}}}\n"
                );
            }
        }
        objects += &format!(
            "- {{kind: Pod, metadata: {{name: new}}, spec: {{priority: 5, containers: [{{ports: [{{hostPort: 1}}], {}}}]}}}}",
            requests(&mut random)
        );
        let cluster = cluster("1.33", &objects);
        // No other pod has a host port, so NodePorts only makes it take a trial.
        let plugins =
            [("NodeResourcesFit", "{}"), ("DefaultPreemption", "{}"), ("NodePorts", "{}")];
        let [quick, tried] = [2, 3].map(|count| {
            let cycle = judge(&cluster, "new", &plugins[..count]);
            let candidates = cycle.preemption.into_iter().flat_map(|it| it.candidates);
            (candidates.map(|it| (it.node, it.places)).collect::<Vec<_>>(), cycle.message)
        });
        assert_eq!(quick, tried, "{objects}");
        preempting += usize::from(!quick.0.is_empty());
    }
    assert!(preempting > 20, "{preempting}");
}
