//! A recording is a row of gzip members. The extra field of each says how long it is and which
//! time it covers, so that a reader can skip it unread.

use std::{
    fs::File,
    io::{self, Read, Write},
    path::Path,
};

use flate2::{Compression, Crc, GzBuilder, bufread::GzDecoder};

use crate::{
    model::Time,
    source::files::limits::{FREE_EXPANSION, MOST_EXPANSION},
};

pub const FORMAT: u8 = 1;
pub const HEAD_SIZE: usize = 46;
/// No moment comes near it, and it keeps a damaged file from filling the memory.
const LARGEST_TEXT: u64 = 1 << 30;
/// gzip, deflated, with an extra field and nothing else.
const MAGIC: &[u8] = &[0x1f, 0x8b, 8, 4];
const FIELD_ID: &[u8] = b"WN";
const FIELD_ID_OFFSET: usize = 12;
const FIELD_OFFSET: usize = 16;
/// The field ends with a checksum of its own, since gzip's does not cover it.
const CHECKSUM_OFFSET: usize = HEAD_SIZE - 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub enum Content {
    Header = b'H',
    SnapshotPart = b'P',
    /// The last part, which makes it whole.
    SnapshotEnd = b'S',
    Changes = b'C',
    Outages = b'G',
}

#[derive(Clone, Copy, Debug)]
pub struct Head {
    /// `None` for what a later whynode may add.
    pub content: Option<Content>,
    /// Of the whole frame.
    pub size: u32,
    pub changes: u32,
    /// The time that the recording had reached before this frame, and reaches with it.
    pub after: Time,
    pub last: Time,
}

pub enum BadHead {
    Damaged,
    Format(u8),
}

impl Head {
    pub fn decode(bytes: &[u8; HEAD_SIZE]) -> Result<Self, BadHead> {
        if !starts_a_frame(bytes) {
            return Err(BadHead::Damaged);
        }
        match &bytes[FIELD_OFFSET..] {
            [FORMAT, ..] if bytes[CHECKSUM_OFFSET..] != checksum(bytes) => Err(BadHead::Damaged),
            [FORMAT, rest @ ..] => Self::of_field(rest).ok_or(BadHead::Damaged),
            field => Err(BadHead::Format(field[0])),
        }
    }

    fn of_field(field: &[u8]) -> Option<Self> {
        let number = |at: usize| Some(u32::from_le_bytes(*field.get(at..)?.first_chunk()?));
        let time = |at: usize| {
            Time::from_microsecond(i64::from_le_bytes(*field.get(at..)?.first_chunk()?)).ok()
        };
        let head = Self {
            content: Content::from_repr(*field.first()?),
            size: number(1)?,
            changes: number(5)?,
            after: time(9)?,
            last: time(17)?,
        };
        (head.size as usize > HEAD_SIZE && head.after <= head.last).then_some(head)
    }
}

pub fn encode(
    content: Content,
    changes: usize,
    (after, last): (Time, Time),
    text: &[u8],
) -> io::Result<Vec<u8>> {
    let number = |it: usize| u32::try_from(it).map(u32::to_le_bytes).map_err(io::Error::other);
    let length = ((HEAD_SIZE - FIELD_OFFSET) as u16).to_le_bytes();
    let [after, last] = [after, last].map(|it| it.as_microsecond().to_le_bytes());
    let extra = [
        FIELD_ID,
        &length,
        &[FORMAT, content as u8],
        &[0; 4],
        &number(changes)?,
        &after,
        &last,
        &[0; 4],
    ];
    let mut encoder = GzBuilder::new().extra(extra.concat()).write(Vec::new(), Compression::new(4));
    encoder.write_all(text)?;
    let mut frame = encoder.finish()?;
    let size = number(frame.len())?;
    frame[FIELD_OFFSET + 2..][..size.len()].copy_from_slice(&size);
    let checksum = checksum(&frame);
    frame[CHECKSUM_OFFSET..HEAD_SIZE].copy_from_slice(&checksum);
    Ok(frame)
}

fn checksum(head: &[u8]) -> [u8; 4] {
    let mut crc = Crc::new();
    crc.update(&head[FIELD_OFFSET..CHECKSUM_OFFSET]);
    crc.sum().to_le_bytes()
}

/// The frame's lines. Of one that `is_cut`, those that are whole.
pub fn decode(frame: &[u8], is_cut: bool) -> io::Result<String> {
    let mut text = Vec::new();
    let most = (frame.len() as u64 * MOST_EXPANSION).clamp(FREE_EXPANSION, LARGEST_TEXT);
    match GzDecoder::new(frame).take(most).read_to_end(&mut text) {
        _ if is_cut => text.truncate(text.iter().rposition(|&it| it == b'\n').unwrap_or(0)),
        Ok(size) if size as u64 == most => return Err(io::Error::other("it is too large")),
        outcome => drop(outcome?),
    }
    String::from_utf8(text).map_err(io::Error::other)
}

/// As far as the bytes go.
pub fn starts_a_frame(bytes: &[u8]) -> bool {
    let holds = |at: usize, wanted: &[u8]| bytes.iter().skip(at).zip(wanted).all(|(a, b)| a == b);
    holds(0, MAGIC) && holds(FIELD_ID_OFFSET, FIELD_ID)
}

/// A pipe is not looked into, since that would use up its first bytes.
pub fn is_recording(path: &Path) -> bool {
    let mut head = Vec::new();
    let mut read = || File::open(path)?.take(HEAD_SIZE as u64).read_to_end(&mut head);
    path.is_file() && read().is_ok_and(|size| size >= MAGIC.len()) && starts_a_frame(&head)
}
