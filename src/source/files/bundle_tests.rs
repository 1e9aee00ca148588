//! Dumps as tools write them, and dumps that are broken or partial.

use std::{fs, io::Write};

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use super::*;
use crate::{
    model::{Kind, Object},
    source::ConfigClue,
};

type Files = Vec<(&'static str, String)>;

fn stored(kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": namespace, "resourceVersion": "7"});
    let api_version = Kind::named(kind).unwrap().api_version();
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

fn node() -> Value {
    let mut node = stored("Node", "", "a", json!({}));
    node["status"] = json!({"nodeInfo": {"kubeletVersion": "v1.33.4"}});
    node
}

fn proxy() -> Value {
    stored("Pod", "kube-system", "proxy", json!({"nodeName": "a"}))
}

fn web() -> Value {
    stored("Pod", "shop", "web", json!({}))
}

fn bare(mut object: Value) -> Value {
    object.as_object_mut().unwrap().retain(|key, _| key != "kind" && key != "apiVersion");
    object
}

fn typed(kind: &str, items: impl IntoIterator<Item = Value>) -> String {
    let items = items.into_iter().map(bare).collect_vec();
    format!("{:#}\n", json!({"kind": format!("{kind}List"), "apiVersion": "v1", "items": items}))
}

fn plain(items: impl IntoIterator<Item = Value>) -> String {
    json!({"apiVersion": "v1", "items": items.into_iter().collect_vec(), "kind": "List"})
        .to_string()
}

fn whole() -> String {
    plain([node(), proxy(), web()])
}

fn load_path(path: &Path) -> Result<ClusterData, FileError> {
    let wanted = Wanted { kinds: Kind::ALL.iter().copied().collect(), ..Wanted::default() };
    load(&[path.to_owned()], &wanted, &ReleaseChoice::default())
}

fn load_file(bytes: impl AsRef<[u8]>) -> Result<ClusterData, FileError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    load_path(file.path())
}

fn load_folder(files: &Files) -> Result<ClusterData, FileError> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    load_path(folder.path())
}

fn tar(files: &Files) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        archive.append_data(&mut header, format!("top/{name}"), text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

fn zip(files: &Files) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, text) in files {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn objects(data: &ClusterData) -> Vec<Object> {
    data.cluster.objects().cloned().collect()
}

fn gaps(data: &ClusterData) -> Vec<Kind> {
    data.cluster.gaps().map(|(kind, _)| kind).collect()
}

fn assert_whole(data: Result<ClusterData, FileError>) {
    let data = data.unwrap();
    assert_eq!(objects(&data), objects(&load_file(whole()).unwrap()));
    assert_eq!(gaps(&data), []);
}

#[test]
fn each_layout_gives_the_same_cluster_packed_or_not() {
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "data": {"key": "hunter2"}});
    let must_gather = vec![
        ("cluster-scoped-resources/core/nodes/a.yaml", format!("---\n{}", node())),
        ("namespaces/kube-system/core/pods.yaml", typed("Pod", [proxy()])),
        ("namespaces/shop/pods/web/web.yaml", web().to_string()),
        ("namespaces/shop/core/secrets.yaml", secret.to_string().replace("}}", "")),
        (
            "namespaces/shop/pods/web/main/logs/current.log",
            stored("Pod", "x", "y", json!({})).to_string(),
        ),
        ("nodes/a/podresources.json", r#"{"pod_resources": ["#.to_owned()),
        ("monitoring/status.json", String::new()),
    ];
    let support_bundle = vec![
        ("cluster-resources/nodes.json", json!([bare(node())]).to_string()),
        ("cluster-resources/pods/kube-system.json", json!([bare(proxy())]).to_string()),
        ("cluster-resources/pods/shop.json", json!([bare(web())]).to_string()),
        ("cluster-resources/pods/services.json", "[]".to_owned()),
        ("cluster-resources/groups.json", r#"[{"name": "apps"}]"#.to_owned()),
    ];
    let velero = vec![
        ("resources/nodes/cluster/a.json", node().to_string()),
        ("resources/pods/namespaces/kube-system/proxy.json", proxy().to_string()),
        ("resources/pods/namespaces/shop/web.json", web().to_string()),
        ("resources/pods/v1-preferredversion/namespaces/shop/web.json", web().to_string()),
        ("resources/secrets/namespaces/shop/key.json", secret.to_string()),
    ];
    let insights = vec![
        ("config/node/a.json", bare(node()).to_string()),
        ("config/pod/kube-system/proxy.json", bare(proxy()).to_string()),
        ("config/pod/shop/web.json", bare(web()).to_string()),
        ("config/version.json", bare(stored("Node", "", "version", json!({}))).to_string()),
        ("config/pod/shop/._web.json", "\0".to_owned()),
    ];
    for files in [must_gather, support_bundle, velero, insights] {
        assert!(!format!("{:?}", load_folder(&files).unwrap().caveats).contains("hunter2"));
        assert_whole(load_folder(&files));
        for bytes in [tar(&files), gzip(&tar(&files)), zip(&files)] {
            assert_whole(load_file(bytes));
        }
    }
}

#[test]
fn the_logs_in_a_cluster_info_dump_are_dropped() {
    let log = |text: &str| {
        let about = "logs for container main of pod shop/web ====\n";
        format!("==== START {about}{text}==== END {about}")
    };
    let logs = log(&format!("---\n{}\n", stored("Pod", "x", "y", json!({}))))
        + &log("")
        + &log(&"x".repeat((1 << 16) - 9));
    let lists = [typed("Node", [node()]), typed("Pod", [proxy()]), typed("Pod", [web()])];
    for separator in [logs.clone(), format!("{logs}---\n"), logs.replace('\n', "\r\n")] {
        assert_whole(load_file(lists.join(&separator) + &logs));
    }
    let cut = load_file(lists.concat() + &logs[..70]).unwrap_err();
    assert!(matches!(cut.problem, Problem::CutOffInLog), "{cut}");
}

#[test]
fn a_simulator_export_brings_its_config() {
    let export = json!({
        "pods": [bare(proxy()), bare(web())], "nodes": [bare(node())], "pvs": null,
        "storageClasses": [], "schedulerConfig": {"profiles": []}, "namespaces": [],
    });
    let config = load_file(export.to_string()).unwrap().config;
    assert!(
        matches!(config, Some(ConfigClue::Read { text, .. }) if text.contains("KubeSchedulerC"))
    );
    assert_whole(load_file(export.to_string()));
}

#[test]
fn a_broken_file_is_named_and_costs_the_kinds_that_it_may_have_held() {
    let cut = |text: String| text[..text.len() - 30].to_owned();
    let cases: [(_, _, &[Kind]); 13] = [
        ("pods/shop.json", r#"{"kind": "Status", "code": 403}"#.to_owned(), &[Kind::Pod]),
        ("values.yaml", "services: []\nreplicas: 3\n".to_owned(), &[]),
        ("web.yaml", "apiVersion: v1\nmetadata: {name: web}\n".to_owned(), Kind::ALL),
        ("package.json", r#"{"name": "tools"}"#.to_owned(), &[]),
        ("notes.yaml", "todo: [ask\n\tand: more\n".to_owned(), &[]),
        ("pod.yaml", "kind: Pod\nmetadata:\n  name: {{ .Name }}\n{{- end }}\n".to_owned(), &[]),
        ("old.tar.gz", String::new(), &[]),
        ("shop/pods.json", cut(typed("Pod", [web()])), &[Kind::Pod]),
        ("pods.json", String::new(), &[Kind::Pod]),
        ("nodes.json", "error: You must be logged in".to_owned(), &[Kind::Node]),
        ("pvcs-errors.json", r#"{"shop": "forbidden"}"#.to_owned(), &[Kind::PersistentVolumeClaim]),
        ("odd.json", stored("Service", "shop", "odd", json!(3)).to_string(), &[Kind::Service]),
        ("more.json", cut(whole()), Kind::ALL),
    ];
    for (name, text, lost) in cases {
        let data = load_folder(&vec![("cluster.json", whole()), (name, text)]).unwrap();
        assert_eq!(gaps(&data), lost, "{name}");
        assert!(data.caveats.iter().any(|it| it.text.contains(name)), "{name}");
    }
}

#[test]
fn a_damaged_archive_or_a_bomb_is_refused() {
    let files = vec![("cluster.json", whole()), ("more.json", whole())];
    let (tar, zip) = (tar(&files), zip(&files));
    let (packed, first_entry) = (gzip(&tar), (tar.len() - 1024) / 2);
    for bytes in [&tar[..first_entry], &tar[..700], &packed[..packed.len() - 4], &zip[..200]] {
        let error = load_file(bytes).unwrap_err();
        assert!(matches!(error.problem, Problem::DamagedArchive), "{error}");
    }
    let mut header = tar::Header::new_gnu();
    header.set_path("big.log").unwrap();
    header.set_size(1 << 32);
    header.set_cksum();
    let bomb = [gzip(header.as_bytes()), gzip(&vec![0; 1 << 20]).repeat(4096)].concat();
    assert!(matches!(load_file(bomb).unwrap_err().problem, Problem::Expands));
}

#[test]
fn what_a_dump_leaves_out_is_a_gap() {
    let volumes = json!({"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]});
    let claimant = stored("Pod", "shop", "db", volumes);
    let mut reported = claimant.clone();
    reported["status"] = json!({"conditions": [{
        "type": "PodScheduled", "status": "False", "message": "persistentvolumeclaim \"data\" not found",
    }]});
    let placed = |namespace, node| stored("Pod", namespace, "p", json!({"nodeName": node}));
    let class = stored("StorageClass", "", "disk", json!({}));
    let (bare_node, shop) =
        (stored("Node", "", "a", json!({})), stored("Namespace", "", "shop", json!({})));
    let cases: [(_, &[Kind]); 10] = [
        (plain([node()]), &[Kind::Pod]),
        (plain([node(), web(), shop.clone()]), &[Kind::Pod]),
        (plain([bare_node.clone(), web()]), &[Kind::Pod]),
        (plain([bare_node, claimant.clone(), shop.clone()]), &[]),
        (plain([node(), placed("openshift-dns", "a"), web(), shop]), &[Kind::Pod]),
        (
            typed("Node", [node()])
                + &typed("Pod", [proxy()])
                + &typed("Pod", [placed("default", "a")]),
            &[Kind::Pod],
        ),
        (plain([node(), proxy(), placed("shop", "b")]), &[Kind::Node]),
        (plain([node(), proxy(), claimant.clone()]), &[Kind::PersistentVolumeClaim]),
        (plain([node(), proxy(), claimant, class]), &[]),
        (plain([node(), proxy(), reported]), &[]),
    ];
    for (text, lost) in cases {
        let data = load_file(&text).unwrap();
        assert_eq!(gaps(&data), lost, "{text}");
        let has_command = data.caveats.iter().any(|it| it.text.contains("run: kubectl get nodes,"));
        assert_eq!(has_command, !lost.is_empty(), "{text}");
    }
}

#[test]
fn a_kind_may_be_lacking_unless_it_was_listed() {
    let may_lack = |text: String| load_file(text).unwrap().cluster.may_lack(Kind::Service);
    assert!(may_lack(whole()));
    assert!(!may_lack(whole() + &typed("Service", [])));
    assert!(!may_lack(whole().replace("resourceVersion", "uid")));
}

#[test]
fn an_empty_file_is_refused_beside_others() {
    let files = [whole(), String::new()].map(|text| {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        file
    });
    let paths = files.each_ref().map(|file| file.path().to_owned());
    let error = load(&paths, &Wanted::default(), &ReleaseChoice::default()).unwrap_err();
    assert!(matches!(error.problem, Problem::Empty), "{error}");
}
