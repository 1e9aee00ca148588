use std::{fs, io::Write};

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use super::*;
use crate::model::{CaveatCode, Kind, Object, Pod};

const CLEAN: &str = r#"apiVersion: v1
kind: Node
metadata: {name: a, labels: {disk: ssd}}
status: {capacity: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  nodeSelector: {disk: ssd}
  containers: [{name: app, image: app, resources: {requests: {cpu: 500m}}}]
"#;

fn everything() -> Wanted {
    Wanted { kinds: Kind::ALL.iter().copied().collect(), ..Wanted::default() }
}

fn read(bytes: impl AsRef<[u8]>) -> Result<ClusterData, FileError> {
    load_bytes("f", bytes.as_ref(), &everything(), &ReleaseChoice::default())
}

fn objects(data: &ClusterData) -> Vec<Object> {
    data.cluster.objects().cloned().collect()
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    read(bytes).unwrap_err().to_string()
}

fn warnings(text: &str) -> Vec<String> {
    read(text).unwrap().caveats.into_iter().map(|it| it.text).collect()
}

fn clean_values() -> [Value; 2] {
    let documents = parse_documents("f", CLEAN).unwrap();
    [0, 1].map(|index| serde_json::from_str(&documents[index].json).unwrap())
}

fn without_kind(mut object: Value) -> Value {
    object.as_object_mut().unwrap().retain(|key, _| key != "kind" && key != "apiVersion");
    object
}

fn stored(kind: &str, name: &str, revision: u32, rest: Value) -> String {
    let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "resourceVersion": revision.to_string()}});
    if kind != "Node" {
        object["metadata"]["namespace"] = "kube-system".into();
    }
    object.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
    object.to_string()
}

fn gzip(text: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_way_to_save_a_cluster_gives_the_same_objects() {
    let [node, pod] = clean_values();
    let (bare_node, bare_pod) = (without_kind(node.clone()), without_kind(pod.clone()));
    let list = json!({"apiVersion": "v1", "items": [node, pod], "kind": "List"});
    let yaml_list =
        |item: &Value, kind: &str| format!("apiVersion: v1\nitems:\n- {item}\nkind: {kind}\n");
    let texts = [
        list.to_string(),
        format!("{list:#}"),
        json!([node, pod]).to_string(),
        json!({"kind": "List", "items": [list, null]}).to_string(),
        format!("{node}{pod}"),
        format!("{node:#}\n{pod:#}\n"),
        format!("{node}\n---\n{pod}\n"),
        format!("--- {node}\n--- # the pod\n{pod}\n"),
        format!(
            r#"{{"kind": "NodeList", "items": [{bare_node}]}} {{"items": [{bare_pod:#}], "kind": "PodList"}}"#
        ),
        yaml_list(&bare_node, "NodeList") + "---\n" + &yaml_list(&bare_pod, "PodList"),
        yaml_list(&node, "List") + &yaml_list(&pod, "List"),
        CLEAN.replace('\n', "\r\n"),
        format!("\u{feff}{CLEAN}"),
        format!("%YAML 1.2\n---\n# nothing\n---\n\n---\nnull\n---\n{{}}\n---\n{CLEAN}...\n---\n"),
        format!("{CLEAN}---\n{CLEAN}"),
        format!("{CLEAN}  tolerations: null\n  volumes:\n---\nkind: List\nitems: null\n"),
        format!("{CLEAN}---\nkind: Secret\napiVersion: v1\nmetadata: {{name: s}}\nitems: 3\n"),
        format!("{CLEAN}---\nkind: Node\napiVersion: longhorn.io/v1beta2\nmetadata: {{name: b}}\n"),
        CLEAN.replace("\"4\"", "4").replace("500m", "0.5").replace("\"110\"", "1.1e2"),
        CLEAN
            .replace("{name: app,", "&app {name: app,")
            .replace("  containers: [", "  ephemeralContainers: [")
            + "  containers: [{<<: *app, image: app}]\n",
    ];
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect()
    };
    let binary = [
        utf16(CLEAN, u16::to_le_bytes),
        utf16(&list.to_string(), u16::to_be_bytes),
        gzip(CLEAN.as_bytes()),
        [gzip(node.to_string().as_bytes()), gzip(pod.to_string().as_bytes())].concat(),
    ];
    let clean = read(CLEAN).unwrap();
    assert_eq!(clean.cluster.pending().len(), 1);
    for bytes in texts.map(String::into_bytes).into_iter().chain(binary) {
        let shown = String::from_utf8_lossy(&bytes);
        let data = read(&bytes).unwrap_or_else(|error| panic!("{error}\n{shown}"));
        assert_eq!(objects(&data), objects(&clean), "{shown}");
        assert_eq!(data.caveats, [], "{shown}");
    }
}

#[test]
fn a_folder_is_read_in_depth_and_other_files_are_passed_over() {
    let (folder, [node, pod]) = (tempfile::tempdir().unwrap(), clean_values());
    fs::create_dir_all(folder.path().join("default/web")).unwrap();
    for (name, text) in [
        ("nodes.json", json!({"kind": "NodeList", "items": [without_kind(node)]}).to_string()),
        ("default/pods.json", json!({"kind": "PodList", "items": [without_kind(pod)]}).to_string()),
        ("default/web/logs.txt", "==== START logs".to_owned()),
        (".hidden.yaml", "{{".to_owned()),
        ("values.yaml", "replicas: 3".to_owned()),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let data = load(&[folder.path().into()], &everything(), &ReleaseChoice::default()).unwrap();
    assert_eq!(objects(&data), objects(&read(CLEAN).unwrap()));
    assert!(
        data.caveats.iter().exactly_one().unwrap().text.starts_with("Passed over values.yaml:")
    );
}

#[test]
fn what_cannot_be_used_says_why() {
    let pod_only = CLEAN.split_once("---\n").unwrap().1;
    for (text, expected) in [
        (
            "Name:             web\nNamespace:        default\n",
            "f:1: this is `kubectl describe` output",
        ),
        ("NAMESPACE   NAME   READY\nshop   web   0/1\n", "f:1: this is a table"),
        ("NAME   STATUS\na   Ready\n", "f:1: this is a table"),
        ("pod/web\npod/db\n", "f:1: expected Kubernetes objects"),
        ("{{- if .Values.on }}\nkind: Pod\n{{- end }}\n", "has not been rendered"),
        ("kind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n", "has not been rendered"),
        ("kind: Pod\nmetadata:\n  name: \"{{ .Release.Name }}\"\n", "has not been rendered"),
        (
            &format!("# a comment\n{CLEAN}").replace('\n', "\r"),
            "f: lines end in a bare carriage return",
        ),
        (&CLEAN.replace(": ", ":\u{a0}"), "no-break spaces"),
        ("```yaml\nkind: Pod\n```\n", "Markdown fence"),
        ("// nodes\n{}", "a // comment"),
        ("", "f: no Kubernetes objects"),
        (pod_only, "f: no nodes. To try a manifest on a cluster, pass it with -f"),
        ("replicas: 3\n", "f:1: this has no `kind`"),
        ("apiVersion: v1\nitems:\n- {kind: Node, metadata: {name: a}}\n", "looks cut off"),
        ("{\"items\": [\n{\"kind\": ", "f:2:9: not valid JSON: EOF while parsing a value"),
        (&CLEAN.replace("  containers", "\tcontainers"), "f:11:"),
        (&CLEAN.replace("{name: web}", "{}"), "f:6: Pod: metadata.name is missing"),
        (
            &CLEAN.replace("500m", "1GB"),
            "f:6: Pod web: spec.containers[0].resources.requests.cpu: \"1GB\" is not a quantity",
        ),
        (
            &CLEAN.replace("Selector: {disk: ssd}", "Selector: {disk: yes}"),
            "spec.nodeSelector.disk: invalid type: boolean `true`, expected a string; put it in quotes",
        ),
        (
            &CLEAN.replace("Selector: {disk: ssd}", "Selector: {disk: 12}"),
            "spec.nodeSelector.disk: invalid type: integer `12`, expected a string; put it in quotes",
        ),
        (
            &CLEAN.replace("Selector: {disk: ssd}", "Selector: [disk]"),
            "spec.nodeSelector: invalid type: sequence, expected a mapping",
        ),
        (
            "kind: List\nitems:\n- kind: Node\n  metadata: {name: a}\n- kind: Node\n  spec: 3\n",
            "f:5: Node: spec: ",
        ),
        (
            "{\"kind\": \"Node\", \"metadata\": {\"name\": \"\\u001b[2J\"}, \"spec\": 3}",
            "Node \\u{1b}[2J: spec",
        ),
    ] {
        let message = refusal(text);
        assert!(message.contains(expected), "{text}\n{message}");
    }
    let whole = gzip(CLEAN.as_bytes());
    assert!(read(&whole[..whole.len() - 4]).is_err());
}

#[test]
fn limits_are_enforced() {
    let laughs = (1..12).fold("a0: &a0 [ha, ha]\n".to_owned(), |text, level| {
        format!("{text}a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 9].join(","))
    });
    let repeats = "the YAML has more than 100,000 values under anchors, which is the limit";
    assert!(refusal(&laughs).ends_with(repeats), "{}", refusal(&laughs));
    assert!(refusal(format!("a: {}", "[".repeat(10_000))).ends_with("recursion limit exceeded"));
    let nested = refusal(format!("a: {}{}", "[".repeat(99), "]".repeat(99)));
    assert!(nested.ends_with("more than 64 levels of nesting, which is the limit"), "{nested}");
    let lists = r#"{"kind": "List", "items": ["#.repeat(9) + &"]}".repeat(9);
    assert_eq!(refusal(lists), "f, item 1: lists are nested more than 4 deep, which is the limit");
    let large =
        format!(r#"{{"kind": "List", "items": [{{"a": "{}"}}]}}"#, "x".repeat(2 * LARGEST_OBJECT));
    assert_eq!(refusal(large), "f: an object is larger than the limit of 16 MiB");
    let padded = format!("#{}", " ".repeat(LARGEST_OBJECT));
    assert_eq!(refusal(padded), "f: an object is larger than the limit of 16 MiB");
}

fn pod_with(spec: &str) -> String {
    format!(r#"{{"kind": "Pod", "metadata": {{"name": "big"}}, "spec": {{{spec}}}}}"#)
}

fn empty_mappings(count: usize) -> String {
    format!("[{}]", vec!["{}"; count].join(","))
}

#[test]
fn what_no_api_server_would_store_is_refused_in_a_cluster_and_in_a_manifest() {
    let fields = (0..501).map(|it| format!(r#""q{it}": 1"#)).join(",");
    for (spec, expected) in [
        (format!(r#""containers": {}"#, empty_mappings(1_600_000)), "more than 1,572,864 values"),
        (
            format!(r#""containers": {}"#, empty_mappings(100_001)),
            "spec: no API server would store 100,001 containers",
        ),
        (fields, "more than 500 fields that no API server knows"),
    ] {
        let refusal = refusal(format!("{CLEAN}---\n{}", pod_with(&spec)));
        let manifest = parse_documents("f", &pod_with(&spec))
            .and_then(|all| all[0].decode().and_then(|_| all[0].validate_fields()));
        for message in [refusal, manifest.unwrap_err().to_string()] {
            assert!(message.contains(expected), "{message}");
        }
    }
}

#[test]
fn what_an_api_server_stores_is_read_however_long_its_lists() {
    let variables = (0..30_000).map(|it| json!({"name": format!("V{it}")})).collect_vec();
    let labels: Value = (0..5000).map(|it| (format!("k{it}"), "v")).collect();
    let pod = json!({"kind": "Pod", "metadata": {"name": "big", "labels": labels},
        "spec": {"containers": [{"name": "a", "env": variables}]}});
    let data = read(format!("{CLEAN}---\n{pod}")).unwrap();
    let labels = &data.cluster.pending().next().unwrap().metadata.labels;
    assert!(labels.is_subset_of(labels) && labels.contains(&"k4999".into()));
    assert!(!labels.contains(&"k5000".into()));
    assert!(data.caveats[0].text.contains("only the first 20,000 items"), "{:?}", data.caveats);
    assert!(parse_documents("f", &pod.to_string()).unwrap()[0].validate_fields().is_ok());
}

#[test]
fn in_a_long_file_the_later_copy_wins_and_the_first_fault_is_named() {
    let padding = "x".repeat(2000);
    let node = |number: usize, spec: Value| {
        let labels = json!({"copy": number.to_string()});
        let metadata = json!({"name": "a", "labels": labels, "annotations": {"a": padding}});
        json!({"kind": "Node", "metadata": metadata, "spec": spec})
    };
    let mut nodes = (0..2000).map(|number| node(number, json!({}))).collect_vec();
    let data = read(json!(nodes).to_string()).unwrap();
    assert_eq!(objects(&data)[0].meta().labels.to_string(), "copy=1999");
    for faulty in [1990, 900, 20] {
        nodes[faulty] = node(faulty, json!(3));
        let refusal = refusal(format!("{} cut", json!(nodes)));
        assert!(refusal.starts_with(&format!("f, item {}: Node a: spec", faulty + 1)), "{refusal}");
    }
}

#[test]
fn text_that_only_looks_like_a_number_keeps_its_spelling() {
    let data = read(
        CLEAN.replace("{name: web}", "{name: web, labels: {commit: 12e4567, team: inf, y: nan}}"),
    )
    .unwrap();
    let pod = data.cluster.pending().next().unwrap();
    assert_eq!(pod.metadata.labels.to_string(), "commit=12e4567,team=inf,y=nan");
}

#[test]
fn a_misspelt_field_is_refused_with_the_nearest_name() {
    assert_eq!(
        refusal(CLEAN.replace("nodeSelector", "nodeSelecter")),
        "f:6: Pod web: spec.nodeSelecter is not a field there; did you mean nodeSelector?"
    );
    let listed = refusal(format!("{CLEAN}  affinity:\n  - nodeAffinity: {{}}\n"));
    assert!(listed.contains("spec.affinity must be a mapping, not a list"), "{listed}");
    assert!(refusal(format!("{CLEAN}tolerations: []\n")).contains("tolerations is not a field"));
    assert_eq!(warnings(&format!("{CLEAN}  dnsPolicy: Default\n")), [""; 0]);

    let novel = format!("{CLEAN}  quux: 1\n");
    assert_eq!(warnings(&novel), ["f:6: Pod web: spec.quux is not a field there."]);
    assert!(parse_documents("f", &novel).unwrap()[1].validate_fields().is_err());
}

#[test]
fn a_stored_object_is_taken_as_it_is_and_its_newest_copy_wins() {
    let spec = |cpu: &str| json!({"spec": {"containers": [{"resources": {"limits": {"cpu": cpu}}}], "novel": 1}});
    let text = [
        stored(
            "Node",
            "a",
            1,
            json!({"status": {"nodeInfo": {"kubeletVersion": "v1.32.1-eks-1"}}}),
        ),
        stored("Node", "b", 1, json!({"status": {"nodeInfo": {"kubeletVersion": "v1.31.9"}}})),
        stored("Pod", "web", 10, spec("2")),
        stored("Pod", "web", 9, spec("1")),
        stored("Pod", "odd", 9, spec("much")),
    ];
    let data = read(text.concat()).unwrap();
    let pod = data.cluster.all::<Pod>().exactly_one().ok().unwrap();
    let resources = &pod.spec.containers[0].resources;
    assert_eq!(
        (resources.limits.to_string(), resources.requests.to_string()),
        ("cpu=2".into(), "".into())
    );
    assert!(pod.spec.tolerations.is_empty());
    assert_eq!(data.cluster.release().version().to_string(), "1.32.1");
    assert!(data.cluster.gap(Kind::Pod).unwrap().contains("could not be read"));
    let caveat = data.caveats.last().unwrap();
    assert_eq!(caveat.code, CaveatCode::UndecodableObject);
    assert!(caveat.text.contains("Pod kube-system/odd: spec.containers[0].resources.limits.cpu"));
}

#[test]
fn a_pod_that_would_be_refused_is_kept_with_a_caveat() {
    let text = format!("{CLEAN}  priorityClassName: gold\n  priority: 7\n");
    assert_eq!(read(&text).unwrap().cluster.pending().next().unwrap().priority(), 7);
    assert!(warnings(&text)[0].ends_with("no PriorityClass with name gold was found"));
}

#[test]
fn a_misspelt_value_or_kind_is_refused() {
    let tainted =
        "{kind: Node, metadata: {name: b}, spec: {taints: [{key: a, effect: Noschedule}]}}";
    let cases = [
        (tainted, r#"spec.taints[0].effect cannot be "Noschedule""#),
        ("{kind: ' Node ', metadata: {name: b}}", "did you mean kind Node"),
        ("{kind: Ｎｏｄｅ, metadata: {name: b}}", "not ASCII"),
        ("{kind: node, metadata: {name: b}}", "did you mean kind Node of v1?"),
        ("{kind: Deploymnet, apiVersion: apps/v1, metadata: {name: b}}", "kind Deployment of"),
        ("{kind: Deployment, apiVersion: v1, metadata: {name: b}}", "Deployment of apps/v1?"),
        ("{kind: CSINode, apiVersion: storage.k8.io/v1, metadata: {name: b}}", "storage.k8s.io"),
        ("{kind: LIST, items: [{kind: Node}]}", "did you mean kind List"),
    ];
    for (object, expected) in cases {
        let refusal = refusal(format!("{CLEAN}---\n{object}"));
        assert!(refusal.contains(expected), "{object}: {refusal}");
        let manifest = parse_documents("f", object).unwrap()[0].validate_fields();
        assert!(manifest.unwrap_err().to_string().contains(expected), "{object}");
    }
}

#[test]
fn a_dumped_object_whose_namespace_was_edited_goes_where_the_api_server_would_put_it() {
    let dump = |node_namespace: &str, pod_namespace: &str| {
        let [node, pod] =
            [("Node", node_namespace), ("Pod", pod_namespace)].map(|(kind, namespace)| {
                let metadata = json!({"name": "a", "namespace": namespace, "resourceVersion": "7"});
                json!({"apiVersion": "v1", "kind": kind, "metadata": metadata})
            });
        objects(&read(format!("{node}{pod}")).unwrap())
    };
    assert_eq!(dump("shop", ""), dump("", "default"));
}
