//! The Pod Security Standards that a namespace enforces. The model does not keep security contexts,
//! so a manifest's pod spec is checked as it is read.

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

/// The checks that a pod fails, each with the lowest level that has it. AppArmor, SELinux,
/// sysctls and rare volume types are not checked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SecurityViolations(Vec<(SecurityLevel, &'static str)>);

impl SecurityViolations {
    pub fn of(spec: &Value) -> Self {
        use SecurityLevel::{Baseline, Restricted};
        let containers = || items(&spec["initContainers"]).chain(items(&spec["containers"]));
        let any =
            |fails: &dyn Fn(&Value) -> bool| containers().any(|it| fails(&it["securityContext"]));
        // A container's setting, or else its pod's.
        let any_setting = |path: &str, fails: &dyn Fn(&Value) -> bool| {
            any(&|own| {
                let settings = [own, &spec["securityContext"]].map(|it| it.pointer(path));
                fails(settings.into_iter().flatten().next().unwrap_or(&Value::Null))
            })
        };
        let adds_beyond = |context: &Value, allowed: &[&str]| {
            items(&context["capabilities"]["add"]).any(|it| allowed.iter().all(|name| it != name))
        };
        let has_volume = |source: &str| items(&spec["volumes"]).any(|it| it[source].is_object());
        let mut ports = containers().flat_map(|it| items(&it["ports"]));
        let is_linux = spec["os"]["name"] != "windows";
        let checks = [
            (Baseline, "privileged", any(&|it| it["privileged"] == true)),
            (
                Baseline,
                "host namespaces",
                ["hostNetwork", "hostPID", "hostIPC"].iter().any(|it| spec[it] == true),
            ),
            (Baseline, "hostPath volumes", has_volume("hostPath")),
            (Baseline, "hostPort", ports.any(|it| it["hostPort"].as_i64() > Some(0))),
            (
                Baseline,
                "non-default capabilities",
                any(&|it| adds_beyond(it, &BASELINE_CAPABILITIES)),
            ),
            (
                Baseline,
                "seccompProfile Unconfined",
                any_setting("/seccompProfile/type", &|it| it == "Unconfined"),
            ),
            (Restricted, "restricted volume types", has_volume("nfs") || has_volume("iscsi")),
            (
                Restricted,
                "allowPrivilegeEscalation != false",
                is_linux && any(&|it| it["allowPrivilegeEscalation"] != false),
            ),
            (
                Restricted,
                "unrestricted capabilities",
                is_linux
                    && any(&|it| {
                        adds_beyond(it, &["NET_BIND_SERVICE"])
                            || items(&it["capabilities"]["drop"]).all(|it| it != "ALL")
                    }),
            ),
            (Restricted, "runAsNonRoot != true", any_setting("/runAsNonRoot", &|it| it != true)),
            (Restricted, "runAsUser=0", any_setting("/runAsUser", &|it| it == 0)),
            (
                Restricted,
                "seccompProfile",
                is_linux && any_setting("/seccompProfile/type", &Value::is_null),
            ),
        ];
        Self(
            checks
                .into_iter()
                .filter(|check| check.2)
                .map(|(level, name, _)| (level, name))
                .collect(),
        )
    }

    pub fn refusal(&self, cluster: &Cluster, namespace: &Text) -> Option<RefusalCause> {
        let labels = &cluster.named::<Namespace>(namespace)?.metadata.labels;
        let level = labels.find("pod-security.kubernetes.io/enforce")?.parse().ok()?;
        let failed = self.0.iter().filter(|(from, _)| *from <= level);
        let checks: Vec<_> = failed.map(|&(_, check)| check).collect();
        (!checks.is_empty()).then_some(RefusalCause::PodSecurity { level, checks })
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
