//! `cargo bench`. The benchmarks are in `src/benchmarks`, where they can reach the engine.

fn main() {
    whynode::benchmarks::run();
}
