use std::fs;

use super::*;
use crate::{model::CaveatCode, release::ReleaseChoice, source::files};

const CLUSTER: &str = "
{kind: Node, metadata: {name: a}, status: {capacity: {cpu: 4, pods: 9}, nodeInfo: {kubeletVersion: v1.33.2}}}
---
kind: Pod
metadata: {name: web, annotations: {note: hunter2}}
spec: {containers: [{name: app, command: [hunter2], env: [{name: PASSWORD, value: hunter2}]}]}
---
{kind: Secret, metadata: {name: hunter2}}";

fn wanted(kinds: &[Kind]) -> Wanted {
    Wanted { kinds: kinds.iter().copied().collect(), ..Wanted::default() }
}

fn load(bytes: impl AsRef<[u8]>, choice: &ReleaseChoice) -> Result<ClusterData, FileError> {
    files::load_bytes("f", bytes.as_ref(), &wanted(Kind::ALL), choice)
}

fn text_of(data: &ClusterData, kinds: &[Kind]) -> String {
    let (mut bytes, mut text) = (Vec::new(), String::new());
    write(&mut bytes, data, &wanted(kinds)).unwrap();
    GzDecoder::new(bytes.as_slice()).read_to_string(&mut text).unwrap();
    text
}

fn plain() -> ClusterData {
    load(CLUSTER, &ReleaseChoice::default()).unwrap()
}

#[test]
fn a_snapshot_brings_back_the_objects_and_all_that_was_known_about_them() {
    let gates = vec!["PodLevelResources=true".parse().unwrap()];
    let mut original = load(CLUSTER, &ReleaseChoice { version: None, gates }).unwrap();
    original.cluster.set_gap(Kind::CsiNode, Some("forbidden"));
    original.taken = Some("2025-03-01T09:00:00Z".parse().unwrap());
    original.config = Some(ConfigClue::Inferred { preset: "aks".into(), reason: "a label".into() });
    original.caveats.push(Caveat::new(CaveatCode::UnreadableKind, "No CSINodes."));

    let again = load(text_of(&original, Kind::ALL), &ReleaseChoice::default()).unwrap();
    assert!(again.cluster.objects().eq(original.cluster.objects()));
    assert!(again.cluster.gaps().eq(original.cluster.gaps()));
    assert_eq!(again.cluster.release(), original.cluster.release());
    assert_eq!(
        (again.taken, again.config, again.caveats),
        (original.taken, original.config, original.caveats)
    );
}

#[test]
fn it_holds_no_environment_command_secret_or_stray_annotation() {
    let text = text_of(&plain(), Kind::ALL);
    assert!(text.contains(r#""name":"web""#) && !text.contains("hunter2"), "{text}");
}

#[test]
fn a_kind_that_was_not_saved_is_unknown_and_not_empty() {
    let again = load(text_of(&plain(), &[Kind::Service]), &ReleaseChoice::default()).unwrap();
    assert_eq!(again.cluster.gap(Kind::Service), None);
    assert_eq!(again.cluster.gap(Kind::CsiNode), Some("the snapshot holds no csinodes"));
}

#[test]
fn a_newer_or_cut_off_snapshot_is_refused() {
    let text = text_of(&plain(), Kind::ALL);
    let refusal = |text: &str| load(text, &ReleaseChoice::default()).unwrap_err().to_string();
    assert!(refusal(&text.replace(r#""version":1"#, r#""version":2"#)).contains("has format 2"));
    let (all_but_one, _) = text.trim_end().rsplit_once('\n').unwrap();
    assert_eq!(refusal(all_but_one), "f: the snapshot is cut off, 1 object short");
}

#[test]
fn saving_replaces_only_a_snapshot_and_leaves_nothing_beside_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cluster.json.gz");
    fs::write(&path, "notes").unwrap();
    assert!(save(&path, &plain(), &wanted(Kind::ALL)).is_err());
    assert_eq!(fs::read(&path).unwrap(), b"notes");
    fs::write(&path, "").unwrap();
    save(&path, &plain(), &wanted(&[])).unwrap();
    save(&path, &plain(), &wanted(Kind::ALL)).unwrap();
    assert_eq!(
        load(fs::read(&path).unwrap(), &ReleaseChoice::default()).unwrap().cluster.pending().len(),
        1
    );
    assert!(save(folder.path(), &plain(), &wanted(Kind::ALL)).is_err());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
