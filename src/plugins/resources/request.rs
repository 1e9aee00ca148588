//! How a pod's request for one resource comes about, in words.

use itertools::Itertools;

use crate::{
    framework::Context,
    model::{Container, Quantity, RequestRules, Resource, ResourceList},
};

pub struct Parts {
    /// `app 1500m + sidecar proxy 250m + overhead 250m`
    pub text: String,
    /// Whether more than the regular containers went into it.
    pub is_surprising: bool,
}

pub fn parts(cx: Context<'_>, resource: &Resource) -> Option<Parts> {
    let (spec, rules) = (&cx.pod.spec, RequestRules::incoming(cx.release()));
    let amount =
        |list: &ResourceList| list.find(resource.name()).copied().filter(|it| *it > Quantity::ZERO);
    let part = |role: &str, it: &Container| {
        Some((format!("{role}{}", it.name), amount(&it.resources.requests)?))
    };
    let sum = |parts: &[(String, Quantity)]| {
        parts.iter().fold(Quantity::ZERO, |sum, (_, quantity)| sum + *quantity)
    };

    let regular = spec.containers.iter().filter_map(|it| part("", it)).collect_vec();
    let (mut sidecars, mut steps) = (Vec::new(), Vec::new());
    for container in spec.init_containers.iter() {
        if container.is_sidecar() {
            sidecars.extend(part("sidecar ", container));
        } else {
            steps.push(
                part("init container ", container)
                    .into_iter()
                    .chain(sidecars.clone())
                    .collect_vec(),
            );
        }
    }
    steps.push([regular.clone(), sidecars].concat());
    let mut parts = match rules.pod_level_requests(cx.pod).as_ref().and_then(amount) {
        Some(quantity) => vec![("pod-level request".to_owned(), quantity)],
        None => steps.into_iter().max_by_key(|step| sum(step))?,
    };
    let class = spec
        .runtime_class_name
        .if_set()
        .map_or_else(String::new, |name| format!("RuntimeClass {name} "));
    parts.extend(amount(&spec.overhead).map(|quantity| (format!("{class}overhead"), quantity)));
    let text = parts
        .iter()
        .map(|(name, quantity)| format!("{name} {}", resource.show(resource.count(*quantity))))
        .join(" + ");
    (!parts.is_empty()).then(|| Parts { text, is_surprising: parts != regular })
}
