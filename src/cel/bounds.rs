//! The bounds on an expression's size, nesting and work.

/// The API server's own limit.
pub const LONGEST_EXPRESSION: usize = 10 * 1024;
pub const DEEPEST_NESTING: u16 = 32;
/// In steps of about one operator, or one byte or element that it handles.
pub const WORK_PER_DEVICE: i64 = 500_000;
pub const WORK_PER_CYCLE: i64 = 50_000_000;
