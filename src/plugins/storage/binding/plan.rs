//! What becomes of each claim on one node. The verdict, the evidence, the score and Reserve all
//! read this.

use smallvec::SmallVec;

use super::{
    bound::Bound,
    claims::{Claims, Delayed},
    fate::Fate,
};
use crate::{
    cluster::NodeInfo,
    framework::{Code, Status},
    model::storage::PersistentVolume,
    release::{Behaviour, Release},
};

const AFFINITY_CONFLICT: &str = "node(s) had volume node affinity conflict";
const AFFINITY_MISMATCH: &str = "node(s) didn't match PersistentVolume's node affinity";
const NOTHING_TO_BIND: &str = "node(s) didn't find available persistent volumes to bind";
const NO_SPACE: &str = "node(s) did not have enough free storage";
const VOLUME_GONE: &str =
    "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)";

pub struct Plan<'p, 'a> {
    /// The first bound claim whose volume is gone or out of reach.
    pub stranded: Option<&'p Bound<'a>>,
    /// In the order in which they are served. Only the first that is not met gives a reason.
    pub fates: SmallVec<[(&'p Delayed<'a>, Fate<'a>); 4]>,
    fault: Option<String>,
}

impl<'a> Claims<'a> {
    pub fn plan(&self, node: &NodeInfo) -> Plan<'_, 'a> {
        let stranded = self.bound.iter().find(|bound| !bound.reaches(node));
        let fault = stranded.and_then(|bound| bound.fault_on(node)).cloned();
        let mut plan = Plan { stranded, fates: SmallVec::new(), fault };
        let is_elsewhere =
            |it: &&Delayed<'_>| it.claim.selected_node().is_some_and(|it| node.name != it);
        if let Some(delayed) = self.delayed.iter().find(is_elsewhere) {
            plan.fates.push((delayed, Fate::SelectedElsewhere));
            return plan;
        }
        for delayed in &self.delayed {
            if delayed.claim.selected_node().is_none() {
                plan.fault = plan.fault.or_else(|| delayed.supply.fault());
            }
            let free = delayed.supply.on(node).find(|volume| !plan.takes(volume));
            plan.fates
                .push((delayed, free.map_or_else(|| delayed.provisioner.fate(node), Fate::Takes)));
        }
        plan
    }
}

impl<'p, 'a> Plan<'p, 'a> {
    pub fn takes(&self, volume: &PersistentVolume) -> bool {
        self.fates
            .iter()
            .any(|(_, fate)| matches!(fate, Fate::Takes(it) if std::ptr::eq(*it, volume)))
    }

    pub fn unmet(&self) -> Option<(&'p Delayed<'a>, Fate<'a>)> {
        self.fates.iter().copied().find(|(_, fate)| !fate.is_met())
    }

    pub fn status(&self, release: &Release) -> Status {
        if let Some(fault) = &self.fault {
            return Status::error(fault.clone());
        }
        let out_of_reach = if release.has(Behaviour::VolumeAffinityReasonSaysConflict) {
            AFFINITY_CONFLICT
        } else {
            AFFINITY_MISMATCH
        };
        let has_volume = self.stranded.map(|bound| bound.volume.is_some());
        let reasons = [
            (has_volume == Some(true)).then_some(out_of_reach),
            self.unmet().map(|(_, fate)| match fate {
                Fate::NoCapacity => NO_SPACE,
                _ => NOTHING_TO_BIND,
            }),
            (has_volume == Some(false)).then_some(VOLUME_GONE),
        ];
        reasons.into_iter().flatten().fold(Status::SUCCESS, |status, reason| {
            status.with_code(Code::UnschedulableAndUnresolvable).and(reason)
        })
    }
}
