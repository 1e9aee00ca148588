use itertools::Itertools;

use crate::{
    config::{Config, Edit, build::Built},
    framework::{Code, Decisions, Point, Registration, Registry, Status},
    release::Release,
    testing::*,
};

fn parse(body: &str, registry: &Registry) -> Result<Config, String> {
    let text = format!("{{kind: Policy, apiVersion: v1, {body}}}");
    Config::parse(&text, "policy", registry).map_err(|error| error.to_string())
}

fn build(body: &str) -> Built {
    let registry = Registry::builtin();
    parse(body, &registry).unwrap().build(&registry, &Release::default(), &[]).unwrap()
}

fn filters(built: &Built) -> String {
    built.scheduler.profiles[0].at(Point::Filter).iter().map(|slot| slot.name()).join(" ")
}

fn scorers(built: &Built) -> String {
    let slots = built.scheduler.profiles[0].at(Point::Score);
    slots.iter().map(|slot| format!("{}={}", slot.name(), slot.weight)).join(" ")
}

fn says(built: &Built, text: &str) -> bool {
    built.caveats.iter().any(|caveat| caveat.text.contains(text))
}

const PREFERENCES: &str = "priorities: [
    {name: Fast, weight: 2, argument: {labelPreference: {label: ssd, presence: true}}},
    {name: Young, weight: W, argument: {labelPreference: {label: old}}}]";

#[test]
fn absent_lists_are_the_defaults_and_empty_ones_keep_the_mandatory_predicates() {
    assert!(
        scorers(&build("")).contains("NodePreferAvoidPods=10000 NodeResourcesBalancedAllocation=1")
    );
    let bare = build("predicates: [], priorities: []");
    assert_eq!(
        (filters(&bare), scorers(&bare)),
        ("NodeUnschedulable TaintToleration".into(), "".into())
    );
}

#[test]
fn predicates_run_in_a_fixed_order() {
    let built = build(
        "predicates: [{name: MatchInterPodAffinity}, {name: PodFitsResources}, {name: HostName},
                      {name: Ssd, argument: {labelsPresence: {labels: [ssd], presence: true}}}]",
    );
    assert_eq!(
        filters(&built),
        "NodeUnschedulable NodeName NodeResourcesFit TaintToleration NodeLabel InterPodAffinity"
    );
}

#[test]
fn both_spread_priorities_make_one_plugin_with_the_weight_of_even_spreading() {
    let both = "priorities: [{name: SelectorSpreadPriority, weight: 9}, {name: EvenPodsSpreadPriority, weight: 2}]";
    assert_eq!(scorers(&build(both)), "PodTopologySpread=2");
}

#[test]
fn label_preferences_share_a_plugin_unless_their_weights_differ() {
    assert_eq!(scorers(&build(&PREFERENCES.replace('W', "2"))), "NodeLabel=4");
    let lenient = build(&PREFERENCES.replace('W', "5"));
    assert_eq!(scorers(&lenient), "Fast=2 Young=5");
    assert!(says(
        &lenient,
        "has a different weight with \"Fast\"), so it runs by the rules of 1.15"
    ));
    assert!(!says(&lenient, "not evaluated"));
}

#[test]
fn names_that_only_the_old_registry_has_are_accepted_with_a_notice() {
    let built = build(
        "predicates: [{name: CheckNodeCondition}],
         priorities: [{name: SelectorSpreadPriority, weight: 1}, {name: ResourceLimitsPriority, weight: 1}]",
    );
    assert_eq!(scorers(&built), "ResourceLimitsPriority=1 SelectorSpread=1");
    assert!(says(
        &built,
        "ResourceLimitsPriority is not evaluated; it could change which node wins."
    ));
}

#[test]
fn a_built_in_name_hides_an_argument() {
    let built =
        build("predicates: [{name: HostName, argument: {serviceAffinity: {labels: [zone]}}}]");
    assert!(
        !filters(&built).contains("ServiceAffinity") && says(&built, "its argument is ignored")
    );
}

#[test]
fn what_both_registries_refuse_is_an_error() {
    for (body, problem) in [
        ("predicates: [{name: PodFitsResource}]", "did you mean PodFitsResources?"),
        (
            "predicates: [{name: Own, argument: {}}]",
            "exactly 1 predicate argument is required, numArgs: 0",
        ),
        (
            "priorities: [{name: RequestedToCapacityRatioPriority, weight: 1}]",
            "priority type not found",
        ),
        ("priorities: [{name: EqualPriority}]", "priorities[0].weight: Invalid value: 0"),
        ("hardPodAffinitySymmetricWeight: 101", "not in valid range [0-100]"),
        (
            "extenders: [{prioritizeVerb: rank, enableHttps: true, httpTimeout: 5}]",
            "extenders[0].weight",
        ),
    ] {
        let error = parse(body, &Registry::builtin()).unwrap_err();
        assert!(error.contains(problem), "{error}");
    }
}

#[test]
fn a_mandatory_filter_joins_every_policy_and_provider() {
    let mut registry = Registry::builtin();
    registry.register_mandatory(Registration::filter("Audit", |_, _| Status::SUCCESS)).unwrap();
    let provider = Config::preset("ClusterAutoscalerProvider", &registry).unwrap();
    for config in [parse("predicates: []", &registry).unwrap(), provider] {
        assert!(
            filters(&config.build(&registry, &Release::default(), &[]).unwrap())
                .ends_with(" Audit")
        );
    }
}

#[test]
fn checking_all_predicates_gives_every_reason_and_the_most_severe_code() {
    let cluster = cluster(
        "1.34",
        "
        - {kind: Node, metadata: {name: node}}
        - {kind: Pod, metadata: {name: pod}, spec: {nodeSelector: {disk: ssd}}}",
    );
    let status = |body| {
        let cycle =
            build(body).scheduler.run(&cluster, &pod(&cluster, "pod"), &Decisions::default());
        let status = &cycle.filtering.rejection(0).unwrap().status;
        (status.code(), status.message())
    };
    assert_eq!(status(""), (Code::Unschedulable, "Too many pods".into()));
    let all = "Too many pods, node(s) didn't match Pod's node affinity/selector";
    assert_eq!(
        status("alwaysCheckAllPredicates: true"),
        (Code::UnschedulableAndUnresolvable, all.into())
    );
}

#[test]
fn a_node_that_is_overcommitted_in_anything_takes_only_pods_without_requests() {
    let cluster = cluster(
        "1.34",
        "
        - {kind: Node, metadata: {name: node}, status: {allocatable: {pods: 9, cpu: 1, memory: 1Gi}}}
        - {kind: Pod, metadata: {name: hog}, spec: {nodeName: node, containers: [{resources: {requests: {memory: 2Gi}}}]}}
        - {kind: Pod, metadata: {name: cpu}, spec: {containers: [{resources: {requests: {cpu: 1}}}]}}
        - {kind: Pod, metadata: {name: nothing}}",
    );
    let run = |name| build("").scheduler.run(&cluster, &pod(&cluster, name), &Decisions::default());
    assert_eq!(run("nothing").best_names(), ["node"]);
    let cycle = run("cpu");
    assert_eq!(cycle.cell("NodeResourcesFit", "node").message(), "Insufficient memory");
    let (inspector, fit) = (crate::framework::Inspector::new(&cycle), "NodeResourcesFit");
    assert!(inspector.distance(fit, 0).is_finite() && inspector.remedies(fit, 0).is_empty());
    assert!(inspector.filter(fit, 0).headline.contains("memory"));
}

#[test]
fn the_export_converts_what_it_can_and_names_the_rest() {
    let (registry, release) = (Registry::builtin(), Release::default());
    let body = "predicates: [{name: GeneralPredicates}, {name: MaxEBSVolumeCount},
                             {name: Ssd, argument: {labelsPresence: {labels: [ssd], presence: true}}}],
                priorities: [{name: MostRequestedPriority, weight: 4}, {name: LeastRequestedPriority, weight: 1}]";
    let edits = [Edit::Weight("NodeResourcesMostAllocated".into(), 7)];
    let export =
        parse(body, &registry).unwrap().export(&registry, &release, &edits, false).unwrap();
    assert_eq!(
        export.notices,
        [
            "NodeResourcesMostAllocated became the scoringStrategy of NodeResourcesFit.",
            "The filter of NodeLabel became the addedAffinity of NodeAffinity.",
            "Left out: EBSLimits. NodeVolumeLimits counts those volumes now.",
            "Left out: NodeResourcesLeastAllocated, for which a stock kube-scheduler has no equivalent.",
        ]
    );
    let modern = Config::parse(&export.yaml, "export", &registry).unwrap();
    assert_eq!(scorers(&modern.build(&registry, &release, &[]).unwrap()), "NodeResourcesFit=7");
    assert!(
        export.yaml.contains("type: MostAllocated") && export.yaml.contains("operator: Exists")
    );
}
