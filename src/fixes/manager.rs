//! The tool that applies an object from a source of its own, and so takes a patch back.

use serde_json::Value;

use super::step::FixStep;
use crate::{cluster::Controller, model::Meta};

const ARGO_TRACKING: &str = "argocd.argoproj.io/tracking-id";
const HELM_RELEASE: &str = "meta.helm.sh/release-name";
pub(super) const ANNOTATIONS: [&str; 2] = [ARGO_TRACKING, HELM_RELEASE];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Manager {
    ArgoCd {
        application: String,
    },
    Flux {
        kind: &'static str,
        name: String,
    },
    Helm {
        release: Option<String>,
    },
    /// The object's controller, which writes it again at once.
    Operator(Controller),
    /// Whatever else a label names.
    Other(String),
}

impl Manager {
    /// Argo CD and Flux come before Helm, since they also render charts.
    pub fn of(meta: &Meta) -> Option<Self> {
        let label = |key| meta.labels.find(key).map(|value| value.to_string());
        let flux = |kind, key| label(key).map(|name| Self::Flux { kind, name });
        let argo = || {
            let tracked = meta.annotation(ARGO_TRACKING).and_then(|id| id.split(':').next());
            let name = tracked.map(str::to_owned).or_else(|| label("argocd.argoproj.io/instance"));
            name.map(|application| Self::ArgoCd { application })
        };
        let labelled = || {
            let release = meta.annotation(HELM_RELEASE).map(str::to_owned);
            match label("app.kubernetes.io/managed-by") {
                Some(tool) if release.is_none() && !tool.eq_ignore_ascii_case("helm") => {
                    Some(Self::Other(tool))
                }
                None if release.is_none() => None,
                _ => Some(Self::Helm { release }),
            }
        };
        let add_on = || {
            let mode = label("addonmanager.kubernetes.io/mode").filter(|mode| mode == "Reconcile");
            mode.map(|_| Self::Other("the provider's add-on manager".to_owned()))
        };
        let operator = Controller::of(meta).filter(|owner| owner.known_kind().is_none());
        (operator.map(Self::Operator))
            .or_else(argo)
            .or_else(|| flux("HelmRelease", "helm.toolkit.fluxcd.io/name"))
            .or_else(|| flux("Kustomization", "kustomize.toolkit.fluxcd.io/name"))
            .or_else(add_on)
            .or_else(labelled)
    }

    /// Whether a patch lasts long enough to be of use while the source is being changed.
    pub fn allows_stopgap(&self) -> bool {
        !matches!(self, Self::Operator(_))
    }

    /// The step that makes the change last.
    pub fn step(&self, target: &Controller, patch: &Value) -> FixStep {
        let (source, undoing) = match self {
            Self::ArgoCd { application } => (
                format!("the source of the Argo CD application {application}"),
                "its next sync reverts".to_owned(),
            ),
            Self::Flux { kind, name } => {
                (format!("the source of the Flux {kind} {name}"), "Flux reverts".to_owned())
            }
            Self::Helm { release } => (
                release.as_ref().map_or("the values of its Helm chart".to_owned(), |name| {
                    format!("the values of the Helm release {name}")
                }),
                "the next upgrade can revert".to_owned(),
            ),
            Self::Operator(owner) => (owner.to_string(), "its operator reverts".to_owned()),
            Self::Other(tool) => ("its source".to_owned(), format!("{tool} may revert")),
        };
        let summary = format!("Make this change to {target} in {source}, since {undoing} a patch");
        FixStep::manual(summary, Some(patch))
    }
}
