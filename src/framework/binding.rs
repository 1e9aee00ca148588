//! Reserve to PostBind, and the rollback after a failure.

use std::time::Duration;

use super::{
    Call, Code, Context, Outcome, Permit, Point, Profile, Reservation, Slot, Status, fit_error,
};
use crate::{
    cluster::{Change, NodeInfo},
    release::Behaviour,
};

const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

/// What becomes of a pod that Permit holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum WaitAnswer {
    Allow,
    Reject,
    #[default]
    TimeOut,
}

/// The second half of a cycle, on the chosen node.
#[derive(Clone, Debug, Default)]
pub struct Binding {
    /// In order. A Permit that waits has two: the Wait, and how it ended.
    pub calls: Vec<Call>,
    /// What placing the pod changes. Empty after a failure.
    pub changes: Vec<Change>,
}

/// How the pod ends up, and the scheduler's message.
type Failure = (Outcome, String);

impl Binding {
    pub(super) fn run(
        profile: &Profile,
        cx: Context<'_>,
        node: &NodeInfo,
        answer: WaitAnswer,
    ) -> (Self, Option<Failure>) {
        let mut binding = Self::default();
        let failure = binding.bind(profile, cx, node, answer).err();
        let (point, slots): (_, Vec<_>) = if failure.is_some() {
            binding.changes.clear();
            (Point::Unreserve, profile.at(Point::Reserve).iter().rev().collect())
        } else {
            binding.changes.push(Change::Put(cx.pod.placed_on(&node.name).into()));
            (Point::PostBind, profile.at(Point::PostBind).iter().collect())
        };
        binding.calls.extend(slots.into_iter().map(|slot| Call::new(point, slot, Status::SUCCESS)));
        (binding, failure)
    }

    fn bind(
        &mut self,
        profile: &Profile,
        cx: Context<'_>,
        node: &NodeInfo,
        answer: WaitAnswer,
    ) -> Result<(), Failure> {
        for slot in profile.at(Point::Reserve) {
            let blind = slot.blindness(Point::Reserve, cx).map(Reservation::from);
            let Reservation { status, changes, note } =
                blind.unwrap_or_else(|| slot.plugin().reserve(cx, node));
            self.changes.extend(changes);
            self.record(Call { note, ..Call::new(Point::Reserve, slot, status) }, cx)?;
        }
        self.permit(profile, cx, node, answer)?;
        for slot in profile.at(Point::PreBind) {
            let blind = slot.blindness(Point::PreBind, cx);
            let status = blind.unwrap_or_else(|| slot.plugin().pre_bind(cx, node));
            self.record(Call::new(Point::PreBind, slot, status), cx)?;
        }
        for slot in profile.at(Point::Bind) {
            let blind = slot.blindness(Point::Bind, cx);
            let status = blind.unwrap_or_else(|| slot.plugin().bind(cx, node));
            let call = Call::new(Point::Bind, slot, status);
            if call.status.code() != Code::Skip {
                return self.record(call, cx);
            }
            self.calls.push(call);
        }
        // When every binder declines, the last Skip is the failure.
        let declined = self.calls.last().filter(|call| call.point == Point::Bind);
        declined.map_or(Ok(()), |call| Err((Outcome::Error, call.status.message())))
    }

    fn permit(
        &mut self,
        profile: &Profile,
        cx: Context<'_>,
        node: &NodeInfo,
        answer: WaitAnswer,
    ) -> Result<(), Failure> {
        let mut waits: Vec<(Duration, &Slot)> = Vec::new();
        for slot in profile.at(Point::Permit) {
            let blind = slot.blindness(Point::Permit, cx).map(Permit::from);
            let Permit { status, timeout } =
                blind.unwrap_or_else(|| slot.plugin().permit(cx, node));
            if status.code() == Code::Wait {
                let timeout = timeout.min(LONGEST_WAIT);
                let note = Some(format!("holds the pod for up to {}", go_duration(timeout)));
                self.calls.push(Call { note, ..Call::new(Point::Permit, slot, status) });
                waits.push((timeout, slot));
            } else {
                self.record(Call::new(Point::Permit, slot, status), cx)?;
            }
        }
        let Some((timeout, slot)) = waits.into_iter().min_by_key(|(timeout, _)| *timeout) else {
            return Ok(());
        };
        let (status, note) = match answer {
            WaitAnswer::Allow => (Status::SUCCESS, "the wait ends: allowed"),
            WaitAnswer::Reject => (
                Status::unschedulable("rejected while waiting at Permit"),
                "the wait ends: rejected",
            ),
            WaitAnswer::TimeOut => {
                let (waited, name) = (go_duration(timeout), slot.name());
                let reason =
                    format!("rejected due to timeout after waiting {waited} at plugin {name}");
                (Status::unschedulable(reason), "the wait ends: timed out")
            }
        };
        self.record(
            Call { note: Some(note.to_owned()), ..Call::new(Point::Permit, slot, status) },
            cx,
        )
    }

    fn record(&mut self, mut call: Call, cx: Context<'_>) -> Result<(), Failure> {
        if let code @ (Code::Skip | Code::Wait) = call.status.code() {
            call.note = Some(format!("answers {code}, which means nothing here"));
            call.status = call.status.into_error();
        }
        let (point, status) = (call.point, &call.status);
        let result = if !status.code().stops() {
            Ok(())
        } else if !status.code().is_rejection() {
            Err((
                Outcome::Error,
                format!("running {point} plugin \"{}\": {}", call.slot.name(), status.message()),
            ))
        } else if point < Point::PreBind
            || point == Point::PreBind && cx.release().has(Behaviour::PreBindRejectionIsFitError)
        {
            Err((Outcome::Unschedulable, fit_error(1, [(status, 1)])))
        } else {
            Err((Outcome::Unschedulable, status.message()))
        };
        self.calls.push(call);
        result
    }
}

/// A duration of under an hour, as Go prints it.
fn go_duration(duration: Duration) -> String {
    let minutes = duration.as_secs() / 60;
    match duration.as_secs() {
        0 if duration.is_zero() => "0s".to_owned(),
        0..60 => format!("{duration:?}"),
        _ => format!("{minutes}m{}s", (duration - Duration::from_secs(minutes * 60)).as_secs_f64()),
    }
}
