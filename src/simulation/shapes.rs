//! Work that replicas share.

use std::hash::Hash;

use indexmap::IndexMap;
use rayon::prelude::*;

/// Gives every item the result of `judge` for the first item of its shape, in the items' order.
/// `judge` is also told how many shapes came before, and runs on several threads.
pub fn once_per_shape<'a, T: Sync, S: Eq + Hash, R: Clone + Send>(
    items: &'a [T],
    shape: impl Fn(&'a T) -> S,
    judge: impl Fn(usize, &'a T) -> R + Sync,
) -> Vec<R> {
    let mut firsts = IndexMap::<_, _, foldhash::fast::RandomState>::default();
    let index_of = |item| {
        let entry = firsts.entry(shape(item));
        let index = entry.index();
        entry.or_insert(item);
        index
    };
    let indexes: Vec<_> = items.iter().map(index_of).collect();
    let firsts: Vec<_> = firsts.into_values().collect();
    let judged = crate::progress::count("kinds of pod", firsts.len());
    let results = firsts.into_par_iter().enumerate().map(|(index, item)| judge(index, item));
    let results: Vec<_> = results.inspect(|_| judged.add(1)).collect();
    indexes.into_iter().map(|index| results[index].clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_of_a_shape_answers_for_the_rest() {
        let results = once_per_shape(&[3, 4, 5, 6], |it| it % 2, |index, &it| (index, it));
        assert_eq!(results, [(0, 3), (1, 4), (0, 3), (1, 4)]);
    }
}
