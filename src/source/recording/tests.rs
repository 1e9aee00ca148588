use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use itertools::Itertools;
use tempfile::TempDir;

use super::*;
use crate::{
    model::{Kind, Node, Pod, Time, storage::PersistentVolumeClaim},
    source::{
        ClusterData, Update,
        timeline::{Flaw, Log, MemoryLog, TimeError, Timeline},
    },
    testing::script::{Script, at},
};

fn node(number: usize) -> String {
    format!(
        "- {{kind: Node, metadata: {{name: secret-node-{number}, labels: {{secret-key: secret-value}}}}, \
         status: {{allocatable: {{cpu: 4, pods: 110}}}}}}\n"
    )
}

fn pod(number: usize, node: &str) -> String {
    format!(
        "- {{kind: Pod, metadata: {{name: secret-pod-{number}, namespace: secret-space, uid: secret-{number}}}, \
         spec: {{nodeName: '{node}', containers: [{{name: secret-app, image: secret-image}}]}}}}\n"
    )
}

/// Pods come, are placed and go, a second apart. Every 40th second, a second list replaces nodes.
fn churn(seconds: usize) -> Script {
    let placed = (1000..2200).map(|it| pod(it, "secret-node-0"));
    let mut script = Script::new(&(0..5).map(node).chain(placed).join(""));
    for second in 1..=seconds {
        let (time, number) = (second as f64, second / 3);
        match second % 3 {
            0 => script.put(time, &pod(number, "")),
            1 => script.put(time, &pod(number, "secret-node-1")),
            _ => script.delete(time, &pod(number.saturating_sub(2), "")),
        };
        match second % 40 {
            10 => _ = script.lose(time + 0.1, Kind::Node),
            12 => _ = script.put(time + 0.2, &(second..second + 9).map(node).join("")),
            13 => _ = script.regain(time + 0.3, Kind::Node),
            20 => {
                _ = script
                    .put(time + 0.4, &(900 + second..909 + second).map(|it| pod(it, "")).join(""))
            }
            _ => {}
        }
        if second % 4 == 0 {
            script.flush(time + 0.5);
        }
    }
    script.flush(seconds as f64 + 1.0);
    script
}

struct Recorded {
    path: PathBuf,
    _folder: TempDir,
}

impl Recorded {
    fn of(script: &Script, limits: Limits, redacts: bool) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("night.rec.gz");
        script.record(&path, limits, redacts);
        Self { path, _folder: folder }
    }

    fn open(&self) -> Timeline {
        open(&self.path, &Script::wanted(), &Default::default()).unwrap()
    }

    fn bytes(&self) -> Vec<u8> {
        std::fs::read(&self.path).unwrap()
    }

    fn with_bytes(&self, bytes: &[u8]) -> Timeline {
        std::fs::write(&self.path, bytes).unwrap();
        assert!(is_recording(&self.path));
        self.open()
    }

    fn text(&self) -> String {
        std::io::read_to_string(flate2::read::MultiGzDecoder::new(&self.bytes()[..])).unwrap()
    }
}

#[track_caller]
fn assert_real(script: &Script, data: &ClusterData) {
    let (at, real) = (data.taken.unwrap(), script.cluster_at(data.taken.unwrap()));
    assert!(
        data.cluster.objects().eq(real.objects()),
        "{:?} is not {real:?} at {at}",
        data.cluster
    );
    assert_eq!(data.cluster.release(), real.release());
}

#[test]
fn every_moment_reads_back_in_any_order_from_a_file_and_from_memory() {
    let script = churn(60);
    let limits = Limits { age: Some("80s".parse().unwrap()), bytes: None };
    let (file, mut random) = (Recorded::of(&script, limits, false), fastrand::Rng::with_seed(1));
    assert_eq!(file.text().matches(KIND).count(), 5, "later snapshots are part of the test");
    for timeline in [file.open(), script.in_memory()] {
        assert_eq!((timeline.start(), timeline.end()), (at(0.0), at(61.0)));
        for _ in 0..40 {
            let second = f64::from(random.u32(0..=610)) / 10.0;
            let is_gap = 10.1 < second && second < 13.3 || 50.1 < second && second < 53.3;
            match timeline.data_at(at(second)) {
                Ok(data) if !is_gap => assert_real(&script, &data),
                Err(TimeError::InGap { .. }) if is_gap => {}
                other => panic!("{second}: {other:?}"),
            }
        }
        let times: Vec<_> =
            timeline.between(at(19.0), at(21.0)).map_ok(|it| it.at).try_collect().unwrap();
        assert_eq!(times, [20.0, 20.4, 21.0].map(at));
        assert_eq!(timeline.change_before(at(21.0)).unwrap(), Some(at(20.4)));
    }
}

#[test]
fn cut_at_any_byte_it_opens_and_shows_only_a_state_that_existed() {
    let (script, mut random) = (churn(240), fastrand::Rng::with_seed(15));
    let limits = Limits { age: Some("600s".parse().unwrap()), bytes: None };
    let file = Recorded::of(&script, limits, false);
    let (bytes, whole) = (file.bytes(), file.open());
    let cuts =
        (0..100).map(|_| random.usize(4..bytes.len())).chain([4, 13, 45, 46, 47, bytes.len() - 1]);
    let (mut empty, mut ends) = (0, Vec::new());
    for cut in cuts.sorted() {
        let timeline = file.with_bytes(&bytes[..cut]);
        let data = timeline.data_at(timeline.end()).unwrap();
        if timeline.flaw() == Some(Flaw::NoSnapshot) {
            assert!(ends.is_empty() && data.cluster.objects().next().is_none(), "{cut}");
            assert!(
                data.cluster.gap(Kind::Pod).is_some() && data.cluster.gap(Kind::Node).is_some()
            );
            empty += 1;
            continue;
        }
        assert_eq!((timeline.flaw(), whole.gap_at(timeline.end())), (None, None), "{cut}");
        assert_real(&script, &data);
        ends.push(timeline.end());
    }
    assert!(ends.is_sorted() && ends.last() == Some(&whole.end()), "{ends:?}");
    assert!(empty > 5 && ends.iter().dedup().count() > 15, "{empty} {ends:?}");
}

#[test]
fn a_cut_frame_keeps_its_whole_changes() {
    let mut script = Script::new(&node(0));
    (1..=200).for_each(|it| _ = script.put(it as f64 / 100.0, &pod(it, "")));
    script.flush(3.0);
    let file = Recorded::of(&script, Limits::default(), false);
    let bytes = file.bytes();
    let timeline = file.with_bytes(&bytes[..bytes.len() - 300]);
    let data = timeline.data_at(timeline.end()).unwrap();
    assert!((100..200).contains(&data.cluster.count(Kind::Pod)), "{:?}", data.cluster);
    assert_real(&script, &data);
}

#[test]
fn damage_is_said_and_never_read_past() {
    let script = churn(60);
    let file = Recorded::of(&script, Limits::default(), false);
    let bytes = file.bytes();
    let zeroed = [&bytes[..bytes.len() - 900], &[0; 900]].concat();
    for (bytes, end) in [(zeroed, 0.0..60.0), (bytes.repeat(2), 61.0..61.1)] {
        let timeline = file.with_bytes(&bytes);
        let data = timeline.data_at(timeline.end()).unwrap();
        assert!((at(end.start)..at(end.end)).contains(&timeline.end()));
        assert!(data.caveats[0].text.contains("bytes are damaged"), "{:?}", data.caveats);
        assert_real(&script, &data);
    }
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..30 {
        let (mut flipped, place) = (bytes.clone(), bytes.len() - random.usize(1..4000));
        flipped[place] ^= 1 << random.u8(0..8);
        let timeline = file.with_bytes(&flipped);
        timeline.data_at(timeline.end()).iter().for_each(|data| assert_real(&script, data));
    }
}

#[test]
fn limits_drop_the_oldest_part() {
    let script = churn(600);
    let by_age =
        Recorded::of(&script, Limits { age: Some("200s".parse().unwrap()), bytes: None }, false);
    let timeline = by_age.open();
    assert!((at(340.0)..=at(401.0)).contains(&timeline.start()), "{}", timeline.start());

    let snapshot = Recorded::of(&churn(0), Limits::default(), false).bytes().len() as u64;
    let by_size = Recorded::of(&script, Limits { age: None, bytes: Some(snapshot * 5) }, false);
    assert!(by_size.bytes().len() as u64 <= snapshot * 5 && by_size.open().start() > at(0.0));
    for timeline in [timeline, by_size.open()] {
        assert_eq!(timeline.end(), at(601.0));
        for at in [timeline.nearest(timeline.start(), true), timeline.end()] {
            assert_real(&script, &timeline.data_at(at).unwrap());
        }
    }
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&by_size.path.metadata().unwrap()) & 0o77, 0);
    assert_eq!(by_size.path.parent().unwrap().read_dir().unwrap().count(), 1);
}

#[test]
fn sizes_read_as_people_type_them() {
    let sizes =
        ["500MB", "500m", "2 GiB", "64kb", "64Ki", "1.5G", "900"].map(|it| size(it).unwrap());
    assert_eq!(sizes, [500_000_000, 500_000_000, 2 << 30, 64_000, 64 << 10, 1_500_000_000, 900]);
    assert!(["", "0", "-1G", "6h"].iter().all(|it| size(it).is_err()));
}

#[test]
fn an_existing_file_is_left_alone() {
    let file = Recorded::of(&churn(1), Limits::default(), false);
    let (bytes, wanted) = (file.bytes(), Script::wanted());
    let refusal = Recorder::create(&file.path, &wanted, Limits::default(), false).err().unwrap();
    assert!(refusal.to_string().contains("exists already") && file.bytes() == bytes);
}

#[test]
fn redaction_leaks_no_name_and_keeps_each_the_same_throughout() {
    let script = churn(60);
    let file =
        Recorded::of(&script, Limits { age: Some("80s".parse().unwrap()), bytes: None }, true);
    assert!(!file.text().contains("secret"), "{}", file.text());
    let timeline = file.open();
    assert_eq!(timeline.gaps().len(), 2);
    let mut replayed = timeline.store_at(timeline.start()).unwrap();
    timeline.between(at(0.0), at(61.0)).for_each(|it| it.unwrap().apply_to(&mut replayed));
    let (last, real) =
        (file.open().data_at(at(61.0)).unwrap().cluster, script.cluster_at(at(61.0)));
    assert!(replayed.cluster().objects().eq(last.objects()));
    let loads =
        |it: &crate::cluster::Cluster| it.nodes().map(|it| it.pods().len()).sorted().collect_vec();
    assert_eq!((loads(&last), last.pending().len()), (loads(real), real.pending().len()));
}

#[test]
fn redaction_follows_a_rule_and_a_pod_that_come_after_what_they_name() {
    let mut script = Script::new(
        "- {kind: Node, metadata: {name: a, labels: {cores: '16'}}}
- {kind: PersistentVolumeClaim, metadata: {name: web-scratch}}",
    );
    let pod = "- {kind: Pod, metadata: {name: web}, spec: {volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {}}}], \
        affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: \
        [{matchExpressions: [{key: cores, operator: Gt, values: ['8']}]}]}}}}}";
    script.flush(1.0).put(2.0, pod).flush(3.0);
    let timeline = Recorded::of(&script, Limits::default(), true).open();
    let [before, after] = [1.0, 2.0].map(|it| timeline.data_at(at(it)).unwrap().cluster);
    let cores = |it: &crate::cluster::Cluster| {
        it.all::<Node>().next().unwrap().metadata.labels.iter().next().unwrap().1.clone()
    };
    assert!(cores(&before) != "16" && cores(&after) == "16");
    let pod = after.all::<Pod>().next().unwrap();
    let claims = after.all::<PersistentVolumeClaim>().map(|it| it.metadata.name.to_string());
    assert_eq!(claims.collect_vec(), [format!("{}-{}", pod.name(), pod.spec.volumes[0].name)]);
}

#[test]
fn a_kind_that_could_not_be_followed_is_unknown_for_that_time() {
    let mut script = Script::new(&node(0));
    script.lose(1.0, Kind::PersistentVolume).flush(1.5).regain(3.0, Kind::PersistentVolume);
    script.flush(4.0).lose(5.0, Kind::Pod).flush(9.0);
    let timeline = Recorded::of(&script, Limits::default(), false).open();
    let is_unknown =
        |it| timeline.data_at(at(it)).unwrap().cluster.gap(Kind::PersistentVolume).is_some();
    assert_eq!([0.5, 2.0, 3.0].map(is_unknown), [false, true, false]);
    assert_eq!(
        (timeline.end(), timeline.resolve(&"end".parse().unwrap()).unwrap()),
        (at(5.0), at(5.0))
    );
    assert!(matches!(timeline.resolve(&"-1s".parse().unwrap()), Err(TimeError::InGap { .. })));
}

#[test]
fn a_live_timeline_forgets_its_oldest_changes() {
    let mut script = Script::new(&node(0));
    let mut log = MemoryLog::new(script.batches.remove(0));
    for second in 1..=100 {
        let updates = vec![Update::Gap(Kind::Service, None); 1000];
        script.change(second.into(), updates).flush(second.into());
        log.add(script.batches.remove(0));
    }
    let kept: BTreeMap<Time, Arc<_>> =
        log.between(at(0.0), at(100.0)).map_ok(|it| (it.at, it)).try_collect().unwrap();
    assert_eq!((log.span(), kept.len()), ((at(45.0), at(100.0)), 55));
}

#[test]
fn a_line_may_be_large_but_no_object_larger_than_an_api_server_would_store() {
    let line = |objects: usize, values: usize| {
        let change = format!(r#"{{"put": {{"Pod": {{"a": [{}0]}}}}}}"#, "0,".repeat(values));
        let changes = vec![change; objects].join(",");
        lines::read_moment(&format!(r#"{{"at": "2026-01-01T00:00:00Z", "changes": [{changes}]}}"#))
    };
    assert_eq!(line(2, 800_000).unwrap().updates.len(), 2);
    assert!(line(1, 1_600_000).err().unwrap().to_string().contains("no API server would store"));
}
