//! What takes the place of an unknown plugin or an extender: "cannot tell", wherever it could act.
//!
//! Under `multiPoint`, an unknown plugin is taken to filter, score, preempt and permit. An extender
//! acts where it has a verb, for the pods that ask for one of its `managedResources`, or for all if
//! it lists none. A pod that the known filters reject everywhere is still unschedulable.

use std::sync::Arc;

use super::{document::Extender, recipe::without_credentials};
use crate::{
    cluster::NodeInfo,
    framework::{
        Args, Attempt, Code, Context, Instance, NoArgs, Permit, Plugin, Point, PostFilter,
        PreFilter, PreScore, Registration, Reservation, Status,
    },
};

#[derive(Clone)]
struct StandIn {
    cause: String,
    /// If any are listed, it acts only on pods that ask for one of them.
    resources: Vec<String>,
}

pub fn unknown_plugin(name: &str, points: Vec<Point>, args: Args) -> Arc<Instance> {
    let cause = format!("whynode does not implement the plugin {name}");
    let stand_in = StandIn { cause, resources: Vec::new() };
    stand_in.instance(name, "A plugin that whynode does not implement.", points, args)
}

/// `number` tells several extenders apart.
pub fn extender(extender: &Extender, number: Option<usize>) -> Arc<Instance> {
    let name = number.map_or("Extender".into(), |number| format!("Extender{number}"));
    let verbs = [
        (Point::Filter, &extender.filter_verb),
        (Point::PostFilter, &extender.preempt_verb),
        (Point::Score, &extender.prioritize_verb),
        (Point::Bind, &extender.bind_verb),
    ];
    let points = verbs.into_iter().filter(|(_, verb)| !verb.is_empty()).map(|(point, _)| point);
    let stand_in = StandIn {
        cause: format!(
            "whynode never calls the extender at {}",
            without_credentials(&extender.url_prefix)
        ),
        resources: extender.managed_resources.iter().map(|it| it.name.clone()).collect(),
    };
    let about = "A web service that the scheduler consults, and whynode never calls.";
    stand_in.instance(&name, about, points.collect(), Args::default())
}

impl StandIn {
    fn instance(
        self,
        name: &str,
        about: &'static str,
        points: Vec<Point>,
        args: Args,
    ) -> Arc<Instance> {
        let plugin = Box::new(self.clone());
        let registration = Registration::new(name, move |_: NoArgs| Ok(self.clone()))
            .described(name, about)
            .at(points)
            .ignores_pod_name();
        Arc::new(Instance { registration: Arc::new(registration), plugin, args })
    }

    fn status(&self, cx: Context<'_>) -> Status {
        let lists = cx.pod.spec.all_containers().map(|container| &container.resources);
        let mut asked = lists.flat_map(|it| it.requests.keys().chain(it.limits.keys()));
        if self.resources.is_empty()
            || asked.any(|name| self.resources.iter().any(|it| *name == **it))
        {
            Status::unknown(self.cause.clone())
        } else {
            Status::SKIP
        }
    }
}

impl Plugin for StandIn {
    fn pre_enqueue(&self, cx: Context<'_>) -> Status {
        self.status(cx)
    }

    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        self.status(cx).into()
    }

    fn post_filter(&self, attempt: &Attempt<'_>) -> PostFilter {
        let status = self.status(attempt.context());
        if status.passes() { Status::bare(Code::Unschedulable) } else { status }.into()
    }

    fn pre_score<'a>(&'a self, cx: Context<'a>, _: &[&'a NodeInfo]) -> PreScore<'a> {
        Err(self.status(cx))
    }

    fn reserve(&self, cx: Context<'_>, _: &NodeInfo) -> Reservation {
        self.status(cx).into()
    }

    fn permit(&self, cx: Context<'_>, _: &NodeInfo) -> Permit {
        self.status(cx).into()
    }

    fn pre_bind(&self, cx: Context<'_>, _: &NodeInfo) -> Status {
        self.status(cx)
    }

    fn bind(&self, cx: Context<'_>, _: &NodeInfo) -> Status {
        self.status(cx)
    }
}
