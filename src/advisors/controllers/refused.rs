//! A refusal by the API server other than a quota's or a failing webhook's.

use itertools::Itertools;
use serde_json::json;

use super::{
    failed_create::{FailedCreate, Refuser},
    quota,
};
use crate::{
    advisors::{
        cause::{Basis, Cause, ObjectName, Quote, Stage},
        repair::{Repair, RepairStep},
        shortfall::Shortfall,
    },
    cluster::{Cluster, Controller},
    controlplane::admission::{Bound, Refusal, RefusalCause},
    framework::{Harm, RemedyKind, Scheduler},
    model::{
        Key, Text,
        admission::{Limit, LimitRange, PriorityClass, RuntimeClass},
    },
};

#[derive(Debug)]
pub struct Refused {
    refuser: Refuser,
    message: String,
    basis: Basis,
    namespace: Text,
    /// The LimitRange at fault, where it is known which.
    range: Option<Key>,
}

impl Refused {
    pub fn computed(cluster: &Cluster, shortfall: &Shortfall, refusal: &Refusal) -> Option<Self> {
        let (namespace, first) = (&shortfall.owner.key.namespace, *refusal.first_step().first()?);
        let is_at_fault = |limit: &Limit| match first {
            RefusalCause::LimitRange(it) => {
                let (bounds, amount) = match it.bound {
                    Bound::Min(amount) => (&limit.min, amount),
                    Bound::Max(amount) => (&limit.max, amount),
                    Bound::Ratio(amount) => (&limit.max_limit_request_ratio, amount),
                };
                limit.kind == it.per && bounds.get(&it.resource) == Some(&amount)
            }
            // The template was valid, so it is a default that the pod's own amounts contradict.
            RefusalCause::Invalid { field, .. } => {
                field.contains("resources") && !limit.default_request.is_empty()
            }
            _ => false,
        };
        let mut ranges = cluster.in_namespace::<LimitRange>(namespace);
        let range =
            ranges.find(|it| it.spec.limits.iter().any(is_at_fault)).map(|it| it.metadata.key());
        let refuser = match first {
            _ if range.is_some() => Refuser::LimitRange,
            RefusalCause::PodSecurity { .. } => Refuser::PodSecurity,
            RefusalCause::NoPriorityClass(name) => Refuser::NoPriorityClass(name.clone()),
            RefusalCause::NoRuntimeClass(name) => Refuser::NoRuntimeClass(name.clone()),
            _ => Refuser::Other,
        };
        let (message, namespace) = (refusal.message(), namespace.clone());
        Some(Self { refuser, message, basis: Basis::Computed, namespace, range })
    }

    /// `None` if what was missing is there now.
    pub fn reported(
        cluster: &Cluster,
        shortfall: &Shortfall,
        report: &FailedCreate,
    ) -> Option<Self> {
        let (FailedCreate { message, refuser }, namespace) =
            (report.clone(), &shortfall.owner.key.namespace);
        let is_over = match &refuser {
            Refuser::NoPriorityClass(name) => cluster.named::<PriorityClass>(name).is_some(),
            Refuser::NoRuntimeClass(name) => cluster.named::<RuntimeClass>(name).is_some(),
            // A redacted snapshot says only that there is a refusal, which a computed one then explains.
            Refuser::Other if message.is_empty() => {
                shortfall.refusal.is_some() || quota::computed(cluster, shortfall).is_some()
            }
            _ => false,
        };
        let range = cluster
            .in_namespace::<LimitRange>(namespace)
            .exactly_one()
            .ok()
            .map(|it| it.metadata.key());
        (!is_over).then(|| Self {
            refuser,
            message,
            basis: Basis::Reported,
            namespace: namespace.clone(),
            range,
        })
    }

    /// The root cause, as a clause that replicas and other owners share.
    fn clause(&self) -> String {
        let namespace = &self.namespace;
        match (&self.refuser, &self.range) {
            (Refuser::LimitRange, Some(range)) => {
                format!("The LimitRange {range} refuses the pods")
            }
            (Refuser::LimitRange, None) => format!("A LimitRange of {namespace} refuses the pods"),
            (Refuser::PodSecurity, _) => {
                format!("Pod Security in the namespace {namespace} refuses the pods")
            }
            (Refuser::WebhookDenial(name), _) => format!("The webhook {name} denies the pods"),
            (Refuser::Policy(name), _) => {
                format!("The ValidatingAdmissionPolicy {name} denies the pods")
            }
            (Refuser::NoServiceAccount(name), _) => {
                format!("The ServiceAccount {namespace}/{name} does not exist")
            }
            (Refuser::NoPriorityClass(name), _) => {
                format!("The PriorityClass {name} does not exist")
            }
            (Refuser::NoRuntimeClass(name), _) => format!("The RuntimeClass {name} does not exist"),
            _ => "The API server refuses the pods".to_owned(),
        }
    }
}

impl Cause for Refused {
    fn stage(&self) -> Stage {
        Stage::Create
    }

    fn code(&self) -> String {
        let code = match self.refuser {
            Refuser::LimitRange => "limitRange",
            Refuser::PodSecurity => "podSecurity",
            Refuser::WebhookDenial(_) => "webhook",
            Refuser::Policy(_) => "admissionPolicy",
            Refuser::NoServiceAccount(_) => "serviceAccount",
            Refuser::NoPriorityClass(_) => "priorityClass",
            Refuser::NoRuntimeClass(_) => "runtimeClass",
            _ => "refused",
        };
        code.into()
    }

    fn object(&self) -> Option<ObjectName> {
        let (kind, key) = match &self.refuser {
            Refuser::LimitRange => ("LimitRange", self.range.clone()?),
            Refuser::PodSecurity => ("Namespace", Key::global(&self.namespace)),
            Refuser::Policy(name) => ("ValidatingAdmissionPolicy", Key::global(name)),
            Refuser::NoServiceAccount(name) => ("ServiceAccount", Key::new(&self.namespace, name)),
            Refuser::NoPriorityClass(name) => ("PriorityClass", Key::global(name)),
            Refuser::NoRuntimeClass(name) => ("RuntimeClass", Key::global(name)),
            _ => return None,
        };
        Some(ObjectName { kind: kind.into(), key })
    }

    fn basis(&self) -> Basis {
        self.basis
    }

    fn topic(&self) -> String {
        match (&self.refuser, self.object()) {
            (Refuser::PodSecurity, _) => "Pod Security".into(),
            (_, Some(object)) => object.kind.to_string(),
            (_, None) => self.code(),
        }
    }

    fn summary(&self) -> String {
        let clause = self.clause();
        match self.refuser {
            Refuser::NoServiceAccount(_)
            | Refuser::NoPriorityClass(_)
            | Refuser::NoRuntimeClass(_) => {
                format!("{clause}, so the API server refuses the pods that name it.")
            }
            _ if self.message.is_empty() => {
                format!("{clause}, and the snapshot does not keep its message.")
            }
            _ => format!("{clause}: {}.", self.message.trim_end_matches(['.', '\n'])),
        }
    }

    fn headline(&self) -> Option<String> {
        (self.refuser != Refuser::Other).then(|| self.clause())
    }

    fn details(&self) -> Vec<String> {
        let advice = match self.refuser {
            Refuser::PodSecurity => {
                "Change the template as it says. A pod that needs such access belongs in a namespace whose pod-security.kubernetes.io/enforce label allows it."
            }
            Refuser::LimitRange => {
                "The amounts are those after the LimitRange has filled in its defaults."
            }
            _ => return Vec::new(),
        };
        vec![advice.to_owned()]
    }

    fn quote(&self) -> Option<Quote> {
        (!self.message.is_empty())
            .then(|| Quote { by: "the API server".into(), message: self.message.clone() })
    }

    fn repairs(&self, _: &Cluster, _: &Scheduler) -> Vec<Repair> {
        let Refuser::NoServiceAccount(name) = &self.refuser else { return Vec::new() };
        let key = Key::new(&self.namespace, name);
        let target = Controller { group: Text::EMPTY, kind: "ServiceAccount".into(), key };
        let object =
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}});
        vec![Repair {
            summary: format!(
                "Create the ServiceAccount {name}, unless the template misspells its name"
            ),
            kind: RemedyKind::Pod,
            harm: Harm::None,
            risk: Some(
                "The new account has only the roles that are already bound to its name.".into(),
            ),
            steps: vec![RepairStep::Create { target, object }],
            changes: Vec::new(),
        }]
    }
}
