//! Many pods at once: placed one after another, or judged once for each shape.

mod queue;
mod shapes;

pub use self::{
    queue::{Packing, Simulation, Turn},
    shapes::once_per_shape,
};
