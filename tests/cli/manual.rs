//! What the README and the docs show is what the program does.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::support::run;

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = std::fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let pages = pages.chain(["README.md", "CONTRIBUTING.md"].map(|name| root.join(name)));
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// A page may wrap a long line anywhere.
fn unwrapped(text: &str) -> String {
    text.split_whitespace().join(" ")
}

#[test]
fn every_console_example_shows_real_output() {
    let (mut examples, mut misses) = (0, Vec::new());
    for (_, page) in pages() {
        let blocks = page.split("```console").skip(1).filter_map(|it| it.split("```").next());
        for example in blocks.flat_map(|block| block.split("\n$ whynode ").skip(1)) {
            let (arguments, shown) = example.split_once('\n').unwrap();
            let output = unwrapped(&run(arguments).out);
            let mut rest = output.as_str();
            for excerpt in shown.split("...").map(unwrapped) {
                match rest.split_once(&excerpt) {
                    Some((_, after)) => rest = after,
                    None => misses.push(format!("{arguments} lacks\n{excerpt}\nin\n{output}")),
                }
            }
            examples += 1;
        }
    }
    assert!(examples > 0 && misses.is_empty(), "{}", misses.join("\n\n"));
}

#[test]
fn every_flag_in_backticks_exists() {
    const NOT_OURS: [&str; 5] = ["--config", "--dry-run", "--bin", "--save", "---"];
    let help = ["", "audit", "simulate", "snapshot", "record", "profiles"]
        .map(|it| run(&format!("{it} --help")).out);
    let is_part = |c: char| c.is_ascii_alphanumeric() || c == '-';
    let known = help.iter().flat_map(|text| text.split(|c| !is_part(c))).collect_vec();
    let pages = pages();
    let flags = pages.iter().flat_map(|(_, page)| page.split('`').skip(1).step_by(2));
    let flags = flags.filter(|it| it.starts_with("--")).flat_map(|it| it.split(|c| !is_part(c)));
    let unknown = flags.filter(|it| it.starts_with("--") && !known.contains(it));
    assert_eq!(unknown.filter(|it| !NOT_OURS.contains(it)).collect_vec(), [""; 0]);
}

#[test]
fn every_link_leads_to_a_file() {
    let mut broken = Vec::new();
    for (path, page) in pages() {
        let targets = page.split("](").skip(1).filter_map(|it| it.split([')', '#']).next());
        let local = targets.filter(|it| !it.contains("://")).map(|it| path.with_file_name(it));
        broken.extend(local.filter(|target| !target.exists()));
    }
    assert_eq!(broken, Vec::<PathBuf>::new());
}
