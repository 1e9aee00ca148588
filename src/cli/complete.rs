//! Answers `kubectl whynode <TAB>` in kubectl's protocol: a candidate a line, then `:DIRECTIVE`.
//!
//! Commands, flags and fixed values come from the command line's definition. The names of pods,
//! nodes, namespaces and contexts are asked of kubectl.

use std::process::{self, Stdio};

use clap::{Arg, Command, CommandFactory};

use super::{
    exit::{Exit, Failure},
    flags::Cli,
    output::print_raw,
};

const OFFER_FILES: &str = ":0";
const OFFER_NO_FILES: &str = ":4";

/// The last word is the one being typed, and may be empty.
pub fn run(words: &[String]) -> Result<Exit, Failure> {
    let ask_kubectl = |arguments: &[&str]| {
        let mut kubectl = process::Command::new("kubectl");
        let output = kubectl.arg("__complete").args(arguments).stdin(Stdio::null()).output();
        output.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default()
    };
    print_raw((complete(words, ask_kubectl).join("\n") + "\n").as_bytes())?;
    Ok(Exit::Done)
}

/// What the words before the cursor say.
struct Line<'a> {
    command: &'a Command,
    /// A flag whose value comes next.
    open_flag: Option<&'a Arg>,
    /// The flags that choose a cluster, a user and a namespace.
    for_kubectl: Vec<String>,
    is_offline: bool,
    has_argument: bool,
}

impl<'a> Line<'a> {
    fn read(root: &'a Command, words: &[String]) -> Self {
        let mut line = Self {
            command: root,
            open_flag: None,
            for_kubectl: Vec::new(),
            is_offline: false,
            has_argument: false,
        };
        for word in words {
            if let Some(flag) = line.open_flag.take() {
                line.take_flag(flag, word);
            } else if let Some((flag, value)) = line.flag(word) {
                if value.is_none() && flag.get_num_args().is_some_and(|it| it.min_values() > 0) {
                    line.open_flag = Some(flag);
                } else {
                    line.take_flag(flag, value.unwrap_or("true"));
                }
            } else {
                line.command = line.command.find_subcommand(word).unwrap_or(line.command);
                line.has_argument = true;
            }
        }
        line
    }

    /// The flag that a word names, and the value that is attached to it.
    fn flag<'w>(&self, word: &'w str) -> Option<(&'a Arg, Option<&'w str>)> {
        let mut flags = self.command.get_arguments();
        if let Some(long) = word.strip_prefix("--") {
            let (name, value) = long.split_once('=').map_or((long, None), |(a, b)| (a, Some(b)));
            return Some((flags.find(|it| it.get_long() == Some(name))?, value));
        }
        let mut letters = word.strip_prefix('-')?.chars();
        let short = Some(letters.next()?);
        let value = Some(letters.as_str().trim_start_matches('=')).filter(|_| word.len() > 2);
        Some((flags.find(|it| it.get_short() == short)?, value))
    }

    fn take_flag(&mut self, flag: &Arg, value: &str) {
        let name = flag.get_long().unwrap_or_default();
        self.is_offline |= matches!(name, "from" | "demo");
        if name == "namespace" || flag.get_help_heading() == Some("Cluster") && !flag.is_hide_set()
        {
            self.for_kubectl.push(format!("--{name}={value}"));
        }
    }
}

fn complete(words: &[String], ask_kubectl: impl Fn(&[&str]) -> String) -> Vec<String> {
    let mut root = Cli::command();
    root.build();
    let (word, before) = words.split_last().map_or(("", words), |(last, rest)| (last, rest));
    let line = Line::read(&root, before);
    let attached = || line.flag(word).and_then(|(flag, value)| Some((flag, value?)));
    let value = line.open_flag.map(|flag| (flag, word)).or_else(attached);
    let typed = value.map_or(word, |(_, typed)| typed);

    let offer = |name: String, help: Option<&clap::builder::StyledStr>| {
        name.starts_with(typed).then(|| help.map_or(name.clone(), |help| format!("{name}\t{help}")))
    };
    let mut found = Vec::new();
    // The kubectl command that takes the same names at this place.
    let mut like = Vec::new();
    let mut takes_file = false;
    if let Some((flag, _)) = value {
        found.extend(
            flag.get_possible_values().iter().filter_map(|it| offer(it.get_name().into(), None)),
        );
        let name = flag.get_value_names().and_then(<[_]>::first).map_or("", |it| it.as_str());
        takes_file = name.contains("FILE") || name == "MANIFEST";
        like = match flag.get_long().unwrap_or_default() {
            "context" => vec!["logs", "--context"],
            "cluster" => vec!["logs", "--cluster"],
            "user" => vec!["logs", "--user"],
            "namespace" => vec!["logs", "--namespace"],
            long if long == "node" || name == "NODE" || name.starts_with("LIKE") => {
                vec!["get", "nodes"]
            }
            _ => like,
        };
    } else if word.starts_with('-') {
        let flags = line.command.get_arguments().filter(|it| !it.is_hide_set());
        found.extend(flags.filter_map(|it| offer(format!("--{}", it.get_long()?), it.get_help())));
    } else {
        let commands =
            line.command.get_subcommands().filter(|it| !it.is_hide_set() && !line.has_argument);
        found.extend(commands.filter_map(|it| offer(it.get_name().into(), it.get_about())));
        for argument in line.command.get_positionals() {
            let values = argument.get_possible_values();
            found.extend(values.iter().filter_map(|it| offer(it.get_name().into(), None)));
            takes_file |= argument.get_id() == "file";
            if argument.get_id().as_str().starts_with("target") {
                like = vec!["logs"];
            }
        }
    }

    let mut directive = if takes_file { OFFER_FILES } else { OFFER_NO_FILES }.to_owned();
    if !like.is_empty() && !line.is_offline {
        like.splice(1..1, line.for_kubectl.iter().map(String::as_str));
        like.push(typed);
        let answer = ask_kubectl(&like);
        // Its directive, such as to add no space after `deployments/`, is for its own candidates.
        if let Some((candidates, code)) = answer.rsplit_once("\n:") {
            found.extend(candidates.lines().map(str::to_owned));
            directive = format!(":{}", code.trim());
        }
    }
    found.push(directive);
    found
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn each_place_offers_what_belongs_there() {
        for (typed, expected) in [
            ("expl", "explain [logs expl] :4"),
            (
                "--context prod -nshop -o json explain --timings w",
                "[logs --context=prod --namespace=shop w] :4",
            ),
            ("explain web --node ", "[get nodes ] :4"),
            ("--kubeconfig=k --context=p", "[logs --kubeconfig=k --context p] :4"),
            ("snapshot --reda", "--redact :4"),
            ("explain -o js", "json :4"),
            ("completions z", "zsh :4"),
            ("explain --from ", ":0"),
            ("snapshot ", ":0"),
            ("explain --demo w", ":4"),
        ] {
            let words = typed.split(' ').map(str::to_owned).collect_vec();
            let lines = complete(&words, |asked| format!("[{}]\n:4\n", asked.join(" ")));
            assert_eq!(lines.iter().filter_map(|it| it.split('\t').next()).join(" "), expected);
        }
    }
}
