//! Styles by role, read from TOML, and what is left of them on a terminal with few colours.

use std::path::Path;

use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;
use termprofile::TermProfile;

use crate::source::files::read_text;

macro_rules! built_in {
    ($($name:literal),*) => {
        const BUILT_IN: &[(&str, &str)] = &[$(($name, include_str!(concat!("../../themes/", $name, ".toml")))),*];
    };
}

built_in!(
    "default",
    "dark",
    "light",
    "high-contrast",
    "colorblind",
    "catppuccin",
    "dracula",
    "gruvbox",
    "nord",
    "solarized"
);

macro_rules! roles {
    ($($role:ident),*) => {
        /// docs/ui.md says what each role colours.
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Theme {
            pub name: String,
            $(pub $role: Style,)*
            series: Vec<Style>,
        }

        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct ThemeFile {
            extends: Option<String>,
            $($role: Option<StyleWords>,)*
            series: Option<Vec<StyleWords>>,
        }

        impl Theme {
            fn patch(&mut self, file: ThemeFile) {
                $(if let Some(StyleWords(style)) = file.$role { self.$role = style; })*
                if let Some(series) = file.series {
                    self.series = series.into_iter().map(|StyleWords(style)| style).collect();
                }
            }

            fn combine(&self, other: &Self, pick: impl Fn(Style, Style) -> Style) -> Self {
                let series = self.series.iter().enumerate().map(|(index, &own)| pick(own, other.series(index)));
                Self { name: self.name.clone(), $($role: pick(self.$role, other.$role),)* series: series.collect() }
            }
        }
    };
}

roles!(text, muted, accent, border, focus, row, cursor, good, bad, blocked, warning, hypothetical);

/// A role, for words that are put together before the theme is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Muted,
    Good,
    Bad,
    Blocked,
    Warning,
    Hypothetical,
}

impl Theme {
    pub fn names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(name, _)| *name)
    }

    /// A built-in theme by its name, or else a file.
    pub fn load(choice: &str) -> Result<Self, String> {
        if Self::names().any(|name| name == choice) || !Path::new(choice).exists() {
            return Self::built_in(choice);
        }
        let text = read_text(Path::new(choice)).map_err(|error| error.to_string())?;
        Self::parse(choice, &text).map_err(|error| format!("{choice}: {error}"))
    }

    pub fn built_in(name: &str) -> Result<Self, String> {
        let (_, text) = BUILT_IN.iter().find(|(known, _)| *known == name).ok_or_else(|| {
            let names = Self::names().collect::<Vec<_>>().join(", ");
            format!("there is no theme {name:?}; the built-in ones are {names}")
        })?;
        Self::parse(name, text)
    }

    fn parse(name: &str, text: &str) -> Result<Self, String> {
        let file: ThemeFile = toml::from_str(text).map_err(|error| error.to_string())?;
        let mut theme = match file.extends.as_deref() {
            None if name == "default" => Self::default(),
            base => Self::built_in(base.unwrap_or("default"))?,
        };
        theme.name = name.to_owned();
        theme.patch(file);
        Ok(theme)
    }

    /// With sixteen colours, a subtle one often rounds to the background. Any role that would
    /// change therefore takes the default theme's style.
    pub fn for_terminal(&self, colors: TermProfile) -> Self {
        let default = Self::built_in("default").unwrap_or_default();
        self.combine(&default, |own, default| {
            let adapted = colors.adapt_style(own);
            let is_lost = colors < TermProfile::Ansi256 && adapted != own;
            if is_lost { colors.adapt_style(default) } else { adapted }
        })
    }

    /// The style of the `index`th part of a stacked bar.
    pub fn series(&self, index: usize) -> Style {
        index.checked_rem(self.series.len()).map_or(self.accent, |index| self.series[index])
    }

    pub fn tone(&self, tone: Tone) -> Style {
        match tone {
            Tone::Plain => Style::new(),
            Tone::Muted => self.muted,
            Tone::Good => self.good,
            Tone::Bad => self.bad,
            Tone::Blocked => self.blocked,
            Tone::Warning => self.warning,
            Tone::Hypothetical => self.hypothetical,
        }
    }
}

/// A style such as `bold #ff5555 on black`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct StyleWords(Style);

impl TryFrom<String> for StyleWords {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let color = |word: &str| {
            word.parse::<Color>().map_err(|_| {
                format!("{word:?} is not a colour (a name, 0 to 255, or #rrggbb), nor bold, dim, italic, underline or reverse")
            })
        };
        let (mut style, mut words) = (Style::new(), text.split_whitespace());
        while let Some(word) = words.next() {
            style = match word {
                "bold" => style.add_modifier(Modifier::BOLD),
                "dim" => style.add_modifier(Modifier::DIM),
                "italic" => style.add_modifier(Modifier::ITALIC),
                "underline" => style.add_modifier(Modifier::UNDERLINED),
                "reverse" => style.add_modifier(Modifier::REVERSED),
                "on" => style.bg(color(words.next().ok_or("\"on\" needs a colour after it")?)?),
                _ => style.fg(color(word)?),
            };
        }
        Ok(Self(style))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_theme_lists_only_what_it_changes() {
        let theme = Theme::parse("mine", "extends = 'nord'\nbad = 'bold 208 on black'").unwrap();
        assert_eq!(theme.bad, Style::new().bold().fg(Color::Indexed(208)).bg(Color::Black));
        assert_eq!(theme.good, Theme::built_in("nord").unwrap().good);
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        let refusal = |text| Theme::parse("mine", text).unwrap_err();
        assert!(
            refusal("\ngod = 'red'").contains("line 2")
                && refusal("god = 'red'").contains("`good`")
        );
        assert!(refusal("good = 'gren'").contains(r#""gren" is not a colour"#));
        assert!(refusal("extends = 'x'").contains("the built-in ones are default, dark"));
    }

    #[test]
    fn every_theme_keeps_its_cursor_and_states_apart_on_every_terminal() {
        for theme in Theme::names().map(|name| Theme::built_in(name).unwrap()) {
            for colors in [TermProfile::Ansi16, TermProfile::Ansi256, TermProfile::TrueColor] {
                let shown = theme.for_terminal(colors);
                assert!(shown.good != shown.bad && shown.bad != shown.blocked, "{}", theme.name);
            }
            let plain = theme.for_terminal(TermProfile::NoColor);
            assert!(plain.cursor.add_modifier.contains(Modifier::REVERSED));
            assert_eq!((plain.text.bg, plain.bad.fg), (None, None));
        }
    }
}
