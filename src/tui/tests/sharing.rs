//! Markdown and snapshots from the UI.

use super::*;
use crate::tui::command::Effect;

#[test]
fn one_key_copies_five_lines() {
    let mut ui = demo(SMALL);
    ui.press("m");
    let [Effect::Copy(text)] = ui.app.effects.as_slice() else { panic!("nothing is copied") };
    let starts = [
        "✗ **`shop/checkout` · 12 pods wait** Waiting since 2026-03-12",
        "- No eligible node has 2 cpu free.",
        "- Karpenter adds none: payments uses 24 of its limit of 24 cpu.",
        "- Fix: Raise the limit of NodePool payments to 56 cpu",
        "- `kubectl patch nodepool.karpenter.sh/payments",
    ];
    assert!(text.lines().zip_eq(starts).all(|(line, start)| line.starts_with(start)), "{text}");
    ui.expect("Copied, as Markdown");
}

#[test]
fn a_redacted_snapshot_has_none_of_the_names() {
    let (folder, mut ui) = (tempfile::tempdir().unwrap(), demo(LARGE));
    for (key, has_names) in [("s", true), ("r", false)] {
        let path = folder.path().join(key);
        ui.press(&format!("S {key}"));
        ui.enter(path.to_str().unwrap());
        let file = flate2::read::MultiGzDecoder::new(std::fs::File::open(path).unwrap());
        assert_eq!(std::io::read_to_string(file).unwrap().contains("checkout"), has_names);
    }
    ui.expect("objects, redacted.");
}
