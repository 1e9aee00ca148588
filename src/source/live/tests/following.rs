use super::*;
use crate::{
    model::{Lease, Object, Time},
    source::{
        Update,
        timeline::{MemoryLog, Timeline},
    },
};

const NEW_POD: &str = "[{kind: Pod, metadata: {namespace: web, name: d}}]";
const OLD_POD: &str = "[{kind: Pod, metadata: {namespace: shop, name: a}}]";
const CHANGED_PODS: &str = "shop/b web/c web/d";

fn following() -> (Rig, Watcher) {
    let rig = Rig::new(CLUSTER);
    let watcher = rig.watch();
    watcher.until_live_with(ALL_PODS);
    (rig, watcher)
}

/// Takes the server away while the pods change.
fn change_unseen(rig: &Rig, watcher: &Watcher) {
    rig.server.script(always(|_| true, Answer::HangUp));
    rig.server.break_watches();
    rig.server.put(NEW_POD);
    rig.server.delete(OLD_POD);
    assert_eq!(pods(&watcher.until_retrying("cannot connect").data), ALL_PODS);
}

#[test]
fn changes_arrive_over_one_list_and_one_watch() {
    let (rig, watcher) = following();
    rig.server.put(NEW_POD);
    rig.server.delete(OLD_POD);
    watcher.until_live_with(CHANGED_PODS);
    assert_eq!(rig.server.requests(|it| it.lists("/pods") || it.watches("/pods")).len(), 2);
}

#[test]
fn pending_pods_show_while_the_rest_is_loading() {
    let rig = Rig::new(CLUSTER);
    rig.server.script(always(|it| it.lists("/pods"), Answer::Hang));
    let state =
        rig.watch().until(|it| it.progress.waiting == [Kind::Pod] && pods(&it.data) == "shop/b");
    assert_eq!(state.health, Health::Loading);
    assert_eq!(state.data.cluster.gap(Kind::Pod), Some("pods are still loading"));
    assert_eq!(state.progress.to_string(), "6 of 7 kinds, 2 objects; reading pods");
}

#[test]
fn a_server_that_comes_up_late_is_waited_for() {
    let rig = Rig::new(CLUSTER);
    rig.server.script(always(|_| true, Answer::Status(503)));
    let watcher = rig.watch();
    watcher.until_retrying("503");
    rig.server.behave();
    watcher.until_live_with(ALL_PODS);
}

#[test]
fn after_an_outage_the_watch_resumes_without_a_list() {
    let (rig, watcher) = following();
    change_unseen(&rig, &watcher);
    rig.server.behave();
    watcher.until_live_with(CHANGED_PODS);
    assert_eq!(rig.server.requests(|it| it.lists("/pods")).len(), 1);
}

#[test]
fn an_expired_watch_leads_to_a_new_list() {
    for is_refused_outright in [false, true] {
        let (rig, watcher) = following();
        change_unseen(&rig, &watcher);
        rig.server.compact();
        rig.server.script(first(
            is_refused_outright.into(),
            |it| it.watches("/pods"),
            Answer::Status(410),
        ));
        watcher.until_live_with(CHANGED_PODS);
        assert_eq!(rig.server.requests(|it| it.lists("/pods")).len(), 2);
    }
}

#[test]
fn half_of_a_later_list_is_never_shown() {
    let (rig, watcher) = following();
    change_unseen(&rig, &watcher);
    rig.server.put("[{kind: Pod, metadata: {namespace: a, name: on-the-first-page}}]");
    rig.server.compact();
    let mut broken = first(1, |it| it.lists("/pods"), Answer::BreakMidway);
    rig.server.script(move |it| broken(it).or(it.has("continue=").then_some(Answer::Status(500))));
    assert_eq!(pods(&watcher.until_retrying("pods: the server answers 500").data), ALL_PODS);
}

#[test]
fn an_upgrade_changes_the_release() {
    let (rig, watcher) = following();
    change_unseen(&rig, &watcher);
    rig.server.compact();
    rig.server.script(always(
        |it| it.has("/version"),
        Answer::Body(r#"{"gitVersion": "v1.34.1"}"#.into()),
    ));
    watcher.until(|it| it.data.cluster.release().version().minor == 34);
}

#[test]
fn rights_that_are_taken_and_given_back_are_followed() {
    let (rig, watcher) = following();
    rig.server.script(always(|it| it.has("/nodes"), Answer::Status(403)));
    rig.server.break_watches();
    let state =
        watcher.until(|it| it.data.cluster.gap(Kind::Node) == Some("you may not list nodes"));
    assert_eq!(state.data.cluster.nodes().len(), 0);
    rig.server.behave();
    watcher.until(|it| it.data.cluster.gaps().count() == 0 && it.data.cluster.nodes().len() == 1);
}

#[test]
fn a_list_without_a_watch_is_not_called_live() {
    let rig = Rig::new(CLUSTER);
    rig.server.script(always(|it| it.watches("/nodes"), Answer::Status(403)));
    assert_eq!(rig.watch().until_retrying("you may not watch nodes").data.cluster.nodes().len(), 1);
}

#[test]
fn an_undecodable_update_is_warned_of_until_it_is_mended() {
    let (rig, watcher) = following();
    rig.server.put("[{kind: Pod, metadata: {namespace: shop, name: a}, spec: {tolerations: 3}}]");
    assert!(
        caveats(&watcher.until_live_with("shop/b web/c").data)
            .starts_with("Pod shop/a cannot be decoded")
    );
    rig.server.put(OLD_POD);
    assert_eq!(caveats(&watcher.until_live_with(ALL_PODS).data), "");
}

#[test]
fn a_bind_is_a_placement_with_the_cluster_from_before() {
    let (rig, watcher) = following();
    rig.server.put(
        "- {kind: Pod, metadata: {namespace: shop, name: b}, spec: {nodeName: n1}}
- {kind: Pod, metadata: {namespace: shop, name: static}, spec: {nodeName: n1}}",
    );
    watcher.until_live_with("shop/a shop/b shop/static web/c");
    let [placement] = &watcher.feed.take_placements()[..] else { panic!("expected one") };
    assert_eq!(
        (placement.pod.name(), placement.node.as_str(), placement.crowded),
        ("b", "n1", false)
    );
    assert_eq!((placement.pod.is_placed(), placement.before.pending().len()), (false, 1));
    assert!(watcher.feed.take_placements().is_empty());
}

#[test]
fn a_flood_of_binds_is_crowded_and_bounded() {
    let (rig, watcher) = following();
    let pods = |spec: &str| {
        (0..200)
            .map(|it| {
                format!(
                    "- {{kind: Pod, metadata: {{namespace: z, name: p{it}}}, spec: {{{spec}}}}}"
                )
            })
            .join("\n")
    };
    rig.server.put(&pods(""));
    rig.server.put(&pods("nodeName: n1"));
    watcher.until(|it| {
        it.data.cluster.count(Kind::Pod) == 203 && it.data.cluster.pending().len() == 1
    });
    let placements = watcher.feed.take_placements();
    assert_eq!((placements.len(), placements.last().unwrap().pod.name()), (128, "p199"));
    assert!(placements.iter().any(|it| it.crowded));
}

fn lease(seconds: u32, renewed: Time) -> String {
    let spec = format!("{{leaseDurationSeconds: {seconds}, renewTime: '{renewed}'}}");
    format!(
        "[{{kind: Lease, metadata: {{namespace: kube-system, name: kube-scheduler}}, spec: {spec}}}]"
    )
}

fn renew_time(state: &LiveState) -> Option<Time> {
    state.data.cluster.all::<Lease>().next()?.spec.renew_time
}

#[test]
fn renewals_and_heartbeats_wake_no_one() {
    let heartbeat = |second: u32| {
        let ready = format!(
            "{{type: Ready, status: 'True', lastHeartbeatTime: '2026-01-01T00:00:0{second}Z'}}"
        );
        format!("[{{kind: Node, metadata: {{name: n1}}, status: {{conditions: [{ready}]}}}}]")
    };
    let rig = Rig::new(CLUSTER);
    rig.server.put(&heartbeat(0));
    rig.server.put(&lease(600, Time::now()));
    let watcher = rig.watch();
    let before = watcher.until_live_with(ALL_PODS);
    // The wake for that state may still be on its way.
    while watcher.wakes.recv_timeout(Duration::from_millis(300)).is_ok() {}

    rig.server.put(&lease(600, Time::now()));
    rig.server.put(&heartbeat(1));
    assert!(watcher.wakes.recv_timeout(Duration::from_millis(300)).is_err());
    assert!(watcher.feed.latest().data.cluster.is_same_as(&before.data.cluster));
}

#[test]
fn a_lease_shows_its_age_only_once_renewals_stop() {
    let (long_ago, skewed) = (Time::UNIX_EPOCH, Time::from_second(5).unwrap());
    let rig = Rig::new(&lease(600, long_ago));
    let watcher = rig.watch();
    assert_eq!(renew_time(&watcher.until_live_with("")), Some(long_ago));
    rig.server.put(&lease(600, skewed));
    watcher.until(|it| renew_time(it).is_none());
    let last = Time::now();
    rig.server.put(&lease(1, last));
    watcher.until(|it| renew_time(it) == Some(last));
}

#[test]
fn dropping_the_feed_ends_its_thread() {
    let (_rig, Watcher { feed, wakes }) = following();
    drop(feed);
    let end = std::iter::repeat_with(|| wakes.recv_timeout(FOREVER)).find_map(Result::err);
    assert_eq!(end, Some(mpsc::RecvTimeoutError::Disconnected));
}

#[test]
fn a_follower_gets_a_second_list_as_one_moment_within_an_outage() {
    let rig = Rig::new(CLUSTER);
    let (connection, mut log) = (Connection::open(&rig.options).unwrap(), None::<MemoryLog>);
    let take = |batch: Result<Batch, Progress>| {
        let Ok(batch) = batch else { return ControlFlow::Continue(()) };
        let of_pods =
            batch.outages.iter().find(|it| it.kind == Kind::Pod).map(|it| it.until.is_some());
        match &mut log {
            Some(log) => log.add(batch),
            None => {
                log = Some(MemoryLog::new(batch));
                rig.server.script(always(|_| true, Answer::HangUp));
                rig.server.break_watches();
            }
        }
        if of_pods == Some(false) {
            rig.server.put(NEW_POD);
            rig.server.delete(OLD_POD);
            rig.server.compact();
            rig.server.behave();
        }
        if of_pods == Some(true) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    connection.follow(&Rig::wanted(), &ReleaseChoice::default(), take).unwrap();

    let timeline = Timeline::new(log.unwrap());
    let (start, last) = timeline.span();
    let is_of_pods =
        |it: &Update| matches!(it, Update::Delete(Kind::Pod, _) | Update::Put(Object::Pod(_)));
    let moments =
        timeline.between(start, last).flatten().filter(|it| it.updates.iter().any(is_of_pods));
    let [moment] = &moments.collect_vec()[..] else { panic!("expected one") };
    assert!(moment.updates.len() == 2 && timeline.gap_at(moment.at).is_some(), "{moment:?}");
    let pods_at = |at| pods(timeline.store_at(at).unwrap().data());
    assert_eq!([start, last].map(pods_at), [ALL_PODS, CHANGED_PODS]);
}
