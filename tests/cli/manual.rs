//! What the README and the docs show is what the program does.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::support::run;

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = std::fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let pages =
        pages.chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(|name| root.join(name)));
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
    const NOT_OURS: [&str; 1] = ["--config"];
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

/// The anchors of a page's headings, as GitHub makes them.
fn anchors(page: &str) -> Vec<String> {
    let prose = page.split("```").step_by(2).flat_map(str::lines);
    let headings = prose.filter(|line| line.starts_with('#'));
    let is_kept = |c: &char| c.is_alphanumeric() || matches!(c, '-' | '_');
    let words = headings.map(|it| it.trim_start_matches('#').trim().replace(' ', "-"));
    words.map(|it| it.to_lowercase().chars().filter(is_kept).collect()).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let oracle = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/oracle/README.md");
    let oracle = (oracle.clone(), std::fs::read_to_string(oracle).unwrap());
    let mut broken = Vec::new();
    for (path, page) in pages().into_iter().chain([oracle]) {
        let links = page.split("](").skip(1).filter_map(|it| it.split(')').next());
        for link in links.filter(|it| !it.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let is_heading = |text: String| anchors(&text).iter().any(|it| it == anchor);
            let resolves = match anchor {
                "" => target.exists(),
                _ => std::fs::read_to_string(target).is_ok_and(is_heading),
            };
            if !resolves {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
