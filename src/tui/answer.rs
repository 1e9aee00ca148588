//! An explanation, as far as stepping has come in it.

use crate::{
    explain::Explanation,
    framework::Cycle,
    scenario::{AsOf, Choices, History, Stepper},
    tui::worker::Same,
};

/// The baseline and the edited choices.
pub fn both_choices(history: &History<Same<Choices>>) -> [Same<Choices>; 2] {
    [history.baseline().clone(), history.current().clone()]
}

/// An answer, as far as stepping has come in it.
#[derive(Clone)]
pub struct Moment {
    pub answer: Same<Explanation>,
    pub stepper: Option<Stepper>,
}

impl Moment {
    pub fn cycle(&self) -> &Cycle {
        &self.answer.cycle
    }

    pub fn as_of(&self) -> Option<AsOf<'_>> {
        self.stepper.as_ref().map(Stepper::as_of)
    }
}

impl PartialEq for Moment {
    fn eq(&self, other: &Self) -> bool {
        let position = |moment: &Self| moment.stepper.as_ref().map(Stepper::position);
        self.answer == other.answer && position(self) == position(other)
    }
}
