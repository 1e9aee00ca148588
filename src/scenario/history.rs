//! Undo and redo.

/// A value with its past, and the baseline that it started from.
#[derive(Clone, Debug, Default)]
pub struct History<T> {
    baseline: T,
    past: Vec<T>,
    current: T,
    undone: Vec<T>,
}

impl<T: Clone + PartialEq> History<T> {
    pub fn new(baseline: T) -> Self {
        Self { current: baseline.clone(), baseline, past: Vec::new(), undone: Vec::new() }
    }

    pub fn current(&self) -> &T {
        &self.current
    }

    pub fn baseline(&self) -> &T {
        &self.baseline
    }

    /// Like the methods below, it returns whether the current value changed.
    pub fn push(&mut self, next: T) -> bool {
        let changes = next != self.current;
        if changes {
            self.past.push(std::mem::replace(&mut self.current, next));
            self.undone.clear();
        }
        changes
    }

    pub fn undo(&mut self) -> bool {
        let Some(earlier) = self.past.pop() else { return false };
        self.undone.push(std::mem::replace(&mut self.current, earlier));
        true
    }

    pub fn redo(&mut self) -> bool {
        let Some(later) = self.undone.pop() else { return false };
        self.past.push(std::mem::replace(&mut self.current, later));
        true
    }

    /// Returns to the baseline, as one more change that can be undone.
    pub fn reset(&mut self) -> bool {
        self.push(self.baseline.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_change_forgets_what_was_undone() {
        let mut history = History::new(0);
        assert!(history.push(1) && history.push(2) && history.undo());
        assert_eq!(*history.current(), 1);
        assert!(!history.push(1), "no change");
        assert!(history.push(3) && !history.redo());
        assert!(history.undo() && history.undo() && !history.undo());
        assert!(history.redo() && history.redo());
        assert_eq!(*history.current(), 3);
    }

    #[test]
    fn a_reset_can_be_undone() {
        let mut history = History::new(0);
        assert!(!history.reset() && !history.undo());
        assert!(history.push(5) && history.reset());
        assert_eq!(history.current(), history.baseline());
        assert!(history.undo());
        assert_eq!(*history.current(), 5);
    }
}
