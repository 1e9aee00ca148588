//! `whynode audit`, and the commands that it prints.

use itertools::Itertools;

use crate::support::{run, run_on};

/// A cluster with a finding of every kind.
const FRAGILE: &str = "--from tests/audit/fragile.yaml --kube-version 1.34";

#[test]
fn every_findings_command_shows_it() {
    let mut checks = Vec::new();
    for source in [FRAGILE, "--demo -n shop"] {
        let audit = run(&format!("audit {source} -o json --top 0"));
        assert_eq!(audit.code, 1, "{}", audit.err);
        let findings = audit.json()["findings"].as_array().unwrap().clone();
        for finding in
            findings.iter().unique_by(|it| (it["check"].to_string(), it["cause"].to_string()))
        {
            let (check, summary) =
                (finding["check"].as_str().unwrap(), finding["summary"].as_str().unwrap());
            let command = finding["reproduce"].as_str().unwrap();
            let shown = run(command.strip_prefix("whynode ").unwrap());
            let holds = match (check, finding["cause"]["code"].as_str().unwrap()) {
                ("single-domain" | "stranded-capacity", _) => shown.out.contains(summary),
                ("daemon-gap", "taint") => shown.out.contains("it does not tolerate the taint"),
                _ => shown.code == 1,
            };
            assert!(holds, "{command} does not show: {summary}\n{}{}", shown.out, shown.err);
            checks.push(check.to_owned());
        }
    }
    assert_eq!(checks.iter().unique().count(), 7, "{checks:?}");
}

#[test]
fn a_scope_without_findings_exits_with_0_and_an_empty_one_with_4() {
    let code = |flags| run(&format!("audit {FRAGILE} {flags}")).code;
    assert_eq!((code("-n quiet"), code("-n typo"), code("--restart")), (0, 4, 2));
}

#[test]
fn a_pool_that_karpenter_would_grow_needs_no_spare_room() {
    let cluster = |limit: usize| {
        let labels = "karpenter.sh/nodepool: main, node.kubernetes.io/instance-type: m6i.large, kubernetes.io/arch: amd64, \
            kubernetes.io/os: linux, karpenter.sh/capacity-type: on-demand, topology.kubernetes.io/zone: us-east-1a";
        let room = "{cpu: 2, memory: 8Gi, pods: 20}";
        let each = ["a", "b"].map(|name| {
            format!(
                "- {{apiVersion: v1, kind: Node, metadata: {{name: {name}, labels: {{{labels}}}}}, status: {{capacity: {room}, allocatable: {room}}}}}\n\
                 - {{apiVersion: v1, kind: Pod, metadata: {{name: {name}, ownerReferences: [{{apiVersion: batch/v1, kind: Job, name: {name}, controller: true}}]}}, \
                 spec: {{nodeName: {name}, containers: [{{name: main, image: app, resources: {{requests: {{cpu: 1500m}}}}}}]}}}}\n"
            )
        });
        format!(
            "{}- {{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {{name: main}}, spec: {{limits: {{cpu: {limit}}}, \
             template: {{spec: {{requirements: []}}}}}}, status: {{resources: {{cpu: 4}}}}}}\n",
            each.concat()
        )
    };
    let roomy = run_on(&cluster(100), "audit");
    assert_eq!(roomy.code, 0, "{}{}", roomy.out, roomy.err);
    let at_limit = run_on(&cluster(4), "audit -o json").json();
    assert_eq!(at_limit["findings"][0]["cause"]["object"], "NodePool/main", "{at_limit:#}");
}
