use std::sync::Arc;

use proptest::prelude::*;
use serde_json::json;

use super::*;

/// From flags without their dashes, such as `weight ImageLocality=5; enable NodeNumber`.
fn edits(flags: &str) -> Vec<Edit> {
    let edit = |flag: &str| match flag.trim().split_once(' ').unwrap() {
        ("enable", name) => Edit::Enable(name.into()),
        ("disable", name) => Edit::Disable(name.into()),
        ("reverse", name) => Edit::Reverse(name.into()),
        ("weight", text) => Edit::parse_weight(text).unwrap(),
        (_, text) => Edit::parse_set(text).unwrap(),
    };
    flags.split_terminator(';').map(edit).collect()
}

fn build(config: &Config, flags: &str) -> Result<Built, ConfigError> {
    config.build(&Registry::builtin(), &Release::default(), &edits(flags))
}

fn tuned(flags: &str) -> Arc<Profile> {
    build(&Config::assumed(), flags).unwrap().scheduler.profiles.remove(0)
}

fn arg(flags: &str, plugin: &str, path: &str) -> serde_json::Value {
    let profile = tuned(flags);
    profile
        .slots()
        .find(|slot| slot.name() == plugin)
        .unwrap()
        .instance
        .args
        .get(path)
        .unwrap()
        .clone()
}

fn summary(built: &Built) -> String {
    let slots = built.scheduler.profiles.iter().flat_map(|profile| &profile.points);
    let all = slots.flat_map(|(point, slots)| slots.iter().map(move |slot| (point, slot)));
    all.map(|(point, it)| format!("{point} {it:?} {} {:?}", it.weight, it.instance.args)).join("\n")
}

#[test]
fn a_weight_or_a_round_trip_leaves_the_order_alone() {
    let default = line(&tuned(""), Point::Score);
    assert_eq!(
        line(&tuned("weight NodeAffinity=7"), Point::Score),
        default.replace("NodeAffinity=2", "NodeAffinity=7")
    );
    assert_eq!(line(&tuned("disable NodeAffinity; enable NodeAffinity"), Point::Score), default);
    assert!(
        tuned("weight NodeAffinity=7; disable NodeAffinity")
            .slots()
            .all(|it| it.name() != "NodeAffinity")
    );
}

#[test]
fn tuning_what_is_off_turns_it_on_and_says_so() {
    let said = |config: &Config, flags| {
        build(config, flags).unwrap().caveats.into_iter().map(|it| it.text).join(" ")
    };
    assert_eq!(
        said(&Config::assumed(), "set NodeNumber.reverse=true"),
        "NodeNumber was off, and tuning it turned it on."
    );
    assert_eq!(said(&Config::assumed(), "enable NodeNumber; weight NodeNumber=2"), "");

    let unscored = Config::preset("openshift-no-scoring", &Registry::builtin()).unwrap();
    assert_eq!(
        said(&unscored, "weight NodeAffinity=4"),
        "NodeAffinity's score was off, and tuning it turned it on."
    );
    let profile = &build(&unscored, "reverse TaintToleration").unwrap().scheduler.profiles[0];
    assert_eq!(
        [line(profile, Point::PreScore), line(profile, Point::Score)],
        ["TaintToleration", "TaintToleration=3"]
    );
}

#[test]
fn edits_reach_every_profile() {
    let config =
        parse(&format!("{HEADER}profiles: [{{schedulerName: a}}, {{schedulerName: b}}]")).unwrap();
    let built = build(&config, "weight ImageLocality=5").unwrap();
    let weights = built
        .scheduler
        .profiles
        .iter()
        .map(|it| it.slot(Point::Score, "ImageLocality").unwrap().weight);
    assert_eq!(weights.collect_vec(), [5, 5]);
}

#[test]
fn reversing_changes_a_setting_if_there_is_one_and_comes_last() {
    assert_eq!(
        arg("reverse NodeResourcesFit", "NodeResourcesFit", "scoringStrategy.type"),
        "MostAllocated"
    );
    assert_eq!(
        arg("reverse NodeNumber; set NodeNumber.reverse=true", "NodeNumber", "reverse"),
        false
    );
    let is_mirrored = |flags| tuned(flags).slot(Point::Score, "ImageLocality").unwrap().mirrored;
    assert!(
        is_mirrored("reverse ImageLocality")
            && !is_mirrored("reverse ImageLocality; reverse ImageLocality")
    );
}

#[test]
fn a_nested_arg_is_set_among_its_defaults_and_lists_have_a_short_form() {
    let (fit, set) = ("NodeResourcesFit", "set NodeResourcesFit.scoringStrategy");
    let flags = format!("{set}.resources=cpu=3,memory");
    assert_eq!(
        arg(&flags, fit, "scoringStrategy"),
        json!({"type": "LeastAllocated", "resources": [{"name": "cpu", "weight": 3}, {"name": "memory", "weight": 1}]})
    );
    let flags = format!("{set}.requestedToCapacityRatio.shape=0=10,100=0");
    assert_eq!(arg(&flags, fit, "scoringStrategy.type"), "RequestedToCapacityRatio");
    assert_eq!(
        arg("set NodeLabel.absentLabels=a,b", "NodeLabel", "absentLabels"),
        json!(["a", "b"])
    );
}

#[test]
fn a_bad_edit_names_its_flag_and_the_way_out() {
    for (flags, message) in [
        (
            "weight ImageLocalty=2",
            "--weight ImageLocalty=2: there is no plugin \"ImageLocalty\"; did you mean ImageLocality?",
        ),
        ("enable Fit", "did you mean NodeResourcesFit?"),
        (
            "weight ImageLocality=0",
            "reads the weight 0 as 1; to turn ImageLocality off, disable it",
        ),
        ("weight ImageLocality=3000000000", "to 2147483647"),
        ("reverse NodePorts", "NodePorts gives no score"),
        ("set NodeNumber.revers=true", "did you mean reverse?"),
        ("set NodeNumber.reverse=2", "reverse: invalid type"),
        ("set ImageLocality.x=1", "ImageLocality takes no args"),
        (
            "set InterPodAffinity.hardPodAffinityWeight=101",
            "Invalid value: 101: not in valid range [0, 100]",
        ),
        ("disable DefaultBinder", "at least one bind plugin is needed"),
    ] {
        let error = build(&Config::assumed(), flags).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn an_unknown_plugin_of_the_config_can_be_disabled() {
    let config = parse(&format!(
        "{HEADER}profiles: [{{plugins: {{filter: {{enabled: [{{name: Own}}]}}}}}}]"
    ))
    .unwrap();
    assert!(build(&config, "disable Own").unwrap().caveats.is_empty());
    assert!(build(&config, "weight Own=2").is_err());
}

#[test]
fn an_edit_survives_the_shell() {
    for value in [
        json!("true"),
        json!("a b"),
        json!("it's"),
        json!(""),
        json!({"node-1": "Error"}),
        json!(5),
    ] {
        let edit = Edit::Set { plugin: "Own".into(), path: "a.b".into(), value };
        assert_eq!(Edit::parse_set(&shlex::split(&edit.to_string()).unwrap()[1]), Ok(edit));
    }
}

#[test]
fn an_export_leaves_out_what_a_stock_scheduler_lacks() {
    let edits = edits("set NodeNumber.reverse=true; reverse TaintToleration");
    let export = |extras| {
        Config::assumed().export(&Registry::builtin(), &Release::default(), &edits, extras).unwrap()
    };
    let (stock, whole) = (export(false), export(true));
    assert_eq!(stock.json["profiles"], json!([{"schedulerName": "default-scheduler"}]));
    assert!(
        stock.notices[0].contains("the reversal of TaintToleration")
            && stock.notices[1].contains("NodeNumber")
    );
    assert!(stock.yaml.starts_with("# Only assumed"));
    assert_eq!(whole.notices[1], "A stock kube-scheduler refuses to start with NodeNumber.");
}

const FLAGS: &[&str] = &[
    "disable NodeAffinity",
    "enable NodeAffinity",
    "weight NodeAffinity=6",
    "disable NodeResourcesFit",
    "reverse NodeResourcesFit",
    "weight NodeResourcesBalancedAllocation=3",
    "set NodeResourcesFit.scoringStrategy.type=RequestedToCapacityRatio",
    "set InterPodAffinity.hardPodAffinityWeight=0",
    "reverse NodeNumber",
    "set FakePermit.status.code=Wait",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn an_export_read_back_runs_what_the_edits_ran(
        preset in prop::sample::select(&["default", "openshift-no-scoring", "openshift-high-node-utilization", "aks"][..]),
        flags in prop::collection::vec(prop::sample::select(FLAGS), 0..6),
        in_full: bool,
    ) {
        let (registry, flags) = (Registry::builtin(), flags.join(";"));
        let config = Config::preset(preset, &registry).unwrap();
        let write = if in_full { Config::export_in_full } else { Config::export };
        let export = write(&config, &registry, &Release::default(), &edits(&flags), true).unwrap();
        let again = build(&parse(&export.yaml).unwrap(), "").unwrap();
        prop_assert_eq!(summary(&again), summary(&build(&config, &flags).unwrap()));
    }
}
