//! Any text from a cluster, on any terminal.

use super::*;
use crate::{
    framework::Code,
    tui::{action::Action, glyphs},
    words::is_active,
};

/// Keys that pass through every view, with the cursor on names and on cells, and every overlay.
const TOUR: &str = "1 left right down enter esc z 2 right down 3 up 4 down 5 down 6 7 down enter esc 9 m esc S esc \
    up i esc a esc y esc / esc n esc b esc w d esc w s esc . > > > > > ] L r esc";

/// Shows `check` each screen of the tour, for the first few pods.
fn tour(ui: &mut Headless, pods: usize, mut check: impl FnMut(&mut Headless)) {
    for pod in 0..pods {
        ui.press(&format!("R esc esc g {}", "J ".repeat(pod)));
        for key in TOUR.split_whitespace() {
            check(ui);
            ui.press(key);
        }
    }
}

/// A pod that is stuck, one that preempts and one that fits, with `text` wherever a cluster has words.
fn cluster_full_of(text: &str) -> ClusterData {
    let objects = r#"
- kind: Node
  metadata: {name: "a-@", labels: {"k@": "v@", topology.kubernetes.io/zone: "z@", pool: "p@"}}
  status: {allocatable: {cpu: "2", memory: 1Gi, pods: "9", "x.io/@": "1"}}
- kind: Node
  metadata: {name: "b-@"}
  status: {allocatable: {cpu: "1", memory: 1Gi, pods: "9"}}
- kind: Node
  metadata: {name: "c-@"}
  spec: {taints: [{key: "t@", value: "v@", effect: NoSchedule}]}
  status: {allocatable: {cpu: "9", memory: 1Gi, pods: "9"}}
- kind: Pod
  metadata: {name: "stuck-@", namespace: "n@"}
  spec:
    nodeSelector: {"k@": "other-@"}
    containers: [{name: "c@", image: "i@"}]
  status: {conditions: [{type: PodScheduled, status: "False", message: "m@"}]}
- kind: Pod
  metadata: {name: "evicts-@", namespace: "n@"}
  spec: {priority: 9, containers: [{name: "c@", resources: {requests: {cpu: "2"}}}]}
- kind: Pod
  metadata: {name: "fits-@", namespace: "n@"}
  spec: {containers: [{name: "c@", image: "i@"}]}
- kind: Pod
  metadata: {name: "victim-@", namespace: "n@"}
  spec: {nodeName: "a-@", containers: [{name: "c@", resources: {requests: {cpu: "1"}}}]}
- kind: Event
  metadata: {name: e, namespace: "n@"}
  involvedObject: {kind: Pod, namespace: "n@", name: "stuck-@"}
  reason: "r@"
  message: "m@"
  reportingComponent: "autoscaler-@"
"#;
    file(&objects.replace('@', text))
}

#[test]
fn controls_and_escapes_are_spelled_out() {
    let mut ui = Headless::new(choices(), cluster_full_of(r"\e[2J\a\r\t\u009b\u202e"), LARGE);
    ui.expect(r"stuck-\u{1b}[2J\u{7}\r\t\u{9b}\u{202e}");
    tour(&mut ui, 3, |ui| {
        let rows = ui.rows();
        assert!(!rows.iter().any(|row| row.contains(is_active)), "{rows:#?}");
        // The backend drops a raw escape, which would leave the rest of its sequence.
        let rest = rows.iter().flat_map(|row| row.match_indices("[2J").map(|it| &row[..it.0]));
        assert!(rest.into_iter().all(|before| !before.ends_with('-')), "{rows:#?}");
    });
}

#[test]
fn wide_and_combining_characters_leave_the_frames_in_place() {
    for size in [(61, 17), (111, 30)] {
        let mut ui =
            Headless::new(choices(), cluster_full_of("節点e\u{301}🚀節点節点節点節点"), size);
        ui.expect("stuck-節点e\u{301}🚀");
        tour(&mut ui, 3, |ui| {
            let rows = ui.rows();
            for row in &rows {
                assert_eq!(row.width(), usize::from(size.0), "{rows:#?}");
                let is_framed = row.starts_with(['│', '╭', '╰']);
                assert!(!is_framed || row.ends_with(['│', '╮', '╯']), "{rows:#?}");
            }
        });
    }
}

#[test]
fn the_ascii_mode_draws_nothing_else() {
    let mut ui = Headless::new(choices(), cluster_full_of("節点e\u{301}"), LARGE);
    ui.app.appearance.is_ascii = true;
    tour(&mut ui, 3, |ui| assert!(ui.screen().is_ascii(), "{}", ui.screen()));
}

#[test]
fn every_mark_of_the_demo_has_an_ascii_stand_in() {
    let mut ui = demo(LARGE);
    let unknowns = |ui: &mut Headless, is_ascii| {
        ui.app.appearance.is_ascii = is_ascii;
        ui.screen().matches('?').count()
    };
    let mut check = |ui: &mut Headless| {
        assert_eq!(unknowns(ui, true), unknowns(ui, false), "{}", ui.screen());
    };
    tour(&mut ui, 1, &mut check);
    ui.find("shop/web-3");
    for action in [Action::Reverse, Action::Cycle, Action::Plugins, Action::Help] {
        let command = ui.app.act(action);
        ui.app.update(command);
        ui.settle();
        check(&mut ui);
    }
}

#[test]
fn the_six_states_of_a_cell_differ_in_glyph() {
    let codes = [
        Code::Success,
        Code::Unschedulable,
        Code::UnschedulableAndUnresolvable,
        Code::Skip,
        Code::Unknown,
    ];
    let mut marks = codes.map(|code| glyphs::of_code(code).0).to_vec();
    marks.push(glyphs::NOT_REACHED.0);
    assert!(marks.iter().all_unique());

    // Each of them shows in the matrix: all but one at once, and that one while stepping.
    let mut data = demo_data();
    data.cluster.set_gap(crate::Kind::PersistentVolume, Some("forbidden"));
    let mut ui = Headless::new(choices(), data, LARGE);
    let mut cells = String::new();
    for (pod, keys) in [("shop/checkout", "1 z"), ("data/postgres-2", "1"), ("web-3", ". 1")] {
        ui.find(pod);
        ui.press(keys);
        let rows = ui.rows().into_iter().skip_while(|row| !row.contains("NODE")).skip(1).take(8);
        cells.extend(rows.map(|row| row.chars().skip(55).collect::<String>()));
    }
    for mark in marks {
        assert!(cells.split([' ', '[', ']']).contains(&mark), "{mark} is missing from {cells}");
    }
}
