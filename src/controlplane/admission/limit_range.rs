//! LimitRanges: the requests and limits that they fill in, and those that they refuse.

use super::{
    defaults::{edit_containers, fill_missing, total_limits},
    refusal::{Bound, LimitViolation, RefusalCause},
};
use crate::{
    cluster::Cluster,
    model::{
        Pod, PodSpec, Quantity, RequestRules, Requirements, Text,
        admission::{Limit, LimitKind, LimitRange},
    },
    release::Release,
};

/// In the order in which their defaults win: the first range, and within it the last item.
pub fn of_namespace<'a>(cluster: &'a Cluster, namespace: &'a Text) -> Vec<&'a Limit> {
    cluster
        .in_namespace::<LimitRange>(namespace)
        .flat_map(|it| it.spec.limits.iter().rev())
        .collect()
}

pub fn fill(limits: &[&Limit], spec: &mut PodSpec) {
    for limit in limits.iter().filter(|limit| limit.kind == LimitKind::Container) {
        edit_containers(spec, |container| {
            fill_missing(&mut container.resources.limits, &limit.default);
            fill_missing(&mut container.resources.requests, &limit.default_request);
        });
    }
}

pub fn with_limit_defaults(cluster: &Cluster, pod: &Pod) -> Pod {
    pod.with_spec(|spec| fill(&of_namespace(cluster, &pod.metadata.namespace), spec))
}

pub fn violations(limits: &[&Limit], pod: &Pod, release: &Release) -> Vec<RefusalCause> {
    let of_limit = |limit: &&Limit| match limit.kind {
        LimitKind::Container => {
            pod.spec.all_containers().flat_map(|it| check(limit, &it.resources)).collect()
        }
        LimitKind::Pod => {
            let mut total = pod.spec.resources.clone().unwrap_or_default();
            fill_missing(
                &mut total.requests,
                &RequestRules::incoming(release).containers_total(pod),
            );
            fill_missing(&mut total.limits, &total_limits(pod, release));
            check(limit, &total)
        }
        LimitKind::PersistentVolumeClaim | LimitKind::Other => Vec::new(),
    };
    limits.iter().flat_map(of_limit).collect()
}

fn check(range: &Limit, resources: &Requirements) -> Vec<RefusalCause> {
    let bounds = (range.min.iter().map(|(name, &it)| (name, Bound::Min(it))))
        .chain(range.max.iter().map(|(name, &it)| (name, Bound::Max(it))))
        .chain(range.max_limit_request_ratio.iter().map(|(name, &it)| (name, Bound::Ratio(it))));
    let violations = bounds.filter_map(|(name, bound)| {
        let (request, limit) =
            (resources.requests.get(name).copied(), resources.limits.get(name).copied());
        let holds = match bound {
            Bound::Min(least) => request >= Some(least) && limit.is_none_or(|it| it >= least),
            Bound::Max(most) => limit.is_some_and(|it| it <= most) && request <= Some(most),
            Bound::Ratio(most) => request.zip(limit).is_some_and(|(request, limit)| {
                request.min(limit) > Quantity::ZERO
                    && limit.millis() as f64 / request.millis() as f64 * 1000.0
                        <= most.millis() as f64
            }),
        };
        let violation =
            || LimitViolation { per: range.kind, resource: name.clone(), bound, request, limit };
        (!holds).then(violation)
    });
    violations.map(RefusalCause::LimitRange).collect()
}
