//! What a cycle means: verdicts, funnels, margins, fixes and agreement.

pub mod agreement;
mod fixes;
mod sensitivity;
mod shift;

pub use self::{fixes::*, sensitivity::*, shift::*};
