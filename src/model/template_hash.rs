//! A hash of the parts of a pod template that whynode does not keep, so that it can tell whether a
//! manifest changes them without holding an environment or a command line.

use std::sync::Arc;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::{Kind, Object, Quantity, autoscaler_flags::AutoscalerFlags};

/// What the API server fills in, or does not store, as JSON. It counts as absent.
const DEFAULTS: [(&str, &str); 29] = [
    ("apiVersion", r#""v1""#),
    ("defaultMode", "420"),
    ("divisor", r#""0""#),
    ("dnsPolicy", r#""ClusterFirst""#),
    ("expirationSeconds", "3600"),
    ("failureThreshold", "3"),
    ("hostIPC", "false"),
    ("hostNetwork", "false"),
    ("hostPID", "false"),
    ("hostPort", "0"),
    ("initialDelaySeconds", "0"),
    ("periodSeconds", "0"),
    ("periodSeconds", "10"),
    ("protocol", r#""TCP""#),
    ("readOnly", "false"),
    ("restartPolicy", r#""Always""#),
    ("scheme", r#""HTTP""#),
    ("schedulerName", r#""default-scheduler""#),
    ("stdin", "false"),
    ("stdinOnce", "false"),
    ("successThreshold", "1"),
    ("terminationGracePeriodSeconds", "30"),
    ("terminationMessagePath", r#""/dev/termination-log""#),
    ("terminationMessagePolicy", r#""File""#),
    ("timeoutSeconds", "0"),
    ("timeoutSeconds", "1"),
    ("tty", "false"),
    ("path", r#""/""#),
    ("volumeMode", r#""Filesystem""#),
];
/// The model compares these itself, or `kubectl apply` leaves them as the cluster has them.
const IGNORED: [&str; 5] =
    ["labels", "requests", "limits", "creationTimestamp", "kubectl.kubernetes.io/restartedAt"];

#[derive(Deserialize)]
struct HasSpec {
    spec: HasTemplate,
}

#[derive(Deserialize)]
struct HasTemplate {
    template: Value,
}

impl Object {
    /// Also reads cluster-autoscaler's flags. `json` is the whole object that this was decoded from.
    pub fn hash_template(&mut self, json: &str) {
        // Most ReplicaSets are old revisions without pods, which are not worth a second reading.
        let is_idle = self.kind() == Kind::ReplicaSet
            && self.workload().is_some_and(|set| set.spec.replicas == Some(0));
        let is_deployment = self.kind() == Kind::Deployment;
        if let (
            Self::Deployment(it)
            | Self::ReplicaSet(it)
            | Self::StatefulSet(it)
            | Self::DaemonSet(it)
            | Self::Job(it),
            false,
        ) = (self, is_idle)
        {
            let written = serde_json::from_str::<HasSpec>(json).ok();
            let (workload, template) = (Arc::make_mut(it), written.map(|it| it.spec.template));
            workload.spec.template.hash = template.as_ref().map(hash);
            let template = template.as_ref().filter(|_| is_deployment);
            workload.autoscaler_flags =
                template.and_then(AutoscalerFlags::of_template).map(Box::new);
        }
    }
}

/// No longer than Kubernetes' own `pod-template-hash`, which anyone who can list pods sees.
fn hash(template: &Value) -> u32 {
    let digest = sha1_smol::Sha1::from(canonical(template).unwrap_or_default()).digest().bytes();
    u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]])
}

/// The same text however the value is ordered and defaulted. `None` if nothing is left.
fn canonical(value: &Value) -> Option<String> {
    let parts = match value {
        Value::Null => return None,
        Value::String(text) if text.is_empty() => return None,
        Value::Array(items) => items.iter().map(|it| canonical(it).unwrap_or_default()).join(","),
        Value::Object(fields) => {
            let fields = fields.iter().filter_map(|(name, own)| field(name, own, value));
            fields.sorted().dedup().join(",")
        }
        scalar => return Some(scalar.to_string()),
    };
    (!parts.is_empty()).then(|| format!("({parts})"))
}

fn field(name: &str, value: &Value, parent: &Value) -> Option<String> {
    let image = parent["image"].as_str().or(parent["reference"].as_str()).unwrap_or_default();
    let (name, text) = match name {
        _ if IGNORED.contains(&name) => return None,
        "imagePullPolicy" | "pullPolicy" if value == default_pull_policy(image) => return None,
        "serviceAccount" => ("serviceAccountName", canonical(value)?),
        "sizeLimit" | "divisor" => {
            let nanos = Quantity::deserialize(value).ok()?.nanos();
            (name, format!("\"{nanos}\""))
        }
        _ => (name, canonical(value)?),
    };
    (!DEFAULTS.contains(&(name, &text))).then(|| format!("{name}:{text}"))
}

fn default_pull_policy(image: &str) -> &'static str {
    let (name, digest) =
        image.split_once('@').map_or((image, None), |(it, digest)| (it, Some(digest)));
    match name.rsplit('/').next().and_then(|last| last.split_once(':')) {
        Some((_, "latest")) => "Always",
        None if digest.is_none() => "Always",
        _ => "IfNotPresent",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::yaml;

    #[test]
    fn the_hash_ignores_order_and_defaults_but_not_the_environment() {
        let written =
            "spec: {serviceAccountName: web, volumes: [{name: a, emptyDir: {sizeLimit: 1024Mi}},
            {name: b, configMap: {name: b}}], containers: [{name: web, image: 'host:5000/web',
            env: [{name: MODE, value: fast}], readinessProbe: {httpGet: {port: 80}}}]}";
        let stored = "{metadata: {creationTimestamp: null}, spec: {containers: [{image: 'host:5000/web',
            name: web, imagePullPolicy: Always, resources: {}, terminationMessagePolicy: File,
            env: [{value: fast, name: MODE}], readinessProbe: {periodSeconds: 10, failureThreshold: 3,
            httpGet: {path: /, port: 80, scheme: HTTP}}}], dnsPolicy: ClusterFirst, securityContext: {},
            serviceAccount: web, serviceAccountName: web, volumes: [{name: a, emptyDir: {sizeLimit: 1Gi}},
            {name: b, configMap: {name: b, defaultMode: 420}}]}}";
        let of = |text: &str| hash(&yaml(text));
        assert_eq!(of(&format!("{{{written}}}")), of(stored));
        for (from, to) in [("fast", "slow"), ("Always", "Never"), ("Seconds: 10", "Seconds: 3")] {
            assert_ne!(of(stored), of(&stored.replace(from, to)), "{to}");
        }
    }
}
