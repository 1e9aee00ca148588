//! What a cycle means: verdicts, funnels, margins, fixes and agreement.

pub mod agreement;
mod sensitivity;
mod shift;

pub use self::{sensitivity::*, shift::*};
