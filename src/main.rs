//! The whynode binary.

fn main() {}
