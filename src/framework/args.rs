//! A plugin's args, and what it declares about them.

use std::{fmt, ops::RangeInclusive};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

/// Args as a config holds them. Only their plugin knows their type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Args(pub serde_json::Map<String, Value>);

impl Args {
    pub fn of(typed: &impl Serialize) -> Self {
        match serde_json::to_value(typed) {
            Ok(Value::Object(fields)) => Self(fields),
            _ => Self::default(),
        }
    }

    /// As strict as the scheduler: an unknown field is an error.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ArgError> {
        let (fields, mut unknown) = (Value::Object(self.0.clone()), None);
        let mut note = |path: serde_ignored::Path<'_>| {
            _ = unknown.get_or_insert(path.to_string().replace("?.", ""))
        };
        let typed =
            serde_path_to_error::deserialize(serde_ignored::Deserializer::new(&fields, &mut note))
                .map_err(|error| ArgError::new(error.path(), error.inner()))?;
        unknown.map_or(Ok(typed), |field| Err(ArgError::new(field, "unknown field")))
    }

    /// The value at a dotted path.
    pub fn get(&self, path: &str) -> Option<&Value> {
        let mut names = path.split('.');
        let first = self.0.get(names.next()?)?;
        names.try_fold(first, |value, name| value.get(name)).filter(|value| !value.is_null())
    }

    /// Sets the value at a dotted path, and makes the mappings on the way.
    pub fn set(&mut self, path: &str, value: Value) {
        match path.split_once('.') {
            None => _ = self.0.insert(path.to_owned(), value),
            Some((name, rest)) => {
                let mut inner =
                    Self(self.0.get(name).and_then(Value::as_object).cloned().unwrap_or_default());
                inner.set(rest, value);
                self.0.insert(name.to_owned(), Value::Object(inner.0));
            }
        }
    }
}

/// The args of a plugin that takes none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NoArgs {}

/// The type of an arg, which picks its editor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ArgKind {
    Switch,
    Integer(RangeInclusive<i64>),
    Choice(&'static [&'static str]),
    /// A list of strings.
    List,
    /// A list of `{name, weight}`, with the range of a weight.
    Weights(RangeInclusive<i64>),
    /// A list of `{utilization, score}`.
    Shape,
    /// A Go duration such as `10s`.
    Duration,
    /// Anything else, edited as YAML.
    Yaml,
}

/// Declares one arg, so that it gets a flag, an editor and a line in `whynode plugins`.
///
/// `path` is the field's name in a config, with dots between nested names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArgSpec {
    pub(crate) path: &'static str,
    pub(crate) kind: ArgKind,
    pub(crate) help: &'static str,
}

impl ArgSpec {
    /// True or false. A switch named `reverse` is what the reverse key flips.
    pub fn switch(path: &'static str, help: &'static str) -> Self {
        Self::new(path, ArgKind::Switch, help)
    }

    /// A whole number. A value outside `range` never reaches the plugin.
    pub fn integer(path: &'static str, range: RangeInclusive<i64>, help: &'static str) -> Self {
        Self::new(path, ArgKind::Integer(range), help)
    }

    /// One of a few strings. Any other never reaches the plugin.
    pub fn choice(
        path: &'static str,
        choices: &'static [&'static str],
        help: &'static str,
    ) -> Self {
        Self::new(path, ArgKind::Choice(choices), help)
    }

    /// A list of strings.
    pub fn list(path: &'static str, help: &'static str) -> Self {
        Self::new(path, ArgKind::List, help)
    }

    /// Any other value, edited as YAML.
    pub fn yaml(path: &'static str, help: &'static str) -> Self {
        Self::new(path, ArgKind::Yaml, help)
    }

    pub(crate) fn new(path: &'static str, kind: ArgKind, help: &'static str) -> Self {
        Self { path, kind, help }
    }

    pub(crate) fn check(&self, args: &Args) -> Result<(), ArgError> {
        match (&self.kind, args.get(self.path)) {
            (ArgKind::Integer(range), Some(value)) => value
                .as_i64()
                .map_or(Ok(()), |number| ArgError::check_range(self.path, number, range.clone())),
            (ArgKind::Choice(choices), Some(Value::String(text)))
                if !choices.contains(&text.as_str()) =>
            {
                Err(ArgError::unsupported(self.path, text, choices))
            }
            _ => Ok(()),
        }
    }
}

/// A bad arg, worded as kube-scheduler words it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct ArgError {
    pub(crate) field: String,
    pub(crate) problem: String,
}

impl ArgError {
    /// Names the field, its value and what is allowed.
    pub fn invalid(
        field: impl fmt::Display,
        value: impl fmt::Debug,
        allowed: impl fmt::Display,
    ) -> Self {
        Self::new(field, format!("Invalid value: {value:?}: {allowed}"))
    }

    pub(crate) fn new(field: impl fmt::Display, problem: impl fmt::Display) -> Self {
        Self { field: field.to_string(), problem: problem.to_string() }
    }

    pub(crate) fn required(field: impl fmt::Display, detail: &str) -> Self {
        Self::new(field, format!("Required value: {detail}"))
    }

    pub(crate) fn duplicate(field: impl fmt::Display, value: impl fmt::Debug) -> Self {
        Self::new(field, format!("Duplicate value: {value:?}"))
    }

    pub(crate) fn unsupported(field: impl fmt::Display, value: &str, choices: &[&str]) -> Self {
        Self::new(
            field,
            format!(
                "Unsupported value: {value:?}: supported values: \"{}\"",
                choices.join("\", \"")
            ),
        )
    }

    pub(crate) fn check_range(
        field: impl fmt::Display,
        value: i64,
        range: RangeInclusive<i64>,
    ) -> Result<(), Self> {
        let end = if *range.end() >= i32::MAX.into() {
            "inf)".to_owned()
        } else {
            format!("{}]", range.end())
        };
        let refused =
            || Self::invalid(field, value, format!("not in valid range [{}, {end}", range.start()));
        if range.contains(&value) { Ok(()) } else { Err(refused()) }
    }
}
