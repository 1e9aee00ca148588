//! Keys by name, and which action each one triggers.

use std::{collections::BTreeMap, fmt, str::FromStr};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use serde::Deserialize;

use super::action::Action;

const NAMED: [(&str, KeyCode); 16] = [
    ("up", KeyCode::Up),
    ("down", KeyCode::Down),
    ("left", KeyCode::Left),
    ("right", KeyCode::Right),
    ("pageup", KeyCode::PageUp),
    ("pagedown", KeyCode::PageDown),
    ("home", KeyCode::Home),
    ("end", KeyCode::End),
    ("tab", KeyCode::Tab),
    ("backtab", KeyCode::BackTab),
    ("enter", KeyCode::Enter),
    ("esc", KeyCode::Esc),
    ("space", KeyCode::Char(' ')),
    ("backspace", KeyCode::Backspace),
    ("delete", KeyCode::Delete),
    ("insert", KeyCode::Insert),
];
const PREFIXES: [(&str, KeyModifiers); 2] =
    [("ctrl-", KeyModifiers::CONTROL), ("alt-", KeyModifiers::ALT)];

/// A key with its modifiers. Shift is part of the character.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Chord(KeyCode, KeyModifiers);

impl Chord {
    /// Quits whatever is bound or being typed.
    pub const INTERRUPT: Self = Self(KeyCode::Char('c'), KeyModifiers::CONTROL);
}

impl From<KeyEvent> for Chord {
    fn from(key: KeyEvent) -> Self {
        Self(key.code, key.modifiers & (KeyModifiers::CONTROL | KeyModifiers::ALT))
    }
}

#[cfg(any(test, feature = "bench"))]
impl From<Chord> for KeyEvent {
    fn from(Chord(code, modifiers): Chord) -> Self {
        Self::new(code, modifiers)
    }
}

impl FromStr for Chord {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (mut name, mut modifiers) = (text, KeyModifiers::NONE);
        for (prefix, modifier) in PREFIXES {
            if let Some(rest) = name.strip_prefix(prefix) {
                (name, modifiers) = (rest, modifiers | modifier);
            }
        }
        let named = NAMED.iter().find(|(known, _)| *known == name).map(|(_, code)| *code);
        let function = || {
            name.strip_prefix('f')?.parse().ok().filter(|n| (1..=24).contains(n)).map(KeyCode::F)
        };
        let code = named.or_else(|| name.parse().ok().map(KeyCode::Char)).or_else(function);
        code.map(|code| Self(code, modifiers)).ok_or_else(|| {
            let names = NAMED.map(|(name, _)| name).join(", ");
            format!("{text:?} is not a key: write a character, f1 to f24, or one of {names}, with ctrl- or alt- before it if needed")
        })
    }
}

impl TryFrom<String> for Chord {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Chord {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (prefix, _) in PREFIXES.iter().filter(|(_, modifier)| self.1.contains(*modifier)) {
            out.write_str(prefix)?;
        }
        match (NAMED.iter().find(|(_, code)| *code == self.0), self.0) {
            (Some((name, _)), _) => out.write_str(name),
            (None, KeyCode::F(number)) => write!(out, "f{number}"),
            (None, code) => write!(out, "{code}"),
        }
    }
}

/// The bindings in effect.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "BTreeMap<Action, Vec<Chord>>")]
pub struct Keymap(Vec<(Chord, Action)>);

impl Keymap {
    pub fn action(&self, chord: Chord) -> Option<Action> {
        self.0.iter().find(|(bound, _)| *bound == chord).map(|(_, action)| *action)
    }

    pub fn chords(&self, action: Action) -> impl Iterator<Item = Chord> {
        self.0.iter().filter(move |(_, bound)| *bound == action).map(|(chord, _)| *chord)
    }

    /// The key to name in a hint or a sentence.
    pub fn key(&self, action: Action) -> String {
        self.chords(action).next().map_or_else(|| format!("<{action}>"), |chord| chord.to_string())
    }
}

impl Default for Keymap {
    fn default() -> Self {
        let bindings = Action::all().flat_map(|action| {
            action.default_keys().flat_map(str::parse).map(move |chord| (chord, action))
        });
        Self(bindings.collect())
    }
}

/// The user's keys replace an action's own, and are taken from whichever action had them by default.
impl TryFrom<BTreeMap<Action, Vec<Chord>>> for Keymap {
    type Error = String;

    fn try_from(own: BTreeMap<Action, Vec<Chord>>) -> Result<Self, String> {
        let mut keymap = Self(Vec::new());
        for (&action, chords) in &own {
            for &chord in chords {
                match keymap.action(chord) {
                    _ if chord == Chord::INTERRUPT && action != Action::Quit => {
                        return Err(format!(
                            "{chord} always quits, so it cannot be bound to {action}"
                        ));
                    }
                    Some(other) if other != action => {
                        return Err(format!("{chord} is bound to both {other} and {action}"));
                    }
                    Some(_) => {}
                    None => keymap.0.push((chord, action)),
                }
            }
        }
        for (chord, action) in Self::default().0 {
            if !own.contains_key(&action) && keymap.action(chord).is_none() {
                keymap.0.push((chord, action));
            }
        }
        Ok(keymap)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_key_is_spelled_as_it_prints_and_has_one_action() {
        let keymap = Keymap::default();
        for action in Action::all() {
            for key in action.default_keys() {
                let chord: Chord = key.parse().unwrap();
                assert_eq!((chord.to_string().as_str(), keymap.action(chord)), (key, Some(action)));
            }
        }
    }

    #[test]
    fn a_users_key_is_taken_from_its_default_action() {
        let keymap: Keymap = toml::from_str(r#"find = ["k", "ctrl-alt-f5"]"#).unwrap();
        assert_eq!(keymap.action("k".parse().unwrap()), Some(Action::Find));
        assert_eq!(keymap.action("/".parse().unwrap()), None);
        assert_eq!(keymap.chords(Action::Up).count(), 1);
    }

    #[test]
    fn a_clash_or_an_unknown_name_is_refused() {
        let refusal = |text| toml::from_str::<Keymap>(text).unwrap_err().to_string();
        assert!(refusal("find = ['f']\nfold = ['f']").contains("f is bound to both find and fold"));
        assert!(refusal("find = ['ctrl+f']").contains(r#""ctrl+f" is not a key"#));
        assert!(refusal("fnd = ['f']").contains("unknown variant `fnd`"));
    }
}
