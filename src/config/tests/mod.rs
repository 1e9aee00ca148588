//! Reading, building and exporting configs.

mod releases;
mod tuning;

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::Value;

use super::{build::Built, *};
use crate::{
    framework::{Code, Cycle, Decisions, Outcome, Point, Profile},
    testing::*,
};

const HEADER: &str =
    "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n";
const PACKING: &str = "profiles: [{schedulerName: packing}]";

fn release(version: &str) -> Release {
    Release::new(version.parse().unwrap())
}

fn parse(text: &str) -> Result<Config, ConfigError> {
    Config::parse(text, "file", &Registry::builtin())
}

fn build(body: &str, version: &str) -> Result<Built, ConfigError> {
    parse(&format!("{HEADER}{body}"))?.build(&Registry::builtin(), &release(version), &[])
}

/// A point's plugins as one line, scorers with their weights.
fn line(profile: &Profile, point: Point) -> String {
    let weight = |weight| if point == Point::Score { format!("={weight}") } else { String::new() };
    profile.at(point).iter().map(|slot| format!("{}{}", slot.name(), weight(slot.weight))).join(" ")
}

fn profile_names(text: &str) -> Vec<String> {
    let built = parse(text).unwrap().build(&Registry::builtin(), &Release::default(), &[]).unwrap();
    built.scheduler.profiles.iter().map(|profile| profile.name.to_string()).collect()
}

fn judged(body: &str, pod_name: &str) -> (Cycle, Vec<String>) {
    let cluster = cluster(
        "1.34",
        "
        - {kind: Node, metadata: {name: a}, status: {allocatable: {pods: 9}}}
        - {kind: Node, metadata: {name: b}, status: {allocatable: {pods: 9}}}
        - {kind: Pod, metadata: {name: plain}}
        - {kind: Pod, metadata: {name: gpu}, spec: {containers: [{resources: {requests: {example.com/gpu: 1}}}]}}",
    );
    let built = build(body, "1.34").unwrap();
    let cycle = built.scheduler.run(&cluster, &pod(&cluster, pod_name), &Decisions::default());
    (cycle, built.caveats.into_iter().map(|caveat| caveat.text).collect())
}

#[test]
fn configs_are_accepted_refused_and_merged_as_kube_scheduler_did() {
    let cases: BTreeMap<String, String> = yaml(include_str!("../../../tests/configs/cases.yaml"));
    let recorded: Value =
        serde_json::from_str(include_str!("../../../tests/configs/verdicts.json")).unwrap();
    let (version, verdicts) = (recorded["kubernetes"].as_str().unwrap(), &recorded["verdicts"]);
    let mut differences = Vec::new();
    for (name, body) in &cases {
        let (built, profiles) = match (build(body, version), verdicts[name]["profiles"].as_array())
        {
            (Ok(built), Some(profiles)) => (built, profiles),
            (Err(_), None) if verdicts[name]["refused"].is_string() => continue,
            (ours, _) => {
                differences.push(format!("{name}: {} but {:?}", verdicts[name], ours.err()));
                continue;
            }
        };
        assert_eq!(built.scheduler.profiles.len(), profiles.len(), "{name}");
        for (ours, changes) in built.scheduler.profiles.iter().zip(profiles) {
            for point in Point::CONFIGURABLE {
                let default = &verdicts["empty"]["profiles"][0][point.to_string()];
                let theirs =
                    changes.get(point.to_string()).unwrap_or(default).as_str().unwrap_or("");
                let ours = line(ours, point);
                if ours.split(" Extender").next() != Some(theirs) {
                    differences.push(format!("{name} {point}: {theirs} but {ours}"));
                }
            }
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
}

#[test]
fn every_problem_is_reported_with_its_path() {
    let body =
        "parallelism: 0\nprofiles: [{plugins: {scores: {}}}]\nextenders: [{prioritizeVerb: rank}]";
    assert_eq!(
        build(body, "1.34").unwrap_err().to_string(),
        "file: [parallelism: Invalid value: 0: should be an integer value greater than zero, \
         profiles[0].plugins.scores: unknown field; did you mean score?, \
         extenders[0].weight: Invalid value: 0: must have a positive weight applied to it]"
    );
}

#[test]
fn the_default_profile_follows_the_release() {
    let default = |version, point| line(&build("", version).unwrap().scheduler.profiles[0], point);
    assert!(
        default("1.30", Point::Filter)
            .contains("EBSLimits GCEPDLimits NodeVolumeLimits AzureDiskLimits")
    );
    assert!(
        default("1.33", Point::Filter).ends_with("VolumeZone PodTopologySpread InterPodAffinity")
    );
    assert!(
        default("1.35", Point::Score).contains("InterPodAffinity=2 DynamicResources=2 NodeRes")
    );
    assert!(default("1.36", Point::Filter).ends_with("DynamicResources NodeDeclaredFeatures"));
}

#[test]
fn in_tree_volume_limits_leave_in_two_steps() {
    let is_accepted = |point: &str| {
        let body =
            format!("profiles: [{{plugins: {{{point}: {{enabled: [{{name: CinderLimits}}]}}}}}}]");
        ["1.30", "1.31", "1.32"].map(|version| build(&body, version).is_ok())
    };
    assert_eq!(is_accepted("filter"), [true, false, false]);
    assert_eq!(is_accepted("multiPoint"), [true, true, false]);
}

#[test]
fn a_config_is_found_inside_other_objects_and_logs() {
    let config = format!("{HEADER}{PACKING}\n");
    let (quoted, block) = (Value::from(config.as_str()), config.replace('\n', "\n\t"));
    let map = format!("{{kind: ConfigMap, data: {{note: hello, config.yaml: {quoted}}}}}");
    for text in [
        map.clone(),
        format!("kind: ServiceAccount\n---\n{map}\n---\nkind: Deployment"),
        format!("{{kind: List, items: [{map}]}}"),
        format!("{{kind: SchedulerConfiguration, spec: {{rawConfig: {quoted}}}}}"),
        format!(
            "I0101 1 configfile.go:94] \"Using component config\" config=<\n\t{}\n >\nI0101 more",
            block.trim_end()
        ),
        format!("I0101 1 configfile.go:96] \"Using component config\" config={quoted}\nI0101 more"),
        format!("{{\"msg\":\"Using component config\",\"v\":2,\"config\":{quoted}}}\n{{}}"),
    ] {
        assert_eq!(profile_names(&text), ["packing"], "{text}");
    }
}

#[test]
fn an_eks_cluster_description_gives_the_strategy() {
    let text = r#"{"cluster": {"arn": "arn:aws:eks:eu-west-1:1:cluster/prod",
        "kubeSchedulerConfig": {"nodeResourcesFit": {"scoringStrategy": {"type": "MostAllocated"}}}}}"#;
    let export = parse(text).unwrap().export(&Registry::builtin(), &Release::default(), &[], false);
    assert!(export.unwrap().yaml.contains("type: MostAllocated"));
}

#[test]
fn a_wrong_file_is_told_what_it_is() {
    for (text, cause) in [
        ("", "it is empty"),
        (PACKING, "it has no kind; add `apiVersion"),
        ("kind: Config", "it is a kubeconfig"),
        ("kind: Deployment", "it holds Deployment"),
        ("a: [", "line 1"),
        (&format!("{HEADER}---\n{HEADER}"), "holds 2 scheduler configs"),
        (&HEADER.replace("/v1", "/v2"), "set it to kubescheduler.config.k8s.io/v1"),
        (
            &(HEADER.replace("/v1", "/v1beta1")
                + "profiles: [{pluginConfig: [{name: NodeLabel}]}]"),
            "v1 lacks some of this file: replace NodeLabel with NodeAffinity's addedAffinity",
        ),
    ] {
        let error = parse(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn an_unknown_plugin_casts_doubt_only_where_it_runs() {
    let (cycle, caveats) =
        judged("profiles: [{plugins: {score: {enabled: [{name: ImageLocalty}]}}}]", "plain");
    assert_eq!(cycle.outcome(), Outcome::Schedulable);
    assert_eq!(
        caveats,
        [
            "ImageLocalty is not evaluated; it could change which node wins. Did you mean ImageLocality?"
        ]
    );
    let anywhere = "profiles: [{plugins: {multiPoint: {enabled: [{name: Gang}], disabled: [{name: PrioritySort}]}}}]";
    assert_eq!(judged(anywhere, "plain").0.outcome(), Outcome::Unknown);
    assert_eq!(judged(anywhere, "gpu").0.outcome(), Outcome::Unschedulable);
}

#[test]
fn an_extender_matters_only_to_pods_that_ask_for_its_resources() {
    let body = "extenders: [{filterVerb: filter, managedResources: [{name: example.com/gpu, ignoredByScheduler: true}]}]";
    assert_eq!(judged(body, "plain").0.outcome(), Outcome::Schedulable);
    let (cycle, caveats) = judged(body, "gpu");
    assert_eq!(cycle.cell("NodeResourcesFit", "a").code(), Code::Success);
    assert_eq!(
        (cycle.cell("Extender", "a").code(), cycle.outcome()),
        (Code::Unknown, Outcome::Unknown)
    );
    assert_eq!(caveats, ["Extender is not evaluated; it could change which nodes fit."]);
}

#[test]
fn presets_are_what_their_platforms_run() {
    let registry = Registry::builtin();
    let profiles = |name, version| {
        let config = Config::preset(name, &registry).unwrap();
        config.build(&registry, &release(version), &[]).unwrap().scheduler.profiles
    };
    let packing = line(&profiles("openshift-high-node-utilization", "1.34")[0], Point::Score);
    assert!(packing.starts_with("NodeResourcesFit=5") && !packing.contains("Balanced"));
    assert_eq!(line(&profiles("openshift-no-scoring", "1.34")[0], Point::Score), "");
    assert_eq!(
        profiles("gke-optimize-utilization", "1.34")[1].name,
        "gke.io/optimize-utilization-scheduler"
    );
    assert!(
        line(&profiles("clusterautoscalerprovider", "1.34")[0], Point::Score)
            .contains("MostAllocated=1")
    );
    let spreading = |version| {
        let slot = profiles("aks", version)[0].slot(Point::Score, "PodTopologySpread").cloned();
        slot.unwrap().instance.args.get("defaultingType").cloned().unwrap()
    };
    assert_eq!([spreading("1.32"), spreading("1.33")], ["System", "List"]);
    assert!(
        Config::preset("eks", &registry)
            .unwrap_err()
            .to_string()
            .ends_with("ClusterAutoscalerProvider")
    );
}

#[test]
fn an_export_keeps_every_field_that_was_read() {
    let text = format!(
        "{HEADER}parallelism: 4\nclientConnection: {{qps: 7.5}}\nextenders: [{{urlPrefix: u, enableHTTPS: true}}]\n\
         profiles: [{{schedulerName: s, plugins: {{score: {{disabled: [{{name: '*'}}], enabled: [{{name: Own}}]}}}},\n  \
         pluginConfig: [{{name: Own, args: {{mode: 'no'}}}}]}}]"
    );
    let export = parse(&text)
        .unwrap()
        .export(&Registry::builtin(), &Release::default(), &[], false)
        .unwrap();
    assert_eq!(yaml::<Value>(&export.yaml), yaml::<Value>(&text));
    assert!(export.yaml.starts_with("# Read from file"));
}

#[test]
fn a_misspelt_plugin_that_is_disabled_or_given_args_gets_a_notice() {
    for profile in [
        "{plugins: {score: {disabled: [{name: NodeResourceFit}]}}}",
        "{pluginConfig: [{name: NodeResourceFit, args: {}}]}",
    ] {
        let (_, caveats) = judged(&format!("profiles: [{profile}]"), "plain");
        assert!(caveats.concat().contains("has no effect on NodeResourcesFit"), "{caveats:?}");
    }
}

#[test]
fn an_extenders_credentials_are_neither_shown_nor_saved() {
    let body =
        "extenders: [{urlPrefix: 'https://me:hunter2@gpu.example/a?key=hunter2', filterVerb: f}]";
    let saved = format!("{:?}", Recipe::of(&yaml(body)));
    let (cycle, _) = judged(body, "plain");
    for text in [saved, cycle.cell("Extender", "a").message()] {
        assert!(text.contains("https://gpu.example/a") && !text.contains("hunter2"), "{text}");
    }
}

#[test]
fn damage_from_pasting_is_named() {
    let refusal = parse(&HEADER.replace(' ', "\u{a0}")).unwrap_err().to_string();
    assert!(refusal.contains("no-break spaces"), "{refusal}");
}
