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

/// What stands in on a terminal that has only these. Its blue is left out, being too dark on most.
const SIXTEEN_COLORS: &str = r#"
accent = "cyan"
focus = "cyan"
good = "green"
bad = "red"
blocked = "magenta"
warning = "yellow"
hypothetical = "lightmagenta"
series = ["cyan", "magenta", "green", "yellow", "red"]
"#;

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
    /// change therefore takes a style of the terminal's own palette.
    pub fn for_terminal(&self, colors: TermProfile) -> Self {
        let default = Self::parse("", SIXTEEN_COLORS).unwrap_or_default();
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

    /// WCAG's, from 1 to 21.
    fn contrast(a: Color, b: Color) -> f64 {
        let luminance = |color| {
            let level = |it: u8| if it == 0 { 0 } else { 55 + 40 * it };
            let channels = match color {
                Color::Rgb(red, green, blue) => [red, green, blue],
                Color::Indexed(it @ 232..) => [8 + 10 * (it - 232); 3],
                Color::Indexed(it @ 16..) => {
                    [(it - 16) / 36, (it - 16) / 6 % 6, (it - 16) % 6].map(level)
                }
                other => panic!("{other} is up to the terminal"),
            };
            let linear =
                |it: f64| if it <= 0.04045 { it / 12.92 } else { ((it + 0.055) / 1.055).powf(2.4) };
            let [red, green, blue] = channels.map(|it| linear(f64::from(it) / 255.0));
            0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05
        };
        luminance(a).max(luminance(b)) / luminance(a).min(luminance(b))
    }

    /// A badge and the cursor are a role reversed, and so have its contrast.
    #[test]
    fn every_theme_has_enough_contrast() {
        let (black, white) = (Color::Rgb(0, 0, 0), Color::Rgb(255, 255, 255));
        assert_eq!(contrast(black, white).round(), 21.0);
        let mut faint = Vec::new();
        for name in Theme::names() {
            // No colour reaches 4.6 on both black and white, and 256 colours are coarse.
            for (colors, on_own, on_row) in
                [(TermProfile::TrueColor, 4.5, 3.5), (TermProfile::Ansi256, 3.0, 3.0)]
            {
                let it = Theme::built_in(name).unwrap().for_terminal(colors);
                let mut grounds = match it.text.bg {
                    Some(own) => vec![(own, on_own)],
                    None => [black, Color::Rgb(30, 30, 30), white].map(|it| (it, 3.0)).into(),
                };
                grounds.extend(it.row.bg.map(|row| (row, on_row)));
                let roles = [
                    it.text,
                    it.muted,
                    it.accent,
                    it.focus,
                    it.good,
                    it.bad,
                    it.blocked,
                    it.warning,
                    it.hypothetical,
                ];
                for color in roles.iter().chain(&it.series).filter_map(|it| it.fg) {
                    let low =
                        grounds.iter().filter(|(ground, least)| contrast(color, *ground) < *least);
                    faint.extend(low.map(|(ground, _)| format!("{name}: {color} on {ground}")));
                }
            }
        }
        assert_eq!(faint, [""; 0]);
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
