//! LimitRanges: the requests and limits that they fill in, and those that they refuse.

use super::defaults::{edit_containers, fill_missing, total_limits};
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

/// The defaulting of a LimitRange's own item.
pub fn fill_item(limit: &mut Limit) {
    if limit.kind == LimitKind::Container {
        fill_missing(&mut limit.default, &limit.max);
        fill_missing(&mut limit.default_request, &limit.default);
        fill_missing(&mut limit.default_request, &limit.min);
    }
}

pub fn fill(limits: &[&Limit], spec: &mut PodSpec) {
    for limit in limits.iter().filter(|limit| limit.kind == LimitKind::Container) {
        edit_containers(spec, |container| {
            fill_missing(&mut container.resources.limits, &limit.default);
            fill_missing(&mut container.resources.requests, &limit.default_request);
        });
    }
}

pub fn violations(limits: &[&Limit], pod: &Pod, release: &Release) -> Vec<String> {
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

fn check(range: &Limit, resources: &Requirements) -> Vec<String> {
    let kind = range.kind;
    let own = |name| (resources.requests.get(name).copied(), resources.limits.get(name).copied());
    let minimums = range.min.iter().filter_map(|(name, &least)| {
        let rest = match own(name) {
            (None, _) => ".  No request is specified".to_owned(),
            (Some(request), _) if request < least => format!(", but request is {request}"),
            (_, Some(limit)) if limit < least => format!(", but limit is {limit}"),
            _ => return None,
        };
        Some(format!("minimum {name} usage per {kind} is {least}{rest}"))
    });
    let maximums = range.max.iter().filter_map(|(name, &most)| {
        let rest = match own(name) {
            (_, None) => ".  No limit is specified".to_owned(),
            (_, Some(limit)) if limit > most => format!(", but limit is {limit}"),
            (Some(request), _) if request > most => format!(", but request is {request}"),
            _ => return None,
        };
        Some(format!("maximum {name} usage per {kind} is {most}{rest}"))
    });
    let ratios = range.max_limit_request_ratio.iter().filter_map(|(name, &most)| {
        let (request, limit) = own(name);
        let rest = match (request.unwrap_or_default(), limit.unwrap_or_default()) {
            (Quantity::ZERO, _) => "no request is specified or request is 0".to_owned(),
            (_, Quantity::ZERO) => "no limit is specified or limit is 0".to_owned(),
            (request, limit) => {
                let ratio = limit.millis() as f64 / request.millis() as f64;
                (ratio * 1000.0 > most.millis() as f64)
                    .then(|| format!("provided ratio is {ratio:.6}"))?
            }
        };
        Some(format!("{name} max limit to request ratio per {kind} is {most}, but {rest}"))
    });
    minimums.chain(maximums).chain(ratios).collect()
}
