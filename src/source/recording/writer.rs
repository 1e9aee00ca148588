//! Writes what a live source sees into a recording.

use std::{io, path::Path};

use itertools::Itertools;
use jiff::SignedDuration;

use super::{
    frame::{self, Content},
    lines::{Line, Settings, Written},
    segments::{Limits, Segments},
};
use crate::{
    cluster::Cluster,
    model::Time,
    source::{
        cluster_data::{ClusterData, Wanted},
        redact::Disguise,
        store::Update,
        timeline::{Batch, Outage},
    },
};

const OBJECTS_PER_FRAME: usize = 1000;
/// A new snapshot follows as many changes as the cluster has objects, and no fewer than these.
const FEWEST_CHANGES_PER_SNAPSHOT: usize = 20_000;
/// A quiet time is noted this often, so that the end is known after a kill.
const TICK: SignedDuration = SignedDuration::from_secs(1);
const SYNC_INTERVAL: SignedDuration = SignedDuration::from_secs(5);

pub struct Recorder<'a> {
    file: Segments,
    wanted: &'a Wanted,
    disguise: Option<Disguise<'a>>,
    /// What the file holds by now. `None` before the first snapshot.
    written: Option<(Cluster, Settings)>,
    /// The time that the file has reached, and that the source has.
    last: Time,
    seen: Time,
    synced: Time,
    /// Those that last. Each segment repeats them.
    outages: Vec<Outage>,
    changes_to_snapshot: usize,
    /// All so far.
    pub changes: usize,
}

fn frame_of<'a>(
    content: Content,
    changes: usize,
    times: (Time, Time),
    lines: impl IntoIterator<Item = Line<'a>>,
) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    lines.into_iter().try_for_each(|line| line.add_to(&mut text))?;
    if text.is_empty() { Ok(text) } else { frame::encode(content, changes, times, &text) }
}

impl<'a> Recorder<'a> {
    pub fn create(
        path: &Path,
        wanted: &'a Wanted,
        limits: Limits,
        redacts: bool,
    ) -> io::Result<Self> {
        let never = Time::UNIX_EPOCH;
        let header = frame_of(Content::Header, 0, (never, never), [Line::header()])?;
        Ok(Self {
            file: Segments::create(path, &header, limits)?,
            wanted,
            disguise: redacts.then(|| Disguise::new(wanted)),
            written: None,
            last: never,
            seen: never,
            synced: never,
            outages: Vec::new(),
            changes_to_snapshot: 0,
            changes: 0,
        })
    }

    pub fn size(&self) -> u64 {
        self.file.size
    }

    /// The text that redaction has had to leave as it is.
    pub fn kept(&self) -> impl Iterator<Item = &String> {
        self.disguise.iter().flat_map(Disguise::kept)
    }

    /// `data` is the batch's state, with the release and the config that are to be saved.
    pub fn write(&mut self, batch: &Batch, data: &ClusterData) -> io::Result<()> {
        let outages = batch.outages.iter().cloned().map(|outage| match self.disguise {
            Some(_) => Outage { cause: "the cluster could not be read".to_owned(), ..outage },
            None => outage,
        });
        let outages = outages.collect_vec();
        self.seen = batch.at;
        outages.iter().for_each(|it| it.clone().enter_in(&mut self.outages));
        self.outages.retain(|it| it.until.is_none());
        let Some((before, settings)) = self.written.clone() else {
            return self.snapshot(batch.at, data);
        };

        let updates = batch.moments.iter().flat_map(|it| &it.updates);
        let renamed = self.disguise.as_mut().map(|it| it.learn(&before, updates, data));
        let renamed = renamed.into_iter().flatten().filter_map(Written::of).collect_vec();
        // New names take effect together with the first change that may need them.
        let mut moments = vec![(batch.moments.first().map_or(batch.at, |it| it.at), renamed)];
        for moment in &batch.moments {
            let changes = moment.updates.iter().filter_map(|it| self.written_as(it.clone()));
            moments.push((moment.at, changes.collect()));
        }
        let new = Some(self.settings(data)).filter(|it| *it != settings);
        moments.push((batch.at, new.iter().cloned().map(Written::Settings).collect()));
        moments.retain(|(_, changes)| !changes.is_empty());
        self.written = Some((data.cluster.clone(), new.unwrap_or(settings)));
        if moments.is_empty() && outages.is_empty() && batch.at.duration_since(self.last) < TICK {
            return Ok(());
        }

        // A gap comes first, so that no cut can leave its changes without it.
        let mut frames = self.outage_frame(self.last, &outages)?;
        let changes = moments.iter().map(|it| it.1.len()).sum();
        frames.extend(self.change_frame(moments, changes)?);
        self.changes += changes;
        self.changes_to_snapshot = self.changes_to_snapshot.saturating_sub(changes);
        if !self.file.append(&frames, batch.at)? {
            let frames = self.snapshot_frames(batch.at, data)?;
            return self.file.start_over(&frames, batch.at);
        }
        self.last = batch.at;
        if self.changes_to_snapshot == 0 || self.file.wants_segment(batch.at) {
            self.snapshot(batch.at, data)?;
        } else if batch.at.duration_since(self.synced) >= SYNC_INTERVAL {
            self.synced = batch.at;
            self.file.sync()?;
        }
        Ok(())
    }

    /// Whether the file holds a whole snapshot.
    pub fn has_begun(&self) -> bool {
        self.file.has_segment
    }

    /// Gives up after an error. A file without a whole snapshot is removed.
    pub fn abandon(self) -> io::Result<()> {
        if self.has_begun() { self.file.sync() } else { self.file.remove() }
    }

    /// Notes the end.
    pub fn finish(mut self) -> io::Result<()> {
        if !self.has_begun() || self.last == self.seen {
            return self.abandon();
        }
        self.file.append(&self.change_frame(Vec::new(), 0)?, self.seen)?;
        self.file.sync()
    }

    fn written_as(&mut self, update: Update) -> Option<Written> {
        match &mut self.disguise {
            Some(disguise) => Written::of(disguise.update(update)?),
            None => Written::of(update),
        }
    }

    fn settings(&mut self, data: &ClusterData) -> Settings {
        let mut settings = Settings::of(data);
        if let Some(disguise) = &mut self.disguise {
            (settings.config, settings.caveats) = disguise.config_and_caveats(data);
        }
        settings
    }

    fn outage_frame(&self, at: Time, outages: &[Outage]) -> io::Result<Vec<u8>> {
        frame_of(Content::Outages, 0, (at, at), outages.iter().map(Line::outage))
    }

    /// It ends with a line for the time that the source has reached.
    fn change_frame(
        &self,
        moments: Vec<(Time, Vec<Written>)>,
        count: usize,
    ) -> io::Result<Vec<u8>> {
        let moments = moments.into_iter().chain([(self.seen, Vec::new())]);
        let moments = moments.coalesce(|first, next| match first.0 == next.0 {
            true => Ok((first.0, first.1.into_iter().chain(next.1).collect())),
            false => Err((first, next)),
        });
        let moments = moments.collect_vec();
        let lines = moments.iter().map(|(at, changes)| Line::Changes { at: *at, changes });
        frame_of(Content::Changes, count, (self.last, self.seen), lines)
    }

    fn snapshot(&mut self, at: Time, data: &ClusterData) -> io::Result<()> {
        let frames = self.snapshot_frames(at, data)?;
        self.file.start_segment(&frames, at)
    }

    fn snapshot_frames(&mut self, at: Time, data: &ClusterData) -> io::Result<Vec<u8>> {
        self.disguise.iter_mut().for_each(|it| it.start_over(data));
        let (cluster, settings) = (&data.cluster, self.settings(data));
        let mut frames = frame_of(Content::Header, 0, (self.last, at), [Line::header()])?;
        frames.extend(self.outage_frame(at, &self.outages)?);

        let kinds = self.wanted.kinds.iter();
        let gaps = kinds.map(|&kind| Update::Gap(kind, cluster.gap(kind).map(str::to_owned)));
        let updates = gaps.chain(cluster.objects().cloned().map(Update::Put));
        // The release comes first, since it says how the pods' requests add up.
        let changes = [Written::Settings(settings.clone())].into_iter();
        let mut changes = changes.chain(updates.filter_map(|it| self.written_as(it))).peekable();
        let mut objects = 0;
        while changes.peek().is_some() {
            let part = changes.by_ref().take(OBJECTS_PER_FRAME).collect_vec();
            let content =
                if changes.peek().is_some() { Content::SnapshotPart } else { Content::SnapshotEnd };
            let lines = part.chunks(1).map(|snapshot| Line::Snapshot { at, snapshot });
            frames.extend(frame_of(content, part.len(), (at, at), lines)?);
            objects += part.len();
        }
        drop(changes);
        (self.last, self.synced, self.written) = (at, at, Some((cluster.clone(), settings)));
        self.changes_to_snapshot = objects.max(FEWEST_CHANGES_PER_SNAPSHOT);
        Ok(frames)
    }
}
