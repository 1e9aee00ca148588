use crate::{
    framework::{Cycle, Inspector, Status},
    testing::*,
};

fn run(version: &str, spec: &str, args: &str) -> Cycle {
    let objects = format!(
        "
        - {{kind: Node, metadata: {{name: a, labels: {{disktype: ssd, pool: web}}}}}}
        - {{kind: Node, metadata: {{name: b, labels: {{disktype: hdd, pool: web}}}}}}
        - {{kind: Node, metadata: {{name: c}}}}
        - {{kind: Pod, metadata: {{name: p}}, spec: {spec}}}"
    );
    judge(&cluster(version, &objects), "p", &[("NodeAffinity", args)])
}

fn required(terms: &str) -> String {
    format!("{{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: {terms}}}}}")
}

fn named(names: &[&str]) -> String {
    let fields: Vec<_> = names
        .iter()
        .map(|it| format!("{{key: metadata.name, operator: In, values: [{it}]}}"))
        .collect();
    format!(
        "{{affinity: {{nodeAffinity: {}}}}}",
        required(&format!("[{{matchFields: [{}]}}]", fields.join(", ")))
    )
}

#[test]
fn a_pod_without_rules_is_skipped() {
    assert_eq!(*run("1.33", "{}", "{}").cell("NodeAffinity", "a"), Status::SKIP);
}

#[test]
fn nodes_that_are_left_out_are_reported_by_release() {
    let message = |version| run(version, &named(&["gone"]), "{}").message.unwrap();
    assert_eq!(
        message("1.30.0"),
        "0/3 nodes are available: 3 node is filtered out by the prefilter result."
    );
    assert_eq!(message("1.31"), "0/3 nodes are available:");
    assert_eq!(
        message("1.32"),
        "0/3 nodes are available: 3 node(s) didn't satisfy plugin(s) [NodeAffinity]."
    );
}

#[test]
fn two_names_in_one_term_conflict() {
    assert_eq!(
        run("1.33", &named(&["a", "b"]), "{}").message.unwrap(),
        "0/3 nodes are available: pod affinity terms conflict."
    );
}

#[test]
fn the_profiles_affinity_comes_first_and_has_its_own_reason() {
    let added = format!(
        "{{addedAffinity: {}}}",
        required("[{matchExpressions: [{key: pool, operator: Exists}]}]")
    );
    let cycle = run("1.33", "{nodeSelector: {disktype: ssd}}", &added);
    assert_eq!(
        cycle.cell("NodeAffinity", "b").message(),
        "node(s) didn't match Pod's node affinity/selector"
    );
    assert_eq!(
        cycle.cell("NodeAffinity", "c").message(),
        "node(s) didn't match scheduler-enforced node affinity"
    );
    assert_eq!(
        cycle.cell_evidence("NodeAffinity", "b").headline,
        "The pod needs disktype=ssd (its nodeSelector), and b has disktype=hdd."
    );
}

#[test]
fn preferred_weights_add_up_and_scale_to_the_highest() {
    let spec = "{affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
            {weight: 20, preference: {matchExpressions: [{key: disktype, operator: In, values: [ssd]}]}},
            {weight: 10, preference: {matchExpressions: [{key: pool, operator: Exists}]}},
            {weight: 50, preference: {}}]}}}";
    let cycle = run("1.33", spec, "{}");
    assert_eq!(
        ["a", "b", "c"].map(|node| cycle.score("NodeAffinity", node)),
        [(30, 100), (10, 33), (0, 0)]
    );
}

#[test]
fn a_misspelt_label_gets_the_nearest_that_exists() {
    let cycle = run("1.33", "{nodeSelector: {disk-type: ssd}}", "{}");
    assert_eq!(
        Inspector::new(&cycle).notices(),
        ["No node has disk-type=ssd. The nearest that exists is disktype=ssd."]
    );
}
