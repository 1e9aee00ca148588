//! PreFilter: sorts a pod's claims into bound and delayed, or finds one that stops the pod.

use super::{bound::Bound, matching::Supply, provisioning::Provisioner, remedies};
use crate::{
    framework::{Context, Evidence, PreFilter, Status},
    model::storage::{
        BIND_COMPLETED, BindingMode, PersistentVolumeClaim, StorageClass, StoragePhase,
    },
    plugins::storage::mount::{Mount, describe_request},
    words,
};

const UNBOUND_IMMEDIATE: &str = "pod has unbound immediate PersistentVolumeClaims";

/// A claim that gets its volume only once the pod has a node.
pub struct Delayed<'a> {
    pub claim: &'a PersistentVolumeClaim,
    pub supply: Supply<'a>,
    pub provisioner: Provisioner<'a>,
}

pub struct Claims<'a> {
    pub cx: Context<'a>,
    pub bound: Vec<Bound<'a>>,
    /// In the order in which they are served: those with a selected node, then the smallest first.
    pub delayed: Vec<Delayed<'a>>,
}

impl<'a> Claims<'a> {
    pub fn of(cx: Context<'a>) -> Result<Self, Box<PreFilter<'static>>> {
        let usable: Vec<_> =
            Mount::all(cx).map(|mount| usable(&mount, cx)).collect::<Result<_, _>>()?;
        let mut claims = Self { cx, bound: Vec::new(), delayed: Vec::new() };
        for claim in usable {
            if claim.is_bound() {
                claims.bound.push(Bound::new(cx.cluster, claim));
                continue;
            }
            let class = cx.cluster.named::<StorageClass>(&claim.class()).map(AsRef::as_ref);
            let Some(class) = class.filter(|class| {
                class.volume_binding_mode == BindingMode::WaitForFirstConsumer
                    && claim.spec.volume_name.is_empty()
            }) else {
                let rejection = reject(UNBOUND_IMMEDIATE.to_owned(), why_unbound(claim, class, cx));
                let remedies = Vec::from_iter(remedies::for_unbound(cx, claim));
                return Err(Box::new(rejection.lifted_by(remedies)));
            };
            claims.delayed.push(Delayed {
                claim,
                supply: Supply::new(cx.cluster, claim),
                provisioner: Provisioner::new(cx.cluster, claim, class),
            });
        }
        claims.delayed.sort_by_key(|Delayed { claim, .. }| {
            claim.selected_node().is_none().then(|| claim.request().unwrap_or_default())
        });
        Ok(claims)
    }

    pub fn is_empty(&self) -> bool {
        self.bound.is_empty() && self.delayed.is_empty()
    }
}

fn reject(reason: String, evidence: Evidence) -> Box<PreFilter<'static>> {
    Box::new(PreFilter::from(Status::unresolvable(reason)).because(evidence))
}

fn usable<'a>(
    mount: &Mount<'a>,
    cx: Context<'_>,
) -> Result<&'a PersistentVolumeClaim, Box<PreFilter<'static>>> {
    let name = &mount.key.name;
    let Some(claim) = mount.claim else {
        let reason = if mount.is_ephemeral() {
            format!(
                "waiting for ephemeral volume controller to create the persistentvolumeclaim {name:?}"
            )
        } else {
            mount.not_found()
        };
        return Err(Box::new(mount.reject_missing(cx, reason)));
    };
    let volume = &claim.spec.volume_name;
    let (reason, headline) = if claim.status.phase == StoragePhase::Lost {
        (
            format!(
                "persistentvolumeclaim {name:?} bound to non-existent persistentvolume {volume:?}"
            ),
            format!("Claim {name} is Lost: its volume {volume} no longer exists."),
        )
    } else if claim.metadata.is_terminating() {
        (
            format!("persistentvolumeclaim {name:?} is being deleted"),
            format!("Claim {name} is being deleted, so no new pod can use it."),
        )
    } else if let Some(complaint) = mount.foreign_owner(cx.pod) {
        let owner = match claim.metadata.controller() {
            Some(owner) if owner.name == cx.pod.metadata.name => {
                "an earlier pod of this name".into()
            }
            Some(owner) => format!("{} {}", owner.kind, owner.name),
            None => "no pod".to_owned(),
        };
        let volume = &mount.volume.name;
        (
            complaint,
            format!(
                "The ephemeral volume {volume} needs the claim {name}, which belongs to {owner}."
            ),
        )
    } else {
        return Ok(claim);
    };
    Err(reject(reason, Evidence::new(headline)))
}

fn why_unbound(
    claim: &PersistentVolumeClaim,
    class: Option<&StorageClass>,
    cx: Context<'_>,
) -> Evidence {
    let (name, class_name) = (&claim.metadata.name, claim.class());
    let cause = match (claim.spec.volume_name.if_set(), class) {
        (Some(volume), _) => {
            format!("it names volume {volume}, but has no {BIND_COMPLETED} annotation")
        }
        (None, Some(class)) if !Provisioner::exists(class) => format!(
            "class {class_name} binds immediately, has no provisioner, and no volume has been matched"
        ),
        (None, Some(class)) => format!(
            "class {class_name} binds immediately, and {} has not provisioned its volume",
            class.provisioner
        ),
        (None, None) if class_name.is_empty() => {
            "it has no storage class, so it waits for a volume that someone creates".to_owned()
        }
        (None, None) => {
            let classes = cx.cluster.all::<StorageClass>().map(|it| it.metadata.name.as_str());
            let hint =
                words::nearest(&class_name, classes).map(|it| format!(" (the nearest is {it})"));
            format!("its storage class {class_name} does not exist{}", hint.unwrap_or_default())
        }
    };
    let mut evidence = Evidence::new(format!("Claim {name} is not bound: {cause}."));
    evidence.rule(false, "Claim", format!("{name} asks for {}", describe_request(claim)));
    evidence.note(
        "The scheduler binds only claims of a WaitForFirstConsumer class. For any other, the \
         claim's events say what the volume controller is waiting for.",
    );
    evidence
}
