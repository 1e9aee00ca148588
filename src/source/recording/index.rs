//! Where everything is in a recording, read from the heads of its frames.

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom},
    mem,
};

use parking_lot::Mutex;

use super::{
    frame::{self, BadHead, Content, FORMAT, HEAD_SIZE, Head},
    lines,
};
use crate::{
    model::Time,
    source::timeline::{Moment, Outage},
};

#[derive(Clone, Copy)]
pub struct Frame {
    pub head: Head,
    offset: u64,
    /// Whether the file ends within it.
    is_cut: bool,
    /// How many changes come before it, apart from those of snapshots.
    pub position: usize,
}

pub struct Snapshot {
    pub at: Time,
    pub parts: Vec<Frame>,
}

/// A file that several threads read.
pub struct Frames(Mutex<File>);

pub struct Index {
    pub frames: Frames,
    /// The whole ones, in order.
    pub snapshots: Vec<Snapshot>,
    /// The frames that hold a change, in order.
    pub changes: Vec<Frame>,
    pub outages: Vec<Outage>,
    pub last: Time,
    /// The bytes at the end that are neither frames nor the start of one.
    pub unreadable: u64,
}

impl Frames {
    pub fn text(&self, frame: &Frame) -> io::Result<String> {
        let mut bytes = Vec::new();
        let mut file = self.0.lock();
        file.seek(SeekFrom::Start(frame.offset))?;
        (&*file).take(frame.head.size.into()).read_to_end(&mut bytes)?;
        drop(file);
        frame::decode(&bytes, frame.is_cut)
    }

    /// The moments of the lines that are `wanted`.
    pub fn moments(&self, frame: &Frame, wanted: impl Fn(&str) -> bool) -> io::Result<Vec<Moment>> {
        let text = self.text(frame)?;
        let moments = text.lines().filter(|line| wanted(line)).map(lines::read_moment);
        Ok(moments.collect::<Result<_, _>>()?)
    }
}

impl Index {
    pub fn read(file: File) -> io::Result<Self> {
        let length = file.metadata()?.len();
        let (mut all, mut unreadable) = heads(&file, length)?;
        let frames = Frames(Mutex::new(file));
        // A power cut can leave the last frames with their length and without their bytes.
        while let Some(frame) = all.pop_if(|it| !it.is_cut && frames.text(it).is_err()) {
            unreadable = length - frame.offset;
        }
        let (snapshots, changes, outages, last) = Default::default();
        let mut index = Self { frames, snapshots, changes, outages, last, unreadable };
        let mut parts = Vec::new();
        for frame in all {
            // Without a damaged outage, a gap would pass for a quiet time.
            if index.add(frame, &mut parts).is_err() {
                index.unreadable = length - frame.offset;
                break;
            }
        }
        Ok(index)
    }

    fn add(&mut self, mut frame: Frame, parts: &mut Vec<Frame>) -> io::Result<()> {
        frame.position = self.position_at(Time::MAX);
        match frame.head.content {
            Some(Content::Changes) if frame.is_cut => {
                // What was added since the length was read stays out.
                let moments = self.frames.moments(&frame, |_| true)?;
                let Some(last) = moments.last() else { return Ok(()) };
                frame.head.last = last.at.clamp(frame.head.after, frame.head.last);
                self.changes.push(frame);
            }
            _ if frame.is_cut => return Ok(()),
            Some(Content::Changes) if frame.head.changes > 0 => self.changes.push(frame),
            Some(Content::Header) => parts.clear(),
            Some(Content::SnapshotPart) => parts.push(frame),
            Some(Content::SnapshotEnd) => {
                parts.push(frame);
                self.snapshots.push(Snapshot { at: frame.head.last, parts: mem::take(parts) });
            }
            Some(Content::Outages) => {
                for line in self.frames.text(&frame)?.lines() {
                    let outage = lines::read_outage(line)?;
                    outage.into_iter().for_each(|it| it.enter_in(&mut self.outages));
                }
            }
            Some(Content::Changes) | None => {}
        }
        self.last = frame.head.last;
        Ok(())
    }

    /// How many frames of changes end no later than `at`.
    pub fn frames_to(&self, at: Time) -> usize {
        self.changes.partition_point(|it| it.head.last <= at)
    }

    /// How many changes those hold.
    pub fn position_at(&self, at: Time) -> usize {
        let last = self.changes[..self.frames_to(at)].last();
        last.map_or(0, |it| it.position + it.head.changes as usize)
    }
}

/// The frames that follow one another from the start, and how many other bytes come after them.
fn heads(file: &File, length: u64) -> io::Result<(Vec<Frame>, u64)> {
    let (mut reader, mut frames, mut offset) = (BufReader::new(file), Vec::<Frame>::new(), 0);
    while offset < length {
        let mut bytes = [0; HEAD_SIZE];
        let size = (length - offset).min(HEAD_SIZE as u64) as usize;
        reader.read_exact(&mut bytes[..size])?;
        if size < HEAD_SIZE && frame::starts_a_frame(&bytes[..size]) {
            break;
        }
        let follows = |head: &Head| match frames.last() {
            Some(previous) => previous.head.last == head.after,
            None => head.content == Some(Content::Header),
        };
        let head = match Head::decode(&bytes) {
            Ok(head) if follows(&head) => head,
            Err(BadHead::Format(other)) if frames.is_empty() => {
                return Err(io::Error::other(format!(
                    "the recording has format {other}, and this whynode reads format {FORMAT}. Upgrade whynode"
                )));
            }
            _ => return Ok((frames, length - offset)),
        };
        let end = offset + u64::from(head.size);
        frames.push(Frame { head, offset, is_cut: end > length, position: 0 });
        reader.seek_relative(i64::from(head.size) - HEAD_SIZE as i64)?;
        offset = end;
    }
    Ok((frames, 0))
}
