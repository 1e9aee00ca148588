//! How long to wait before asking again.

use std::time::Duration;

use super::error::Fault;

const FIRST: Duration = Duration::from_millis(250);
const LONGEST: Duration = Duration::from_secs(30);
/// A refusal seldom changes, although a server that has just started refuses everyone for a moment.
const LONGEST_REFUSED: Duration = Duration::from_secs(300);
const RETRIES: u32 = 3;

#[derive(Default)]
pub(super) struct Backoff {
    failures: u32,
    silences: u32,
}

impl Backoff {
    /// The pause after one more failure. It doubles, and is spread so that kinds do not retry in step.
    pub fn after(&mut self, fault: &Fault) -> Duration {
        let is_refusal = matches!(fault, Fault::Forbidden(_) | Fault::NotFound);
        let longest = if is_refusal { LONGEST_REFUSED } else { LONGEST };
        let pause = FIRST.saturating_mul(2u32.saturating_pow(self.failures)).min(longest);
        self.failures = self.failures.saturating_add(1);
        self.silences = self.silences.saturating_add(matches!(fault, Fault::Silent(_)).into());
        let asked = fault.retry_after().unwrap_or_default().min(LONGEST);
        pause.mul_f32(0.75 + fastrand::f32() / 4.0).max(asked)
    }

    /// Whether a command, which must end, tries once more.
    pub fn allows_retry(&self, fault: &Fault) -> bool {
        let is_silent_again = self.silences > 0 && matches!(fault, Fault::Silent(_));
        fault.is_passing() && self.failures < RETRIES && !is_silent_again
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_a_limit() {
        let mut backoff = Backoff::default();
        for most in [250, 500, 1000, 2000, 4000, 8000, 16_000].into_iter().chain([30_000; 40]) {
            let pause = backoff.after(&Fault::Expired).as_millis();
            assert!((most * 3 / 4 - 1..=most + 1).contains(&pause), "{pause} for {most}");
        }
        assert!(backoff.after(&Fault::NotFound) > Duration::from_secs(200));
    }

    #[test]
    fn retry_after_is_honoured_within_the_limit() {
        let busy = |seconds| Fault::Refused {
            code: 429,
            message: String::new(),
            retry_after: Some(Duration::from_secs(seconds)),
        };
        assert_eq!(Backoff::default().after(&busy(7)), Duration::from_secs(7));
        assert_eq!(Backoff::default().after(&busy(86_400)), LONGEST);
    }
}
