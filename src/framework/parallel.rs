//! One plugin to a thread, where that pays.

use rayon::prelude::*;

/// With fewer nodes, waking a thread costs more than it saves.
const MANY_NODES: usize = 1000;

/// Maps `plugins` in order, each of which visits `nodes` nodes.
pub(super) fn side_by_side<P: Sync, T: Send>(
    plugins: &[P],
    nodes: usize,
    column: impl Fn(&P) -> T + Send + Sync,
) -> Vec<T> {
    if nodes < MANY_NODES {
        plugins.iter().map(column).collect()
    } else {
        plugins.par_iter().with_max_len(1).map(column).collect()
    }
}
