//! The flags of cluster-autoscaler that bear on an answer. The rest of its command line is not kept.

use serde_json::Value;

use super::{Quantity, Text};

api_enums! {
    #[serde(rename_all = "kebab-case")]
    #[strum(serialize_all = "kebab-case")]
    pub enum Expander { Random, LeastWaste, MostPods, LeastNodes, Priority, Price, Grpc }
}

api_structs! {
    /// With the defaults of its release filled in. Spans of time are in seconds.
    pub struct AutoscalerFlags {
        minor: Option<u32>,
        // Empty where the release, and so its default, is not known.
        expanders: Vec<Expander>,
        balances_similar_groups: bool,
        // The groups of `--nodes`.
        listed_groups: Vec<NamedRange>,
        // 0 is no limit.
        max_nodes_total: usize,
        cores_total: Option<NamedRange>,
        // In GiB.
        memory_total: Option<NamedRange>,
        gpu_total: Vec<NamedRange>,
        expendable_cutoff: i32,
        new_pod_delay: i64,
        provision_time: i64,
        forces_daemon_sets: bool,
        has_scheduler_config: bool,
        serves_provisioning_requests: bool,
        allowed_schedulers: Vec<Text>,
        startup_taints: Vec<Text> as Key,
        startup_taint_prefixes: Vec<Text> as Key,
        status_taints: Vec<Text> as Key,
        scale_down: ScaleDownFlags,
        // The flags whose values could not be read, as when they come from the environment.
        unread: Vec<Text> as Public,
    }

    pub struct NamedRange {
        name: Text,
        min: i64,
        max: i64,
    }

    pub struct ScaleDownFlags {
        is_enabled: bool,
        // A share, such as 0.5.
        utilization_threshold: Quantity,
        gpu_utilization_threshold: Quantity,
        ignores_daemon_sets: bool,
        ignores_mirror_pods: bool,
        unneeded_time: i64,
        unready_time: i64,
        delay_after_add: i64,
        skips_system_pods: bool,
        // After this a pod of kube-system no longer blocks. `None` before 1.33, when it always does.
        system_pod_timeout: Option<i64>,
        skips_local_storage: bool,
        skips_custom_controllers: bool,
        min_replica_count: i32,
    }
}

impl AutoscalerFlags {
    /// Upstream's defaults in release 1.`minor`, or else in the newest.
    pub fn defaults(minor: Option<u32>) -> Self {
        let is_recent = minor.is_none_or(|it| it >= 33);
        let expander = if is_recent { Expander::LeastWaste } else { Expander::Random };
        Self {
            minor,
            expanders: minor.map(|_| expander).into_iter().collect(),
            expendable_cutoff: -10,
            provision_time: 15 * 60,
            scale_down: ScaleDownFlags {
                is_enabled: true,
                utilization_threshold: Quantity::from_millis(500),
                gpu_utilization_threshold: Quantity::from_millis(500),
                unneeded_time: 10 * 60,
                unready_time: 20 * 60,
                delay_after_add: 10 * 60,
                skips_system_pods: true,
                system_pod_timeout: is_recent.then_some(60 * 60),
                skips_local_storage: true,
                skips_custom_controllers: true,
                ..ScaleDownFlags::default()
            },
            ..Self::default()
        }
    }

    /// `None` unless a container of the pod template runs cluster-autoscaler.
    pub(super) fn of_template(template: &Value) -> Option<Self> {
        template["spec"]["containers"].as_array()?.iter().find_map(Self::of_container)
    }

    fn of_container(container: &Value) -> Option<Self> {
        const PROGRAM: &str = "cluster-autoscaler";
        let image = container["image"].as_str().unwrap_or_default().split('@').next()?;
        let image = image.rsplit('/').next()?;
        let (image, tag) = image.split_once(':').unwrap_or((image, ""));
        let parts = ["command", "args"].into_iter().filter_map(|it| container[it].as_array());
        // A shell may get the whole command as one argument.
        let words = parts.flatten().filter_map(Value::as_str).flat_map(str::split_whitespace);
        let mut words = words.map(|it| it.trim_matches(['"', '\''])).peekable();
        let is_run = words.clone().take_while(|it| !it.starts_with("--")).any(|word| {
            word.ends_with("/cluster-autoscaler")
                || word == PROGRAM && container["command"][0] == PROGRAM
        });
        let suffix = image.strip_prefix(PROGRAM);
        if !is_run && !matches!(suffix, Some("" | "-amd64" | "-arm64" | "-s390x")) {
            return None;
        }
        let minor = tag.trim_start_matches('v').strip_prefix("1.");
        let mut flags = Self::defaults(minor.and_then(|it| it.split('.').next()?.parse().ok()));
        while let Some(word) = words.next() {
            let Some(flag) = word.strip_prefix("--") else { continue };
            let (name, value, is_joined) = match flag.split_once('=') {
                Some((name, value)) => (name, value.trim_matches(['"', '\'']), true),
                None => (flag, words.peek().copied().unwrap_or_default(), false),
            };
            let name = name.replace('_', "-");
            if flags.set(&name, value, is_joined).is_none() {
                flags.unread.push(name.into());
            }
        }
        Some(flags)
    }

    /// `None` if the flag is one that is kept, and its value makes no sense.
    fn set(&mut self, name: &str, value: &str, is_joined: bool) -> Option<()> {
        let switch = || match value {
            _ if !is_joined => Some(true),
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
            _ => None,
        };
        let seconds = || crate::words::parse_go_duration(value).map(|it| it.as_secs());
        let text = || (!value.contains('$')).then_some(value);
        let range = |name: &str, min: &str, max: &str| {
            Some(NamedRange { name: name.into(), min: min.parse().ok()?, max: max.parse().ok()? })
        };
        let total = || value.split_once(':').and_then(|(min, max)| range("", min, max));
        let three = || <[&str; 3]>::try_from(text()?.splitn(3, ':').collect::<Vec<_>>()).ok();
        let down = &mut self.scale_down;
        match name {
            "expander" => {
                self.expanders.clear();
                let names = text()?.split(',').map(|it| serde_json::from_value(it.into()).ok());
                self.expanders = names.collect::<Option<_>>()?;
            }
            "balance-similar-node-groups" => self.balances_similar_groups = switch()?,
            "nodes" => {
                let [min, max, name] = three()?;
                // Some clouds put a machine type and a region before the name.
                let name = if name.contains("://") { name } else { name.rsplit(':').next()? };
                self.listed_groups.push(range(name, min, max)?);
            }
            "max-nodes-total" => self.max_nodes_total = value.parse().ok()?,
            "cores-total" => self.cores_total = Some(total()?),
            "memory-total" => self.memory_total = Some(total()?),
            "gpu-total" => {
                self.gpu_total.push(three().and_then(|[name, min, max]| range(name, min, max))?);
            }
            "expendable-pods-priority-cutoff" => self.expendable_cutoff = value.parse().ok()?,
            "new-pod-scale-up-delay" => self.new_pod_delay = seconds()?,
            "max-node-provision-time" => self.provision_time = seconds()?,
            "force-ds" => self.forces_daemon_sets = switch()?,
            "scheduler-config-file" => self.has_scheduler_config = true,
            "enable-provisioning-requests" => self.serves_provisioning_requests = switch()?,
            "allowed-scheduler-names" => {
                let names = text()?.split(',').filter(|it| !it.is_empty());
                self.allowed_schedulers.extend(names.map(Text::from));
            }
            "startup-taint" | "ignore-taint" => self.startup_taints.push(text()?.into()),
            "startup-taint-prefix" => self.startup_taint_prefixes.push(text()?.into()),
            "status-taint" => self.status_taints.push(text()?.into()),
            "scale-down-enabled" => down.is_enabled = switch()?,
            "scale-down-utilization-threshold" => {
                down.utilization_threshold = value.parse().ok()?
            }
            "scale-down-gpu-utilization-threshold" => {
                down.gpu_utilization_threshold = value.parse().ok()?;
            }
            "ignore-daemonsets-utilization" => down.ignores_daemon_sets = switch()?,
            "ignore-mirror-pods-utilization" => down.ignores_mirror_pods = switch()?,
            "scale-down-unneeded-time" => down.unneeded_time = seconds()?,
            "scale-down-unready-time" => down.unready_time = seconds()?,
            "scale-down-delay-after-add" => down.delay_after_add = seconds()?,
            "skip-nodes-with-system-pods" => down.skips_system_pods = switch()?,
            "blocking-system-pod-distruption-timeout" => {
                down.system_pod_timeout = Some(seconds()?);
            }
            "skip-nodes-with-local-storage" => down.skips_local_storage = switch()?,
            "skip-nodes-with-custom-controller-pods" => down.skips_custom_controllers = switch()?,
            "min-replica-count" => down.min_replica_count = value.parse().ok()?,
            _ => {}
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::yaml;

    fn read(container: &str) -> Option<AutoscalerFlags> {
        AutoscalerFlags::of_container(&yaml(container))
    }

    #[test]
    fn flags_are_read_however_they_are_written_and_no_others_are_kept() {
        let listed =
            "{image: 'r/cluster-autoscaler:v1.31.2', command: [./cluster-autoscaler], args: [
            --force-ds, --max-nodes-total, '40', '--expander=priority,least-waste', --token=hunter2,
            '--nodes=1:5:web', --new-pod-scale-up-delay=1m30s, --skip-nodes-with-system-pods=false,
            '--cores-total=$(CORES)', --scale-down-utilization-threshold=0.65]}";
        let flags = read(listed).unwrap();
        assert_eq!(flags.expanders, [Expander::Priority, Expander::LeastWaste]);
        assert_eq!((flags.max_nodes_total, flags.new_pod_delay), (40, 90));
        assert_eq!(flags.listed_groups, [NamedRange { name: "web".into(), min: 1, max: 5 }]);
        assert_eq!(flags.scale_down.utilization_threshold.millis(), 650);
        assert!(flags.forces_daemon_sets && !flags.scale_down.skips_system_pods);
        assert_eq!(flags.unread, ["cores-total"]);
        assert!(!serde_json::to_string(&flags).unwrap().contains("hunter2"));

        let in_shell = "{image: 'r/x@sha256:1', command: [sh, -c, 'exec /cluster-autoscaler --max-nodes-total=7']}";
        assert_eq!(read(in_shell).unwrap().max_nodes_total, 7);
    }

    #[test]
    fn the_default_expander_follows_the_release() {
        let of = |tag| read(&format!("{{image: 'r/cluster-autoscaler:{tag}'}}")).unwrap().expanders;
        assert_eq!([of("v1.32.0"), of("v1.33.0")], [[Expander::Random], [Expander::LeastWaste]]);
        assert_eq!(of("latest"), []);
    }

    #[test]
    fn its_namesakes_are_not_the_autoscaler() {
        for image in ["cluster-autoscaler-operator", "cluster-proportional-autoscaler"] {
            assert_eq!(read(&format!("{{image: r/{image}, args: [cluster-autoscaler]}}")), None);
        }
    }
}
