//! No files import each other in a circle.
//!
//! A path counts as an import of the file that defines its item, whatever re-exports it. A `pub use`
//! is no import by itself, and tests are exempt.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use itertools::Itertools;

/// A module's path from the crate's root, or a path as it is written.
type Segments = Vec<String>;

#[derive(Default)]
struct File {
    /// What each name that a `use` brings in stands for.
    aliases: BTreeMap<String, Segments>,
    /// The paths in its code and in its private `use` items.
    paths: BTreeSet<Segments>,
}

struct Crate(BTreeMap<Segments, File>);

/// Words and punctuation, without comments and literals.
fn tokens(code: &str) -> Vec<&str> {
    let (mut tokens, mut rest) = (Vec::new(), code.trim_start());
    while let Some(first) = rest.chars().next() {
        let past = |from: usize, end: &str| from + rest[from..].find(end).unwrap() + end.len();
        let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        let (length, is_kept) = match first {
            '/' if rest.starts_with("//") => (rest.find('\n').unwrap_or(rest.len()), false),
            'r' if rest.starts_with("r#\"") => (past(3, "\"#"), false),
            'r' if rest.starts_with("r\"") => (past(2, "\""), false),
            '"' => {
                let mut is_escaped = true;
                let end = rest.char_indices().find(|&(_, c)| {
                    let ends = c == '"' && !is_escaped;
                    is_escaped = c == '\\' && !is_escaped;
                    ends
                });
                (end.unwrap().0 + 1, false)
            }
            '\'' if rest.starts_with("'\\") => (past(3, "'"), false),
            '\'' if rest.chars().nth(2) == Some('\'') => (past(1, "'"), false),
            ':' if rest.starts_with("::") => (2, true),
            _ => (word.max(first.len_utf8()), true),
        };
        tokens.extend(is_kept.then_some(&rest[..length]));
        rest = rest[length..].trim_start();
    }
    tokens
}

/// Reads a `use` tree into the name and the path of each leaf.
fn use_tree(tokens: &mut &[&str], mut path: Segments, leaves: &mut Vec<(String, Segments)>) {
    let mut alias = None;
    loop {
        match **tokens {
            ["{", ..] => {
                while tokens[0] != "}" {
                    *tokens = &tokens[1..];
                    if tokens[0] != "}" {
                        use_tree(tokens, path.clone(), leaves);
                    }
                }
                *tokens = &tokens[1..];
                return;
            }
            ["," | "}" | ";", ..] | [] => break,
            ["as", name, ..] => (alias, *tokens) = (Some(name.to_owned()), &tokens[1..]),
            ["::", ..] => {}
            ["self", ..] if !path.is_empty() => {}
            [word, ..] => path.push(word.to_owned()),
        }
        *tokens = &tokens[1..];
    }
    leaves.push((alias.unwrap_or_else(|| path.last().unwrap().clone()), path));
}

/// The file, and the modules that it declares in other files.
fn parse(code: &str) -> (File, Vec<String>) {
    let (mut file, mut children, all) = (File::default(), Vec::new(), tokens(code));
    let mut rest = all.as_slice();
    while let [first, after @ ..] = rest {
        let before = &all[..all.len() - rest.len()];
        match rest {
            ["#", "[", "cfg", "(", "test", ")", "]", item @ ..] => {
                let mut depth = 0;
                let end = item.iter().position(|&token| {
                    depth += i32::from(token == "{") - i32::from(token == "}");
                    depth <= 0 && matches!(token, ";" | "}")
                });
                rest = &item[end.unwrap() + 1..];
            }
            ["mod", name, ";", after @ ..] => {
                children.push((*name).to_owned());
                rest = after;
            }
            ["use", next, ..] if *next != "<" => {
                let mut leaves = Vec::new();
                rest = after;
                use_tree(&mut rest, Vec::new(), &mut leaves);
                if !matches!(before, [.., "pub"] | [.., "pub", "(", _, ")"]) {
                    file.paths.extend(leaves.iter().map(|(_, path)| path.clone()));
                }
                file.aliases.extend(leaves);
            }
            _ => {
                let mut path = vec![(*first).to_owned()];
                rest = after;
                while let ["::", name, after @ ..] = rest {
                    path.push((*name).to_owned());
                    rest = after;
                }
                // A field or a method is no path, and a macro's `$crate` paths are its caller's.
                if !matches!(before, [.., "." | "$"]) {
                    file.paths.insert(path);
                }
            }
        }
    }
    (file, children)
}

impl Crate {
    fn read(source: &dyn Fn(&[String]) -> String) -> Self {
        let (mut files, mut waiting) = (BTreeMap::new(), vec![Segments::new()]);
        while let Some(module) = waiting.pop() {
            let (file, children) = parse(&source(&module));
            waiting.extend(children.into_iter().map(|child| [&module[..], &[child]].concat()));
            files.insert(module, file);
        }
        Self(files)
    }

    /// The module that a path names, or that defines its item, and whether it names an item.
    fn resolve(&self, from: &[String], path: &[String]) -> (Segments, bool) {
        let Some((first, rest)) = path.split_first() else { return (from.to_vec(), false) };
        let child = [from, std::slice::from_ref(first)].concat();
        match (first.as_str(), self.0[from].aliases.get(first)) {
            ("crate", _) => self.resolve(&[], rest),
            ("self", _) => self.resolve(from, rest),
            ("super", _) => self.resolve(&from[..from.len().saturating_sub(1)], rest),
            // A module and a function may share a name.
            (_, alias) if self.0.contains_key(&child) && (alias.is_none() || !rest.is_empty()) => {
                self.resolve(&child, rest)
            }
            (_, Some(target)) if target[0] != *first || self.0.contains_key(&child) => {
                self.resolve(from, &[target, rest].concat())
            }
            _ => (from.to_vec(), true),
        }
    }

    /// Each circle, as the imports between its files.
    fn circles(&self) -> Vec<Vec<String>> {
        let imports_of = |(module, file): (&Segments, &File)| {
            let targets = file.paths.iter().map(|path| (self.resolve(module, path), path));
            let others = targets.filter(|((target, is_item), _)| *is_item && target != module);
            let named = others.map(|((target, _), path)| (target.join("/"), path.join("::")));
            (module.join("/"), named.collect())
        };
        let imports: BTreeMap<String, BTreeMap<String, String>> =
            self.0.iter().map(imports_of).collect();
        let reach = |start: &str| {
            let (mut seen, mut waiting) = (BTreeSet::new(), vec![start.to_owned()]);
            while let Some(file) = waiting.pop() {
                waiting.extend(imports[&file].keys().filter(|&next| seen.insert(next)).cloned());
            }
            seen
        };
        let reach: BTreeMap<_, _> = imports.keys().map(|file| (file, reach(file))).collect();
        let circles = reach.iter().map(|(file, reached)| {
            reached.iter().copied().filter(|other| reach[other].contains(file)).collect_vec()
        });
        let describe = |circle: Vec<&String>| {
            let pairs = circle.iter().cartesian_product(&circle);
            let steps = pairs.filter_map(|(&from, &to)| {
                Some(format!("{from} imports {to} for {}", imports[from].get(to)?))
            });
            steps.collect()
        };
        circles.filter(|circle| !circle.is_empty()).unique().map(describe).collect()
    }
}

#[test]
fn a_circle_is_found_through_a_re_export_but_not_through_a_test_or_a_comment() {
    let circles = |b: &'static str| {
        let source = |module: &[String]| match module.join("/").as_str() {
            "" => "mod a; mod b; pub use self::{a::A, b::B as Renamed};".to_owned(),
            "a" => "use crate::{Renamed}; pub struct A(Renamed);".to_owned(),
            _ => b.to_owned(),
        };
        Crate::read(&source).circles()
    };
    assert_eq!(
        circles("pub struct B; fn f() { super::A::new('\"'); }"),
        [["a imports b for crate::Renamed", "b imports a for super::A::new"]]
    );
    let innocent =
        "// super::A\nconst B: &str = \"super::A\"; #[cfg(test)] mod tests { use crate::A; }";
    assert_eq!(circles(innocent).len(), 0);
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let source = |module: &[String]| {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module.join("/"));
        let files = [path.join("lib.rs"), path.join("mod.rs"), path.with_extension("rs")];
        files.iter().find_map(|file| std::fs::read_to_string(file).ok()).unwrap()
    };
    let circles = Crate::read(&source).circles();
    assert!(circles.is_empty(), "{}", circles.iter().map(|it| it.join("\n")).join("\n\n"));
}
