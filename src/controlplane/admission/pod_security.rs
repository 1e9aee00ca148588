//! The Pod Security Standards that a namespace enforces. The model does not keep security contexts,
//! so a manifest's pod spec is checked as it is read.

use itertools::Itertools;
use serde_json::Value;

use super::refusal::{RefusalCause, SecurityLevel};
use crate::{
    cluster::Cluster,
    model::{Text, workload::Namespace},
};

const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

const RESTRICTED_VOLUMES: [&str; 8] =
    ["hostPath", "nfs", "iscsi", "rbd", "cephfs", "fc", "flexVolume", "gitRepo"];

/// What a pod fails at each level, in the API server's words and order. AppArmor, SELinux, sysctls,
/// procMount and rare volume types are not checked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SecurityViolations {
    baseline: Vec<String>,
    restricted: Vec<String>,
}

impl SecurityViolations {
    pub fn of(spec: &Value) -> Self {
        let (pod, is_linux) = (Spec(spec), spec["os"]["name"] != "windows");
        let (namespaces, ports, privileged) =
            (pod.host_namespaces(), pod.host_ports(), pod.privileged());
        let baseline = [
            ("non-default capabilities", pod.added(&BASELINE_CAPABILITIES)),
            ("host namespaces", namespaces.clone()),
            ("hostPath volumes", named("volume", pod.volumes(&["hostPath"]).map(|it| it.0))),
            ("hostPort", ports.clone()),
            ("privileged", privileged.clone()),
            ("seccompProfile", pod.unconfined()),
        ];
        let restricted = [
            ("host namespaces", namespaces),
            ("hostPort", ports),
            ("privileged", privileged),
            ("allowPrivilegeEscalation != false", pod.escalation().filter(|_| is_linux)),
            ("unrestricted capabilities", pod.capabilities().filter(|_| is_linux)),
            ("restricted volume types", pod.restricted_volumes()),
            ("runAsNonRoot != true", pod.run_as_non_root()),
            ("runAsUser=0", pod.forbid("/runAsUser", &0.into(), "runAsUser=0")),
            ("seccompProfile", pod.seccomp().filter(|_| is_linux)),
        ];
        let failed = |(check, detail): &(&str, Option<String>)| {
            Some(format!("{check} ({})", detail.as_ref()?))
        };
        Self {
            baseline: baseline.iter().filter_map(failed).collect(),
            restricted: restricted.iter().filter_map(failed).collect(),
        }
    }

    pub fn refusal(&self, cluster: &Cluster, namespace: &Text) -> Option<RefusalCause> {
        let labels = &cluster.named::<Namespace>(namespace)?.metadata.labels;
        let level = labels.find("pod-security.kubernetes.io/enforce")?.parse().ok()?;
        let version = labels.find("pod-security.kubernetes.io/enforce-version").cloned();
        let checks = match level {
            SecurityLevel::Baseline => self.baseline.clone(),
            SecurityLevel::Restricted => self.restricted.clone(),
        };
        let version = version.unwrap_or_else(|| "latest".into());
        (!checks.is_empty()).then_some(RefusalCause::PodSecurity { level, version, checks })
    }
}

/// A pod's spec. Each check gives what is wrong, or `None`.
#[derive(Clone, Copy)]
struct Spec<'a>(&'a Value);

impl<'a> Spec<'a> {
    fn containers(self) -> impl Iterator<Item = &'a Value> {
        items(&self.0["initContainers"]).chain(items(&self.0["containers"]))
    }

    /// The containers whose security context fails.
    fn failing(self, fails: impl Fn(&Value) -> bool) -> Option<String> {
        let failing = self.containers().filter(|it| fails(&it["securityContext"]));
        named("container", failing.map(|it| &it["name"]))
    }

    /// For a value that neither the pod nor a container may set.
    fn forbid(self, path: &str, value: &Value, setting: &str) -> Option<String> {
        let sets = |context: &Value| context.pointer(path) == Some(value);
        let pod = sets(&self.0["securityContext"]).then(|| "pod".to_owned());
        let setters = joined(pod.into_iter().chain(self.failing(sets)), " and ")?;
        Some(format!("{setters} must not set {setting}"))
    }

    /// For a field that the pod or else each container must set.
    fn require(self, path: &str, setting: &str) -> Option<String> {
        let lacks = |context: &Value| context.pointer(path).is_none_or(Value::is_null);
        let containers = self.failing(lacks).filter(|_| lacks(&self.0["securityContext"]))?;
        Some(format!("pod or {containers} must set {setting}"))
    }

    fn host_namespaces(self) -> Option<String> {
        let shared =
            ["hostNetwork", "hostPID", "hostIPC"].into_iter().filter(|it| self.0[it] == true);
        joined(shared.map(|it| format!("{it}=true")), ", ")
    }

    /// On the host's network, every port is a host port.
    fn host_ports(self) -> Option<String> {
        let field = if self.0["hostNetwork"] == true { "containerPort" } else { "hostPort" };
        let ports = |container: &'a Value| {
            items(&container["ports"]).filter_map(move |it| it[field].as_i64()).filter(|&it| it > 0)
        };
        let users = self.containers().filter(|it| ports(it).next().is_some()).collect_vec();
        let all = self
            .containers()
            .flat_map(ports)
            .map(|it| it.to_string())
            .sorted()
            .dedup()
            .collect_vec();
        Some(format!(
            "{} use{} hostPort{} {}",
            named("container", users.iter().map(|it| &it["name"]))?,
            s_if(users.len() == 1),
            s_if(all.len() > 1),
            all.join(", ")
        ))
    }

    fn privileged(self) -> Option<String> {
        let containers = self.failing(|it| it["privileged"] == true)?;
        Some(format!("{containers} must not set securityContext.privileged=true"))
    }

    fn escalation(self) -> Option<String> {
        let containers = self.failing(|it| it["allowPrivilegeEscalation"] != false)?;
        Some(format!("{containers} must set securityContext.allowPrivilegeEscalation=false"))
    }

    fn added(self, allowed: &[&str]) -> Option<String> {
        let beyond = |context: &Value| {
            let added = items(&context["capabilities"]["add"]);
            added
                .filter(|it| allowed.iter().all(|name| *it != *name))
                .map(Value::to_string)
                .collect_vec()
        };
        let containers = self.failing(|it| !beyond(it).is_empty())?;
        let all = self
            .containers()
            .flat_map(|it| beyond(&it["securityContext"]))
            .sorted()
            .dedup()
            .join(", ");
        Some(format!("{containers} must not include {all} in securityContext.capabilities.add"))
    }

    fn capabilities(self) -> Option<String> {
        let keeping = self.failing(|it| items(&it["capabilities"]["drop"]).all(|it| it != "ALL"));
        let keeping =
            keeping.map(|it| format!("{it} must set securityContext.capabilities.drop=[\"ALL\"]"));
        joined(keeping.into_iter().chain(self.added(&["NET_BIND_SERVICE"])), "; ")
    }

    /// The name and the type of each volume that has one of these types.
    fn volumes(self, types: &'a [&'a str]) -> impl Iterator<Item = (&'a Value, &'a str)> {
        items(&self.0["volumes"]).filter_map(move |volume| {
            Some((&volume["name"], *types.iter().find(|&&it| volume[it].is_object())?))
        })
    }

    fn restricted_volumes(self) -> Option<String> {
        let (names, types): (Vec<_>, Vec<_>) = self.volumes(&RESTRICTED_VOLUMES).unzip();
        let types = types.iter().map(|it| format!("{it:?}")).sorted().dedup().collect_vec();
        Some(format!(
            "{} use{} restricted volume type{} {}",
            named("volume", names.iter().copied())?,
            s_if(names.len() == 1),
            s_if(types.len() > 1),
            types.join(", ")
        ))
    }

    fn run_as_non_root(self) -> Option<String> {
        self.forbid("/runAsNonRoot", &false.into(), "securityContext.runAsNonRoot=false")
            .or_else(|| self.require("/runAsNonRoot", "securityContext.runAsNonRoot=true"))
    }

    fn unconfined(self) -> Option<String> {
        let setting = r#"securityContext.seccompProfile.type to "Unconfined""#;
        self.forbid("/seccompProfile/type", &"Unconfined".into(), setting)
    }

    fn seccomp(self) -> Option<String> {
        let setting = r#"securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost""#;
        self.unconfined().or_else(|| self.require("/seccompProfile/type", setting))
    }
}

/// `container "a"` or `containers "a", "b"`. `None` without any.
fn named<'a>(noun: &str, names: impl Iterator<Item = &'a Value>) -> Option<String> {
    let names = names.map(Value::to_string).collect_vec();
    Some(format!("{noun}{} {}", s_if(names.len() > 1), joined(names.into_iter(), ", ")?))
}

fn joined(mut parts: impl Iterator<Item = String>, separator: &str) -> Option<String> {
    Some(parts.join(separator)).filter(|it| !it.is_empty())
}

fn s_if(holds: bool) -> &'static str {
    if holds { "s" } else { "" }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
