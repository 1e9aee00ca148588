//! The whole UI, driven by keys and read from the screen.
//!
//! `INSTA_UPDATE=always cargo test --lib tui` rewrites the snapshots.

mod agreement;
mod keys;
mod live;
mod manual;
mod pools;
mod random;
mod screens;
mod sharing;
mod stale;
mod text;
mod time;
mod what_if;

use std::sync::Arc;

use crossterm::event::{Event, KeyModifiers, MouseEvent, MouseEventKind};
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::headless::Headless;
use crate::{
    cluster::Cluster,
    framework::Registry,
    model::{Key, Pod, Time},
    scenario::Choices,
    source::{
        ClusterData, Origin, demo,
        live::{Health, LiveState, Placement, Progress},
    },
    testing,
};

const SMALL: (u16, u16) = (80, 24);
const MEDIUM: (u16, u16) = (120, 35);
const LARGE: (u16, u16) = (160, 45);

fn choices() -> Choices {
    Choices::new(Arc::new(Registry::builtin()))
}

fn demo_data() -> ClusterData {
    let choices = choices();
    demo::load(&choices.wanted(), &choices.release).unwrap()
}

fn demo(size: (u16, u16)) -> Headless {
    Headless::new(choices(), demo_data(), size)
}

/// A YAML list of objects, as if read from a file.
fn file(objects: &str) -> ClusterData {
    let cluster = testing::cluster("1.34.3", objects);
    let version = Some(cluster.release().version());
    let origin = Origin::Files("cluster.yaml".to_owned());
    ClusterData { cluster, origin, version, taken: None, config: None, caveats: Vec::new() }
}

impl Headless {
    /// The rows of the screen, without the cells that wide characters cover.
    fn rows(&mut self) -> Vec<String> {
        let buffer = self.draw();
        let rows = buffer.content.chunks(buffer.area.width.into()).map(|cells| {
            let (mut row, mut column) = (String::new(), 0);
            while let Some(cell) = cells.get(column) {
                row.push_str(cell.symbol());
                column += cell.symbol().width().max(1);
            }
            row
        });
        rows.collect()
    }

    fn screen(&mut self) -> String {
        self.rows().iter().map(|row| row.trim_end()).join("\n")
    }

    #[track_caller]
    fn expect(&mut self, text: &str) {
        let screen = self.screen();
        assert!(screen.contains(text), "{text:?} is missing from\n{screen}");
    }

    #[track_caller]
    fn expect_no(&mut self, text: &str) {
        let screen = self.screen();
        assert!(!screen.contains(text), "{text:?} is on\n{screen}");
    }

    /// Pastes into the open picker or prompt, and confirms.
    fn enter(&mut self, text: &str) {
        self.app.handle(&Event::Paste(text.to_owned()));
        self.press("enter");
    }

    fn find(&mut self, name: &str) {
        self.press("/");
        self.enter(name);
    }

    fn mouse(&mut self, kind: MouseEventKind, (column, row): (u16, u16)) {
        let modifiers = KeyModifiers::NONE;
        self.app.handle(&Event::Mouse(MouseEvent { kind, column, row, modifiers }));
        self.settle();
    }

    fn resize(&mut self, (width, height): (u16, u16)) {
        self.terminal.backend_mut().resize(width, height);
    }

    fn pod(&self) -> Key {
        self.app.state.pod.as_ref().unwrap().key()
    }

    fn cluster(&self) -> Cluster {
        self.app.state.source.data().unwrap().cluster.clone()
    }

    fn receive(&mut self, state: LiveState, placements: Vec<Placement>) {
        self.app.state.source.receive_live(state, placements);
        self.settle();
    }

    /// The cluster as it was, changed and delivered by a healthy watch.
    fn changed(&self, change: impl FnOnce(&mut Cluster)) -> LiveState {
        let mut data = ClusterData::clone(self.app.state.source.data().unwrap());
        data.origin = Origin::Live { context: "prod-eu".to_owned() };
        change(&mut data.cluster);
        LiveState { data, health: Health::Live, progress: Progress::default() }
    }

    fn update(&mut self, change: impl FnOnce(&mut Cluster)) {
        self.receive(self.changed(change), Vec::new());
    }

    fn bind(&mut self, pod: &Arc<Pod>, node: &str) {
        let (before, node, at): (_, _, Time) = (self.cluster(), node.into(), self.app.state.now);
        let state = self.changed(|cluster| cluster.put(pod.placed_on(&node)));
        self.receive(state, vec![Placement { pod: pod.clone(), node, before, at, crowded: false }]);
    }
}
