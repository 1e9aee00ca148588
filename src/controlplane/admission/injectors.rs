//! The common webhooks that inject sidecars, and what turns each on.

use crate::model::{Container, Meta};

#[derive(Debug, PartialEq, Eq)]
pub struct Injector {
    pub name: &'static str,
    /// The labels or annotations that turn it on or off, on a namespace and on a pod.
    namespace_keys: &'static [&'static str],
    pod_keys: &'static [&'static str],
    /// The starts of its containers' names.
    containers: &'static [&'static str],
    /// The start of the pod annotations that change its containers' resources.
    sizing: &'static str,
}

pub const LINKERD_INJECT: &str = "linkerd.io/inject";

pub static INJECTORS: [Injector; 6] = [
    Injector {
        name: "Istio",
        namespace_keys: &["istio-injection", "istio.io/rev"],
        pod_keys: &["sidecar.istio.io/inject", "istio.io/rev"],
        containers: &["istio-proxy", "istio-init", "istio-validation"],
        sizing: "sidecar.istio.io/proxy",
    },
    Injector {
        name: "Linkerd",
        namespace_keys: &[LINKERD_INJECT],
        pod_keys: &[LINKERD_INJECT],
        containers: &["linkerd-"],
        sizing: "config.linkerd.io/proxy-",
    },
    Injector {
        name: "Kuma",
        namespace_keys: &["kuma.io/sidecar-injection"],
        pod_keys: &["kuma.io/sidecar-injection"],
        containers: &["kuma-"],
        sizing: "kuma.io/container-patches",
    },
    Injector {
        name: "Consul",
        namespace_keys: &[],
        pod_keys: &["consul.hashicorp.com/connect-inject"],
        containers: &["consul-dataplane", "consul-connect-inject-init"],
        sizing: "consul.hashicorp.com/sidecar-proxy-",
    },
    Injector {
        name: "Dapr",
        namespace_keys: &[],
        pod_keys: &["dapr.io/enabled"],
        containers: &["daprd"],
        sizing: "dapr.io/sidecar-",
    },
    Injector {
        name: "Vault",
        namespace_keys: &[],
        pod_keys: &["vault.hashicorp.com/agent-inject"],
        containers: &["vault-agent"],
        sizing: "vault.hashicorp.com/agent-requests-",
    },
];

impl Injector {
    /// `None` if neither the pod nor its namespace says. Off in either one wins.
    pub fn is_on(&self, pod: &Meta, namespace: Option<&Meta>) -> Option<bool> {
        let setting = |meta: &Meta, keys: &[&str]| {
            let value =
                |key: &&str| meta.labels.find(key).map(|it| it.as_str()).or(meta.annotation(key));
            keys.iter().find_map(value).map(|it| !matches!(it, "false" | "disabled"))
        };
        let inherited = namespace.and_then(|meta| setting(meta, self.namespace_keys));
        setting(pod, self.pod_keys).into_iter().chain(inherited).min()
    }

    pub fn owns(&self, container: &Container) -> bool {
        self.containers.iter().any(|start| container.name.starts_with(start))
    }

    /// Whether two pod templates get sidecars of one size.
    pub fn sizes_alike(&self, one: &Meta, other: &Meta) -> bool {
        let sizes = |(key, _): &(&String, &String)| key.starts_with(self.sizing);
        one.annotations.iter().filter(sizes).eq(other.annotations.iter().filter(sizes))
    }
}
