//! `cargo bench --bench keys [WORD]`: from a key's arrival to its frame, at rest and under change.

fn main() {
    whynode::benchmarks::keys::run();
}
