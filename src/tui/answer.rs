//! An explanation, as far as stepping has come in it.

use crate::{
    explain::Explanation,
    framework::Cycle,
    scenario::{AsOf, Stepper},
    tui::worker::ByAddress,
};

/// An answer, as far as stepping has come in it.
#[derive(Clone)]
pub struct AnswerAtStep {
    pub answer: ByAddress<Explanation>,
    pub stepper: Option<Stepper>,
}

impl AnswerAtStep {
    pub fn cycle(&self) -> &Cycle {
        &self.answer.cycle
    }

    pub fn as_of(&self) -> Option<AsOf<'_>> {
        self.stepper.as_ref().map(Stepper::as_of)
    }
}

impl PartialEq for AnswerAtStep {
    fn eq(&self, other: &Self) -> bool {
        let position = |at_step: &Self| at_step.stepper.as_ref().map(Stepper::position);
        self.answer == other.answer && position(self) == position(other)
    }
}
