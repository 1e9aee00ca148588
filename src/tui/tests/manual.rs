//! docs/ui.md and themes/ say what the code does.

use std::path::Path;

use itertools::Itertools;

use crate::tui::{Settings, Theme, action::Action, keymap::Keymap};

const MANUAL: &str = include_str!("../../../docs/ui.md");

#[test]
fn the_table_of_keys_is_the_keymap() {
    let keymap = Keymap::default();
    let mut rows = Action::all().map(|action| {
        let keys = keymap.chords(action).map(|chord| format!("`{chord}`")).join(" ");
        format!("| {keys} | {} | `{action}` |", action.help())
    });
    let head = "| Keys | Does | Name in the settings |\n|---|---|---|\n";
    crate::testing::assert_generated("docs/ui.md", head, &rows.join("\n"), "\n\n");
}

#[test]
fn every_file_in_themes_is_built_in_parses_and_is_in_the_manual() {
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("themes").read_dir().unwrap();
    let files = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let names = Theme::names().map(|name| format!("{name}.toml"));
    assert_eq!(files.sorted().collect_vec(), names.sorted().collect_vec());
    for name in Theme::names() {
        assert_eq!(Theme::built_in(name).map(|theme| theme.name).as_deref(), Ok(name));
        assert!(MANUAL.contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn the_examples_of_a_theme_and_of_settings_are_accepted() {
    let examples = MANUAL.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next());
    let (theme, settings) = examples.collect_tuple().unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, theme).unwrap();
    assert_ne!(Theme::load(file.path().to_str().unwrap()).unwrap().bad, Theme::default().bad);
    let settings = Settings::parse(settings, Path::new("settings"), Path::new("home")).unwrap();
    assert_eq!(settings.keys.action("ctrl-p".parse().unwrap()), Some(Action::Find));
}
