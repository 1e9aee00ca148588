//! Keys that come before the last one is answered, as they do over a slow link.
//!
//! What a key means depends on what the one before it led to, so it waits for that.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use crossterm::event::{Event, KeyCode, KeyEvent};

use super::keymap::Chord;

/// Slow work, such as a search through the queue, holds the next key up for no longer.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Typeahead {
    /// Each with when it arrived.
    waiting: VecDeque<(Event, Instant)>,
    unanswered: Option<(KeyEvent, Instant)>,
}

impl Typeahead {
    pub fn push(&mut self, event: Event, arrived: Instant) {
        if event.as_key_press_event().is_some_and(|key| Chord::from(key) == Chord::INTERRUPT) {
            *self = Self::default();
        }
        self.waiting.push_back((event, arrived));
    }

    /// Says that everything the last key set off is done.
    pub fn settle(&mut self) {
        self.unanswered = None;
    }

    /// When the next event's turn comes at the latest, if one waits.
    pub fn due(&self, now: Instant) -> Option<Instant> {
        // A key that is held down must not fall behind. Enter is the one that changes its meaning.
        let is_repeat = |key: KeyEvent, last: KeyEvent| key == last && key.code != KeyCode::Enter;
        Some(match (self.waiting.front()?.0.as_key_press_event(), self.unanswered) {
            (Some(key), Some((last, since))) if !is_repeat(key, last) => since + LONGEST_WAIT,
            _ => now,
        })
    }

    pub fn pop(&mut self, now: Instant) -> Option<(Event, Instant)> {
        self.due(now).filter(|due| *due <= now)?;
        let (event, arrived) = self.waiting.pop_front()?;
        self.unanswered = event.as_key_press_event().map(|key| (key, now)).or(self.unanswered);
        Some((event, arrived))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(keys: &str) -> Vec<Event> {
        keys.split_whitespace()
            .map(|key| Event::Key(key.parse::<Chord>().unwrap().into()))
            .collect()
    }

    fn typed(keys: &str) -> Typeahead {
        let mut typeahead = Typeahead::default();
        events(keys).into_iter().for_each(|event| typeahead.push(event, Instant::now()));
        typeahead
    }

    fn ready(typeahead: &mut Typeahead, now: Instant) -> Vec<Event> {
        std::iter::from_fn(|| typeahead.pop(now)).map(|(event, _)| event).collect()
    }

    #[test]
    fn a_key_waits_for_the_answer_to_the_last_unless_it_is_held_down() {
        let (mut typeahead, now) = (typed("down down enter enter r"), Instant::now());
        for turn in ["down down", "enter", "enter", "r", ""] {
            assert_eq!(ready(&mut typeahead, now), events(turn));
            typeahead.settle();
        }
        assert_eq!(typeahead.due(now), None);
    }

    #[test]
    fn an_answer_that_never_comes_holds_a_key_for_a_bounded_time() {
        let (mut typeahead, now) = (typed("r q"), Instant::now());
        assert_eq!(ready(&mut typeahead, now), events("r"));
        assert_eq!(typeahead.due(now), Some(now + LONGEST_WAIT));
        assert_eq!(ready(&mut typeahead, now + LONGEST_WAIT), events("q"));
    }

    #[test]
    fn an_interrupt_waits_for_nothing() {
        let (mut typeahead, now) = (typed("r u"), Instant::now());
        assert_eq!(ready(&mut typeahead, now), events("r"));
        typeahead.push(Event::Key(Chord::INTERRUPT.into()), now);
        assert_eq!(ready(&mut typeahead, now), events("ctrl-c"));
    }
}
