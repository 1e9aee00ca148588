//! Text, JSON and the UI give the same verdict, cause and fixes.

use itertools::Itertools;
use serde_json::json;

use super::{LARGE, choices, demo_data};
use crate::{
    explain::{Question, Scenarios, Subjects},
    report::{Extent, Page, Report},
    scenario::{Choices, Scope, WhatIf},
    source::{files::parse_documents, manifest::Manifest},
    tui::{command::Command, headless::Headless},
};

const MANIFEST: &str = "
apiVersion: v1
kind: Pod
metadata: {name: new, namespace: shop}
spec:
  nodeSelector: {karpenter.sh/nodepool: paymnets}
  containers: [{name: main, image: app}]
";

/// Goes through whatever `explain` lists, and returns how many fixes it saw.
fn compare(choices: Choices) -> usize {
    let scenarios = std::sync::Arc::new(Scenarios::alone(choices.scenario(&demo_data()).unwrap()));
    let extent = Extent { top: 1, node: None, timings: false };
    let subjects =
        |targets: &[_]| Subjects::of(&scenarios.edited, &Scope::default(), targets).unwrap();
    let (all, mut ui, mut fixes) = (subjects(&[]), Headless::new(choices, demo_data(), LARGE), 0);
    let data = json!(Report::explain(&scenarios, &all, &extent));
    let pods = all.pods.iter().chain(scenarios.edited.what_if.pods.iter().map(|it| &it.pod));
    let pods =
        pods.unique_by(|pod| scenarios.edited.cluster.workload_of(pod)).cloned().map(Question::Pod);
    for question in pods.chain(all.workloads.iter().cloned().map(Question::Workload)) {
        let mut alone = Subjects::default();
        let (list, field, name, command) = match question {
            Question::Workload(it) => {
                alone.workloads.push(it.clone());
                ("workloads", "workload", it.name().to_string(), Command::ShowWorkload(it))
            }
            other => {
                alone.pods.push(other.pod().clone());
                ("pods", "pod", other.pod().key().to_string(), Command::ShowPod(other.pod().key()))
            }
        };
        let entry = data[list].as_array().unwrap().iter().find(|it| it[field] == name).unwrap();
        let mut page = Page::new(None);
        let verdict = page.explain(&scenarios, &alone, &extent);
        let text = anstream::adapter::strip_str(page.as_str()).to_string();
        ui.app.update(command);
        ui.settle();
        let shown = ui.app.state.answer().unwrap();

        assert_eq!(
            (json!(verdict), json!(shown.assessment.verdict)),
            (entry["verdict"].clone(), entry["verdict"].clone()),
            "{name}"
        );
        let code = if list == "pods" { &entry["cause"]["code"] } else { &entry["cause"] };
        assert_eq!(*code, json!(shown.assessment.cause.as_ref().map(|it| it.code())), "{name}");
        assert_eq!(entry["summary"], shown.diagnosis.summary, "{name}");
        assert!(text.contains(&shown.diagnosis.summary), "{text}");
        assert_eq!(entry["fixes"], json!(shown.fixes()), "{name}");
        for fix in shown.fixes() {
            let commands =
                fix.steps.iter().flat_map(|step| &step.command).flat_map(|it| it.lines());
            assert!(commands.chain([fix.summary.as_str()]).all(|it| text.contains(it)), "{text}");
            fixes += 1;
        }
    }
    fixes
}

#[test]
fn for_every_pod_and_workload_of_the_demo() {
    assert!(compare(choices()) > 10);
}

#[test]
fn for_a_pod_of_a_manifest() {
    let documents = parse_documents("new.yaml", MANIFEST).unwrap();
    let manifest = Manifest::of("new.yaml".into(), &documents, &"shop".into()).unwrap().into();
    assert!(
        compare(Choices {
            what_ifs: vec![WhatIf::Apply { manifest, replicas: None }],
            ..choices()
        }) > 0
    );
}
