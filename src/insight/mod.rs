//! What a cycle means: verdicts, funnels, margins, fixes and agreement.

pub mod agreement;
mod caveats;
mod diagnosis;
mod events;
mod fixes;
mod funnel;
mod margin;
mod sensitivity;
mod shift;
mod triage;

pub use self::{
    caveats::of as caveats, diagnosis::*, events::*, fixes::*, funnel::Stage, margin::*,
    sensitivity::*, shift::*, triage::*,
};
