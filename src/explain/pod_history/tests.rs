use std::sync::Arc;

use itertools::Itertools;

use super::*;
use crate::{
    framework::Registry,
    model::Kind,
    scenario::{Choices, Replay},
    source::timeline::Timeline,
    testing::{
        self,
        script::{Script, at, node, pod, refused},
    },
};

fn choices() -> Choices {
    Choices::new(Arc::new(Registry::builtin()))
}

/// The same from memory and from a file. A line for each entry of the pod that has the name then.
fn history(script: &Script, name: &str, second: f64) -> Vec<String> {
    let tell = |timeline: Timeline| {
        let scenario = choices().scenario(&timeline.data_at(at(second)).unwrap()).unwrap();
        let pod = testing::pod(&scenario.cluster, name);
        let entries = PodHistory::of(&timeline, &scenario, &[pod]).unwrap().remove(0).entries;
        let line = |it: &Entry| {
            let second = it.at.duration_since(at(0.0)).as_secs_f64();
            match &it.happening {
                Happening::Failed { cause: Some(cause), .. } => {
                    format!("{second} {}", cause.root.code())
                }
                _ => format!("{second} {} {}", it.title(), it.summary()).trim().to_owned(),
            }
        };
        entries.iter().map(line).collect_vec()
    };
    let from_file = tell(script.in_a_file());
    assert_eq!(from_file, tell(script.in_memory()));
    from_file
}

#[test]
fn the_change_that_lets_a_pod_in_is_the_last_after_which_it_fits() {
    let tainted = node("b", 4, "taints: [{key: starting, effect: NoSchedule}]");
    let mut script = Script::new(&(node("a", 2, "") + &pod("old", 1, "a")));
    script.put(1.0, &pod("web", 2, "")).put(1.1, &refused("web", 2, "no cpu"));
    // Room that another pod takes first does not count.
    script.delete(5.0, &pod("old", 1, "a")).put(5.1, &pod("other", 1, "a"));
    script.put(900.0, &tainted).put(901.0, &refused("web", 2, "no cpu, and a taint"));
    script.put(2000.0, &node("b", 4, "")).put(2000.5, &node("c", 1, ""));
    script.put(2003.0, &pod("web", 2, "b")).delete(2100.0, &pod("web", 2, "b")).flush(2200.0);
    assert_eq!(
        history(&script, "web", 2.0),
        [
            "1 Created",
            "1.1 insufficient-cpu",
            "901 insufficient-cpu",
            "2000 Let in Node b lost the taint starting:NoSchedule.",
            "2003 Placed On b, which ranked first.",
            "2100 Gone It finished or was deleted.",
        ]
    );
    let gone = gone_pods(&script.in_a_file(), "").unwrap();
    let gone = gone.iter().map(|(key, last)| format!("{key} {last}")).join(", ");
    assert_eq!(
        gone,
        "default/web 2026-03-01T03:34:59.999999Z, default/old 2026-03-01T03:00:04.999999Z"
    );
}

#[test]
fn one_change_is_found_among_thousands_and_long_before_the_bind() {
    let mut script =
        Script::new(&(node("a", 2, "") + &pod("old", 1, "a") + &refused("web", 2, "no")));
    let noise = |it| format!("- {{kind: Service, metadata: {{name: s{it}}}}}\n");
    script.put(99.0, &(0..2500).map(noise).join("")).delete(100.0, &pod("old", 1, "a"));
    script.put(101.0, &noise(9999)).put(9000.0, &pod("web", 2, "a")).flush(9001.0);
    assert_eq!(
        history(&script, "web", 9001.0)[..3],
        [
            "0 Already there It had been waiting since before the start.",
            "0 insufficient-cpu",
            "100 Let in Pod default/old left a.",
        ]
    );
}

#[test]
fn what_happens_in_a_gap_has_no_time_of_its_own() {
    let mut script = Script::new(&(node("a", 2, "unschedulable: true") + &refused("web", 1, "no")));
    script
        .lose(10.0, Kind::Pod)
        .flush(11.0)
        .put(59.0, &node("a", 2, ""))
        .put(59.5, &pod("web", 1, "a"));
    script.regain(60.0, Kind::Pod).flush(61.0);
    let entries = history(&script, "web", 61.0);
    assert!(entries[3].contains("On a. whynode cannot reproduce that cycle."), "{entries:?}");
    assert!(entries[2].starts_with("59 Let in Node a was uncordoned. That was at some time in the gap from 03:00:10 to 03:01:00"), "{entries:?}");
}

#[test]
fn a_change_and_a_failure_that_show_out_of_order_are_put_in_order() {
    let start = node("a", 2, "unschedulable: true") + &pod("web", 1, "");
    let mut late_node = Script::new(&start);
    late_node.put(5.0, &pod("web", 1, "a")).put(5.1, &node("a", 2, "")).flush(6.0);
    assert_eq!(history(&late_node, "web", 6.0)[1], "4.999999 Let in Node a was uncordoned.");

    let mut late_failure = Script::new(&start);
    late_failure.put(5.0, &node("a", 2, "")).put(5.1, &refused("web", 1, "no")).flush(6.0);
    let entries = history(&late_failure, "web", 6.0);
    assert!(entries[1].starts_with("4.999999 ") && !entries[1].contains("Failed"), "{entries:?}");
    assert_eq!(entries[2], "5 Let in Node a was uncordoned.");
}

#[test]
fn pods_of_one_name_have_a_history_each() {
    let second = |text: String| text.replace("uid: db", "uid: again");
    let mut script = Script::new(&(node("a", 2, "") + &pod("db", 1, "a")));
    script.put(5.0, &second(pod("db", 1, ""))).put(6.0, &second(pod("db", 1, "a"))).flush(7.0);
    assert_eq!(history(&script, "db", 1.0).last().unwrap(), "5 Gone It finished or was deleted.");
    assert_eq!(history(&script, "db", 7.0), ["5 Created", "6 Placed On a, which ranked first."]);
}

/// `first` takes the larger node, which leaves `second` the other. Their binds show the other way round.
fn crossed_binds() -> Script {
    let mut script = Script::new(&(node("large", 8, "") + &node("small", 6, "")));
    script.put(1.0, &pod("first", 4, "")).put(1.001, &pod("second", 1, ""));
    script.put(1.01, &pod("second", 1, "small")).put(1.011, &pod("first", 4, "large"));
    script.put(2.0, &pod("third", 1, "")).put(2.001, &node("huge", 64, ""));
    script.put(2.002, &pod("third", 1, "small")).flush(3.0);
    script
}

#[test]
fn a_cycle_is_judged_from_what_the_scheduler_can_have_seen() {
    let placed = |name| history(&crossed_binds(), name, 3.0).pop().unwrap();
    assert_eq!(placed("first"), "1.011 Placed On large, which ranked first.");
    assert!(
        placed("second")
            .ends_with("ranked first, with the binds around it taken in the order of the queue.")
    );
    assert!(placed("third").ends_with("the changes around the bind in another order."));
}

fn replay(timeline: &Timeline, preset: &str) -> (String, Replay) {
    let (data, mut other) = (timeline.data_at(timeline.end()).unwrap(), choices());
    other.config = Some(crate::config::Config::preset(preset, &other.registry).unwrap());
    let [recorded, other] = [choices(), other].map(|it| it.scenario(&data).unwrap().scheduler);
    let replay = Replay::of(timeline, &recorded, Some(&other)).unwrap();
    (replay.pods.iter().map(|it| it.node.clone().unwrap()).join(" "), replay)
}

#[test]
fn a_replay_moves_pods_only_where_the_config_makes_a_difference() {
    let mut script = crossed_binds();
    script.put(4.0, &pod("odd", 1, "")).put(4.1, &pod("odd", 1, "large")).flush(5.0);
    let (nodes, same) = replay(&script.in_a_file(), "default");
    assert_eq!((nodes.as_str(), same.unexplained), ("large small small large", 1));
    assert_eq!(replay(&script.in_a_file(), "most-allocated").0, "small small small large");
}

#[test]
fn a_replayed_pod_whose_node_goes_waits_for_another() {
    let mut script = Script::new(&(node("large", 8, "") + &node("small", 2, "")));
    script.put(1.0, &pod("web", 1, "")).put(1.1, &pod("web", 1, "large"));
    script.delete(5.0, &node("small", 2, "")).put(9.0, &pod("huge", 8, "")).flush(10.0);
    let timeline = script.in_memory();
    let (nodes, replay) = replay(&timeline, "most-allocated");
    assert_eq!(nodes, "small");
    assert_eq!(testing::pod(&replay.cluster, "web").node_name, "large");
    assert_eq!(replay.verdict(&timeline, |_| true), crate::insight::Verdict::Unknown);
}

#[test]
fn an_earlier_pod_of_the_name_is_pointed_to_at_the_moment_that_it_waited() {
    let second = |text: String| text.replace("uid: db", "uid: again");
    let mut script = Script::new(&(node("a", 2, "") + &pod("web", 1, "a")));
    script.put(1.0, &refused("db", 2, "no cpu")).put(4.0, &pod("db", 2, "a"));
    script.delete(5.0, &pod("db", 2, "a")).put(6.0, &second(pod("db", 1, "a"))).flush(7.0);
    let timeline = script.in_a_file();
    let scenario = choices().scenario(&timeline.data_at(at(7.0)).unwrap()).unwrap();
    let pod = testing::pod(&scenario.cluster, "db");
    let waited = unschedulable_pods(&timeline, |_| true).unwrap();
    assert_eq!(waited, [pod.key()]);
    let others = PodHistory::of(&timeline, &scenario, &[pod]).unwrap()[0].other_lives();
    let end = "and waited for a node. See it with --at 2026-03-01T03:00:03.999999Z";
    assert!(others.len() == 1 && others[0].ends_with(end), "{others:?}");
}

#[test]
fn a_victims_history_names_its_preemptor() {
    let event = "- {kind: Event, metadata: {name: e}, reason: Preempted, reportingComponent: default-scheduler, \
        involvedObject: {kind: Pod, namespace: default, name: old, uid: old}, related: {kind: Pod, namespace: ml, name: big}}\n";
    let mut script = Script::new(&(node("a", 2, "") + &pod("old", 1, "a")));
    script.delete(5.0, &pod("old", 1, "a")).put(5.1, event).flush(9.0);
    assert_eq!(history(&script, "old", 2.0)[1], "5 Gone It was preempted to make room for ml/big.");
}
