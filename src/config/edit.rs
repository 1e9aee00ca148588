//! One change to a config, and its form as a flag.

use std::fmt;

use serde_json::Value;

/// A change to every profile. Later edits win, and a reversal comes after any [`Edit::Set`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Edit {
    Enable(String),
    Disable(String),
    Weight(String, i64),
    /// `path` has dots between nested names. Null restores the default.
    Set {
        plugin: String,
        path: String,
        value: Value,
    },
    Reverse(String),
}

impl Edit {
    pub fn plugin(&self) -> &str {
        match self {
            Self::Enable(plugin)
            | Self::Disable(plugin)
            | Self::Weight(plugin, _)
            | Self::Set { plugin, .. }
            | Self::Reverse(plugin) => plugin,
        }
    }

    /// From `Plugin=5`.
    pub fn parse_weight(text: &str) -> Result<Self, String> {
        let parts = text.split_once('=').and_then(|(plugin, weight)| {
            Some(Self::Weight(plugin.trim().to_owned(), weight.trim().parse().ok()?))
        });
        parts.ok_or_else(|| "expected a plugin and a whole number, such as ImageLocality=5".into())
    }

    /// From `Plugin.path=value`, where the value is YAML.
    pub fn parse_set(text: &str) -> Result<Self, String> {
        let usage = "expected PLUGIN.ARG=VALUE, such as NodeNumber.reverse=true";
        let (target, value) = text.split_once('=').ok_or(usage)?;
        let (plugin, path) = target.trim().split_once('.').ok_or(usage)?;
        let value =
            super::input::yaml(value).map_err(|it| format!("the value is not YAML: {it}"))?;
        Ok(Self::Set { plugin: plugin.to_owned(), path: path.to_owned(), value })
    }
}

/// The flag that makes this edit, ready for a shell.
impl fmt::Display for Edit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (flag, word) = match self {
            Self::Enable(plugin) => ("enable", plugin.clone()),
            Self::Disable(plugin) => ("disable", plugin.clone()),
            Self::Weight(plugin, weight) => ("weight", format!("{plugin}={weight}")),
            Self::Reverse(plugin) => ("reverse", plugin.clone()),
            Self::Set { plugin, path, value } => {
                let bare = value.as_str().filter(|it| super::input::yaml(it).as_ref() == Ok(value));
                let value = bare.map_or_else(|| value.to_string(), str::to_owned);
                ("set", format!("{plugin}.{path}={value}"))
            }
        };
        // shlex would quote `=` and `,`, which are plain in an argument.
        let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "=,./_-".contains(c));
        match shlex::try_quote(&word) {
            Ok(quoted) if !is_plain => write!(out, "--{flag} {quoted}"),
            _ => write!(out, "--{flag} {}", word.escape_debug()),
        }
    }
}
