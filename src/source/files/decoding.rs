//! Decodes objects on all cores while the file is read on, and hands them back in their order.

use std::{collections::VecDeque, mem, sync::mpsc};

use rayon::Scope;

/// Enough to outweigh a thread's waking, and little enough to stay in its cache.
const BATCH_BYTES: usize = 256 << 10;
/// With the size of a batch, this bounds how much of the file is in memory.
const MOST_BATCHES: usize = 8;

pub struct Decoding<'a, 'scope, In, Out> {
    scope: &'a Scope<'scope>,
    decode: &'scope (dyn Fn(In) -> Out + Sync),
    batch: Vec<In>,
    batch_bytes: usize,
    /// Each with its size.
    under_way: VecDeque<(mpsc::Receiver<Vec<Out>>, usize)>,
}

impl<'a, 'scope, In: Send + 'scope, Out: Send + 'scope> Decoding<'a, 'scope, In, Out> {
    pub fn new(scope: &'a Scope<'scope>, decode: &'scope (dyn Fn(In) -> Out + Sync)) -> Self {
        Self { scope, decode, batch: Vec::new(), batch_bytes: 0, under_way: VecDeque::new() }
    }

    /// Gives earlier results, when there is no room for more.
    pub fn push(&mut self, input: In, bytes: usize) -> Vec<Out> {
        self.batch.push(input);
        self.batch_bytes += bytes + size_of::<In>();
        if self.batch_bytes < BATCH_BYTES {
            return Vec::new();
        }
        let (batch, decode) = (mem::take(&mut self.batch), self.decode);
        let (sender, results) = mpsc::sync_channel(1);
        self.scope.spawn(move |_| _ = sender.send(batch.into_iter().map(decode).collect()));
        self.under_way.push_back((results, mem::take(&mut self.batch_bytes)));
        let mut done = Vec::new();
        while self.under_way.iter().map(|it| it.1).sum::<usize>() > MOST_BATCHES * BATCH_BYTES {
            done.append(&mut self.oldest());
        }
        done
    }

    /// All results that have not been given yet.
    pub fn finish(&mut self) -> Vec<Out> {
        let mut last = self.batch.drain(..).map(self.decode).collect();
        let mut done = Vec::new();
        while !self.under_way.is_empty() {
            done.append(&mut self.oldest());
        }
        self.batch_bytes = 0;
        done.append(&mut last);
        done
    }

    /// A batch whose thread panicked gives nothing, and the scope passes the panic on.
    fn oldest(&mut self) -> Vec<Out> {
        self.under_way.pop_front().and_then(|it| it.0.recv().ok()).unwrap_or_default()
    }
}
