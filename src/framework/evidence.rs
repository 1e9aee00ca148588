//! Why a plugin said what it said, in a form that any view can show.

/// The objects and the arithmetic behind one verdict or score.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    pub(crate) headline: String,
    pub(crate) lines: Vec<Detail>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Detail {
    Note(String),
    /// A short label, and what there is to say under it. Views align the labels.
    Fact {
        label: String,
        text: String,
        mark: Mark,
    },
    /// How much of `total` is `used`, and how much more is `wanted`.
    Gauge {
        label: String,
        used: i64,
        wanted: i64,
        total: i64,
        text: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    None,
    Holds,
    Fails,
}

impl Evidence {
    /// Starts from one whole sentence that names the node, the object and the numbers.
    pub fn new(headline: impl Into<String>) -> Self {
        Self { headline: headline.into(), lines: Vec::new() }
    }

    /// Adds a sentence.
    pub fn note(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Detail::Note(text.into()))
    }

    /// Adds a value under a short label.
    pub fn fact(&mut self, label: impl Into<String>, text: impl Into<String>) -> &mut Self {
        self.push(Detail::Fact { label: label.into(), text: text.into(), mark: Mark::None })
    }

    /// Adds a rule, marked as holding or failing.
    pub fn rule(
        &mut self,
        holds: bool,
        label: impl Into<String>,
        text: impl Into<String>,
    ) -> &mut Self {
        let mark = if holds { Mark::Holds } else { Mark::Fails };
        self.push(Detail::Fact { label: label.into(), text: text.into(), mark })
    }

    /// Adds a bar: `used` and `wanted` out of `total`.
    pub fn gauge(
        &mut self,
        label: impl Into<String>,
        [used, wanted, total]: [i64; 3],
        text: impl Into<String>,
    ) -> &mut Self {
        self.push(Detail::Gauge { label: label.into(), used, wanted, total, text: text.into() })
    }

    fn push(&mut self, line: Detail) -> &mut Self {
        self.lines.push(line);
        self
    }
}
