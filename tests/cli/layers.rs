//! Imports flow one way.

use std::path::{Path, PathBuf};

use itertools::Itertools;

/// A module may import only from those before it.
const LAYERS: [&str; 21] = [
    "release",
    "words",
    "progress",
    "model",
    "cel",
    "cluster",
    "controlplane",
    "framework",
    "plugins",
    "config",
    "simulation",
    "advisors",
    "insight",
    "fixes",
    "source",
    "scenario",
    "explain",
    "audit",
    "report",
    "tui",
    "cli",
];

/// What a module must not import although it comes earlier.
const BLIND: [(&str, &str); 12] = [
    ("simulation", "plugins"),
    ("fixes", "plugins"),
    ("insight", "plugins"),
    ("source", "plugins"),
    ("scenario", "plugins"),
    ("report", "plugins"),
    ("tui", "plugins"),
    ("cli", "plugins"),
    ("source", "framework"),
    ("source", "config"),
    ("source", "insight"),
    ("insight", "config"),
];

fn sources(folder: &Path) -> Vec<PathBuf> {
    if !folder.is_dir() {
        return vec![folder.with_extension("rs")];
    }
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let is_code = |path: &Path| path.extension().is_some_and(|it| it == "rs");
    let is_test = |path: &Path| {
        path.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with("tests"))
    };
    entries
        .filter(|path| !is_test(path))
        .flat_map(|path| {
            if path.is_dir() {
                sources(&path)
            } else {
                Vec::from_iter(is_code(&path).then_some(path))
            }
        })
        .collect()
}

/// The top-level modules named by `crate::a::…` and `crate::{a::…, b::…}`, outside the tests.
fn imports(code: &str) -> Vec<&str> {
    let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let paths = code.split("crate::").skip(1).flat_map(|rest| {
        let Some(group) = rest.strip_prefix('{') else { return vec![rest] };
        let mut depth = 0;
        let items = group.split(';').next().unwrap().split(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            c == ',' && depth == 0
        });
        items.collect()
    });
    let first_word =
        |path| str::trim_start(path).split(|c: char| !c.is_alphanumeric() && c != '_').next();
    paths.filter_map(first_word).filter(|name| LAYERS.contains(name)).unique().collect()
}

#[test]
fn both_spellings_of_an_import_are_found() {
    assert_eq!(
        imports(
            "use crate::{\n    model::{a, cli},\n    tui::b,\n};\nfn f() { crate::report::c() }"
        ),
        ["model", "tui", "report"]
    );
}

#[test]
fn a_module_imports_only_from_those_above_it() {
    let mut breaches = Vec::new();
    for (index, layer) in LAYERS.into_iter().enumerate() {
        for file in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer)) {
            let code = std::fs::read_to_string(&file).unwrap();
            let is_barred = |import: &&str| {
                *import != layer
                    && (!LAYERS[..index].contains(import) || BLIND.contains(&(layer, import)))
            };
            breaches.extend(
                imports(&code)
                    .into_iter()
                    .filter(is_barred)
                    .map(|import| format!("{} imports {import}", file.display())),
            );
        }
    }
    assert_eq!(breaches, [""; 0]);
}
