//! Random keys, clicks, sizes and cluster changes.
//!
//! `WHYNODE_SEEDS=200 cargo test --lib random_input` goes on for longer.

use crossterm::event::MouseButton;
use fastrand::Rng;

use super::*;
use crate::{
    model::{Kind, Node},
    tui::{action::Action, command::Effect, overlay::Overlay},
};

const STEPS: usize = 400;
const OTHER_KEYS: [&str; 12] =
    ["enter", "enter", "enter", "down", "down", "right", "esc", "backspace", "0", "9", "é", "節"];

fn press(ui: &mut Headless, rng: &mut Rng) {
    let key = match rng.bool() {
        true => rng.choice(Action::all().flat_map(Action::default_keys).collect_vec()),
        false => rng.choice(OTHER_KEYS),
    };
    let asks_for_file = matches!(&ui.app.overlay, Some(Overlay::Prompt(prompt))
        if prompt.prompt.title.starts_with("Save") || prompt.prompt.title.contains("manifest"));
    ui.press(if asks_for_file { "esc" } else { key.unwrap() });
}

fn disturb(ui: &mut Headless, original: &Cluster, rng: &mut Rng) {
    let any = rng.choice(original.all::<Pod>().collect_vec()).unwrap().clone();
    let pod = ui.app.state.pod.as_ref().filter(|_| rng.bool()).cloned().unwrap_or(any);
    let any = rng.choice(original.all::<Node>().collect_vec()).unwrap();
    let under_cursor = ui.app.state.node.as_ref().and_then(|name| original.named::<Node>(name));
    let node = under_cursor.filter(|_| rng.bool()).unwrap_or(any);
    let kind = rng.choice([Kind::Node, Kind::Pod, Kind::PersistentVolume]).unwrap();
    match rng.u8(..9) {
        0 => ui.bind(&Arc::new(pod.unplaced()), &node.metadata.name),
        1 => ui.update(|cluster| cluster.put(pod.unplaced())),
        2 => ui.update(|cluster| cluster.delete(Kind::Pod, &pod.key())),
        3 => ui.update(|cluster| cluster.delete(Kind::Node, &node.metadata.key())),
        4 => ui.update(|cluster| cluster.put(node.cordoned(true))),
        5 => ui.update(|cluster| cluster.set_gap(kind, Some("forbidden"))),
        6 => ui.update(|cluster| {
            original.objects_of(kind).for_each(|object| cluster.delete(kind, &object.key()))
        }),
        _ => ui.update(|cluster| *cluster = original.clone()),
    }
}

#[test]
fn random_input_never_panics_or_ends_the_session() {
    let data = demo_data();
    let seeds = std::env::var("WHYNODE_SEEDS").map_or(4, |count| count.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        let (mut rng, mut ui) =
            (Rng::with_seed(seed), Headless::new(choices(), data.clone(), SMALL));
        for _ in 0..STEPS {
            let area = ui.draw().area;
            let at = (rng.u16(..=area.width), rng.u16(..=area.height));
            match rng.u8(..40) {
                0 => ui.resize((rng.u16(1..4), rng.u16(1..4))),
                1 => ui.resize((rng.u16(58..64), rng.u16(15..19))),
                2 | 3 => ui.resize((rng.u16(60..200), rng.u16(16..60))),
                4..8 => ui.mouse(MouseEventKind::Down(MouseButton::Left), at),
                8 => ui.mouse(MouseEventKind::ScrollDown, at),
                9 => ui.mouse(MouseEventKind::ScrollUp, at),
                10 | 11 => disturb(&mut ui, &data.cluster, &mut rng),
                _ => press(&mut ui, &mut rng),
            }
            for effect in ui.app.effects.drain(..) {
                if let Effect::Fail(cause) = effect {
                    panic!("the session ends: {cause}");
                }
            }
        }
    }
}
