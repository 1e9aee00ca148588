//! A cycle that is taken over must be the one that would have been run.

use std::sync::Arc;

use itertools::Itertools;

use super::{Explanation, Question, Scenarios};
use crate::{
    config::Edit,
    framework::{Cycle, Decisions, Point, Registry},
    model::Pod,
    scenario::Choices,
    source::demo,
};

fn told(cycle: &Cycle) -> String {
    let Cycle { scores, shortcut, best, chosen, ungated, message, taken_from, .. } = cycle;
    let steps = cycle.steps();
    format!(
        "{scores:?} {shortcut:?} {best:?} {chosen:?} {ungated} {message:?} {taken_from:?} {steps:?}"
    )
}

#[test]
fn for_the_pods_of_the_demo_from_edit_to_edit() {
    let plain = Choices::new(Arc::new(Registry::builtin()));
    let data = demo::load(&plain.wanted(), &plain.release).unwrap();
    let baseline = Arc::new(plain.scenario(&data).unwrap());
    let scorers = baseline.scheduler.profiles[0].at(Point::Score).iter().map(|it| it.name());
    let edits = scorers.flat_map(|it| {
        let name = || it.to_owned();
        [Edit::Weight(name(), 7), Edit::Reverse(name()), Edit::Disable(name())]
    });
    let under = |edit: Edit| {
        let is_about_scores = !matches!(edit, Edit::Disable(_));
        let edited = Choices { edits: vec![edit], ..plain.clone() }.scenario(&data).unwrap();
        assert!(!is_about_scores || edited.scheduler.filters_like(&baseline.scheduler));
        Arc::new(Scenarios { edited: Arc::new(edited), baseline: baseline.clone() })
    };
    let all = edits.chain([Edit::Enable("NodeNumber".to_owned())]).map(under).collect_vec();
    let cluster = &data.cluster;
    let placed = cluster.all::<Pod>().filter(|it| it.is_placed()).step_by(40);
    for pod in cluster.pending().unique_by(|it| cluster.workload_of(it)).chain(placed) {
        let (question, mut earlier) = (Question::Pod(pod.clone()), None);
        let real = baseline.scheduler.run(cluster, pod, &Decisions::default());
        for both in &all {
            let taken = Explanation::after(earlier.as_ref(), both.clone(), &question);
            let run = both.edited.scheduler.run(cluster, pod, &Decisions::default());
            assert_eq!(told(&taken.cycle), told(&run), "{:?}", both.edited.hypothetical);
            assert_eq!(taken.diff, Some(crate::insight::CycleDiff::between(&real, &run)));
            earlier = Some(taken);
        }
    }
}
