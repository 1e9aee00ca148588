//! Many pods at once: placed one after another, or judged once for each shape.

mod queue;

pub use self::queue::{Packing, Simulation, Turn};
