//! Finds the cluster of any moment, and says where there is none.

use std::{ops::Deref, sync::Arc};

use itertools::Itertools;

use super::{
    clock,
    log::{Flaw, Log},
    moment::Outage,
    when::When,
};
use crate::{
    model::{Caveat, CaveatCode, Time},
    release::GateError,
    source::{
        cluster_data::{ClusterData, Origin},
        files::FileError,
    },
    words,
};

#[derive(Debug, thiserror::Error)]
pub enum TimeError {
    #[error(
        "nothing is known of {}: the timeline runs {}",
        clock::full(*at), clock::span(*start, *end)
    )]
    Outside { at: Time, start: Time, end: Time },
    #[error(
        "cannot tell: {} is in a gap {} ({}). The last moment before it is {}{}",
        clock::full(*at), gap.describe(*at), gap.cause, gap.from,
        gap.until.map(|it| format!(", and the first after it {it}")).unwrap_or_default()
    )]
    InGap { at: Time, gap: Outage },
    #[error(
        "that time comes more than once. Name one: {}",
        words::list(.0.iter().map(|&it| clock::full(it)), 4)
    )]
    Ambiguous(Vec<Time>),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Gate(#[from] GateError),
}

impl Outage {
    /// `from 03:10:05 to 03:11:00`.
    pub fn describe(&self, beside: Time) -> String {
        let until = self.until.map_or("its end".to_owned(), |it| clock::short(it, beside));
        format!("from {} to {until}", clock::short(self.from, beside))
    }
}

#[derive(Clone)]
pub struct Timeline {
    log: Arc<dyn Log>,
    gaps: Arc<[Outage]>,
}

impl Deref for Timeline {
    type Target = dyn Log;

    fn deref(&self) -> &Self::Target {
        &*self.log
    }
}

impl Timeline {
    pub fn new(log: impl Log + 'static) -> Self {
        let total = log.outages().iter().filter(|it| it.is_total());
        let mut gaps = Vec::<Outage>::new();
        for next in total.sorted_by_key(|it| it.from) {
            match gaps.last_mut().filter(|it| it.until.is_none_or(|until| next.from < until)) {
                Some(gap) => gap.until = gap.until.zip(next.until).map(|(a, b)| a.max(b)),
                None => gaps.push(next.clone()),
            }
        }
        Self { gaps: gaps.into(), log: Arc::new(log) }
    }

    pub fn start(&self) -> Time {
        self.span().0
    }

    /// The last moment that is not in a gap.
    pub fn end(&self) -> Time {
        let last = self.span().1;
        self.gap_at(last).map_or(last, |gap| gap.from.max(self.start()))
    }

    /// The times of which nothing is known, in order.
    pub fn gaps(&self) -> &[Outage] {
        &self.gaps
    }

    pub fn gap_at(&self, at: Time) -> Option<&Outage> {
        self.gaps.iter().find(|gap| gap.covers(at))
    }

    /// The nearest moment that is known. In a gap, `is_forward` takes the one after it.
    pub fn nearest(&self, at: Time, is_forward: bool) -> Time {
        let edge = |gap: &Outage| gap.until.filter(|_| is_forward).unwrap_or(gap.from);
        self.gap_at(at).map_or(at, edge).clamp(self.start(), self.end())
    }

    pub fn resolve(&self, when: &When) -> Result<Time, TimeError> {
        let ((start, last), end) = (self.span(), self.end());
        let meanings = when.meanings(start, last, &clock::zone());
        let at = match meanings[..] {
            _ if self.flaw() == Some(Flaw::NoSnapshot) => return Ok(start),
            _ if *when == When::BeforeEnd(Default::default()) => return Ok(end),
            [at] => at,
            _ => return Err(TimeError::Ambiguous(meanings)),
        };
        match self.gap_at(at) {
            _ if at < start || last < at => Err(TimeError::Outside { at, start, end: last }),
            Some(gap) => Err(TimeError::InGap { at, gap: gap.clone() }),
            None => Ok(at),
        }
    }

    /// A kind that could not be followed at that time is a gap of the cluster.
    pub fn data_at(&self, at: Time) -> Result<ClusterData, TimeError> {
        if let Some(gap) = self.gap_at(at) {
            return Err(TimeError::InGap { at, gap: gap.clone() });
        }
        let mut data = self.store_at(at)?.finish()?;
        let lost = self.outages().iter().filter(|it| it.covers(at)).map(|it| it.kind).collect_vec();
        for &kind in &lost {
            let cause = format!("{} could not be followed at that time", kind.plural());
            data.cluster.set_gap(kind, Some(&cause));
        }
        if !lost.is_empty() {
            let kinds = words::list(lost.iter().map(|it| it.plural()), 5);
            let text = format!("The {kinds} could not be followed at that time.");
            data.caveats.push(Caveat::new(CaveatCode::UnreadableKind, text));
        }
        let introduction = self.introduce(at, &data.origin);
        data.caveats.insert(0, Caveat::new(CaveatCode::Recording, introduction));
        Ok(ClusterData { taken: Some(at), ..data })
    }

    fn introduce(&self, at: Time, origin: &Origin) -> String {
        let (start, last) = self.span();
        let damage = match self.flaw() {
            Some(Flaw::NoSnapshot) => {
                return "The recording ends within its first snapshot, so it knows nothing."
                    .to_owned();
            }
            Some(Flaw::Unreadable(bytes)) => {
                format!(" Its last {bytes} bytes are damaged, and left out.")
            }
            None => String::new(),
        };
        let gaps = match &*self.gaps {
            [] => String::new(),
            [gap] => format!(", with a gap {}", gap.describe(at)),
            gaps => format!(", with {} gaps", gaps.len()),
        };
        let noun = if matches!(origin, Origin::Live { .. }) { "timeline" } else { "recording" };
        let [start, last] = [start, last].map(|it| clock::short(it, at));
        format!("As of {}. The {noun} runs from {start} to {last}{gaps}.{damage}", clock::full(at))
    }
}
