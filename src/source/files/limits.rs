//! How much input is read. `docs/files.md` lists the limits.

pub const MIB: usize = 1 << 20;
/// For one object, config or theme. An API server takes no request above 3 MiB.
pub const LARGEST_OBJECT: usize = 16 * MIB;
/// For manifests, which unlike a cluster are held in memory as text.
pub const LARGEST_MANIFEST: usize = 64 * MIB;
pub const MOST_MANIFESTS: usize = 100_000;
/// A cluster of the largest supported size has about half a million.
pub const MOST_OBJECTS: usize = 10_000_000;
/// For one archive. A Velero backup has two entries for each object.
pub const MOST_ENTRIES: usize = 2_000_000;
/// How many times its packed size a file may expand to. Deflate reaches 1,032 on one repeated byte.
pub const MOST_EXPANSION: u64 = 500;
/// Up to this size, any expansion is allowed.
pub const FREE_EXPANSION: u64 = 64 << 20;
pub const LARGEST_EXPANSION: u64 = 64 << 30;
