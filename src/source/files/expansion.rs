//! Stops a small compressed file from expanding without end.

use std::{
    cell::Cell,
    io::{self, Read},
};

use super::limits::{FREE_EXPANSION, LARGEST_EXPANSION, MOST_EXPANSION};

/// The bytes that went into decompression and came out of it, for one file and all within it.
#[derive(Default)]
pub struct Expansion {
    packed: Cell<u64>,
    expanded: Cell<u64>,
}

impl Expansion {
    pub fn is_past_limit(&self) -> bool {
        let allowed = self.packed.get().saturating_mul(MOST_EXPANSION);
        self.expanded.get() > allowed.clamp(FREE_EXPANSION, LARGEST_EXPANSION)
    }

    pub fn add_packed(&self, bytes: u64) {
        self.packed.set(self.packed.get().saturating_add(bytes));
    }

    pub fn count_packed<R: Read>(&self, reader: R) -> Counted<'_, R> {
        Counted { reader, count: &self.packed, expansion: self }
    }

    pub fn count_expanded<R: Read>(&self, reader: R) -> Counted<'_, R> {
        Counted { reader, count: &self.expanded, expansion: self }
    }
}

/// A reader that fails once the expansion is past its limit.
pub struct Counted<'a, R> {
    reader: R,
    count: &'a Cell<u64>,
    expansion: &'a Expansion,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.expansion.is_past_limit() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let size = self.reader.read(out)?;
        self.count.set(self.count.get().saturating_add(size as u64));
        Ok(size)
    }
}
