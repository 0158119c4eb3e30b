//! Happens-before between commands: which must end before which, whatever order they happened to run in.
//!
//! It uses vector clocks over a chain decomposition. Each command joins a chain of commands that all happen before
//! it, so a clock needs an entry for each command that can run at the same time, and not for each queue or event.

use oclair_sim::VectorClock;

/// Names a command within its context: the queue, and how many commands that queue had before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CommandId {
    pub queue: u64,
    pub index: u64,
}

/// A command's chain, and its place there, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Epoch {
    pub chain: u32,
    pub time: u32,
}

impl Epoch {
    pub fn is_in(self, clock: &VectorClock) -> bool {
        clock.get(self.chain.into()) >= self.time
    }
}

/// A command and those that happen before it. It may leave out those that the host had seen end.
#[derive(Clone)]
pub(crate) struct Past {
    pub last: Epoch,
    /// It is kept apart so that the commands of a chain can share it.
    other_chains: VectorClock,
}

impl Past {
    /// The same without the command itself.
    pub fn before_last(&self) -> Self {
        Self {
            last: Epoch { time: self.last.time - 1, ..self.last },
            other_chains: self.other_chains.clone(),
        }
    }

    pub fn contains(&self, epoch: Epoch) -> bool {
        epoch.chain == self.last.chain && epoch.time <= self.last.time || epoch.is_in(&self.other_chains)
    }

    /// Visits the last command of each chain, and perhaps some earlier ones.
    pub fn for_each(&self, mut visit: impl FnMut(Epoch)) {
        self.other_chains.for_each(|chain, time| visit(Epoch { chain: chain as u32, time }));
        visit(self.last);
    }
}

/// The chains of a context, and how far along each the host has seen commands end. The driver cannot see how host
/// threads order each other, so they count as one: that can hide a race, but never makes one up.
#[derive(Default)]
pub(crate) struct Chains {
    chains: Vec<Chain>,
    /// Chains that the host has seen to their end, which any command may go on with. Some have grown again since.
    free: Vec<u32>,
    /// How many chains the host has not seen to their end.
    unseen: usize,
    seen_by_host: VectorClock,
    /// The clock of the last past that the host saw. All the commands behind a barrier have the same.
    last_seen: VectorClock,
}

#[derive(Default)]
struct Chain {
    len: u32,
    is_listed_as_free: bool,
}

impl Chains {
    pub fn host_has_seen(&self, epoch: Epoch) -> bool {
        epoch.is_in(&self.seen_by_host)
    }

    /// Whether the host has seen every command end, except perhaps `last` and the others of its chain.
    pub fn host_has_seen_all_but(&self, last: Option<Epoch>) -> bool {
        self.unseen
            == usize::from(last.is_some_and(|it| it == self.end_of(it.chain) && !self.host_has_seen(it)))
    }

    /// What may be news to the host in a command's past.
    pub fn unseen(&self, past: &Past) -> Option<Past> {
        let mut past = Some(past).filter(|past| !self.host_has_seen(past.last))?.clone();
        if past.other_chains.is_same(&self.last_seen) {
            past.other_chains = VectorClock::default();
        }
        Some(past)
    }

    pub fn host_sees(&mut self, past: &Past) {
        if !past.other_chains.is_empty() {
            self.last_seen = past.other_chains.clone();
        }
        past.for_each(|epoch| {
            if self.host_has_seen(epoch) {
                return;
            }
            self.seen_by_host.raise(epoch.chain.into(), epoch.time);
            let chain = &mut self.chains[epoch.chain as usize];
            if epoch.time == chain.len {
                self.unseen -= 1;
                if !std::mem::replace(&mut chain.is_listed_as_free, true) {
                    self.free.push(epoch.chain);
                }
            }
        });
    }

    /// Places a command that starts now, after `predecessors`. It goes on with the chain of the first that it can.
    pub fn place<'a>(&mut self, predecessors: impl Iterator<Item = &'a Past>) -> Past {
        let (mut chain, mut other_chains) = (None, VectorClock::default());
        for past in predecessors.filter(|past| !self.host_has_seen(past.last)) {
            other_chains.join(&past.other_chains);
            match chain {
                None if past.last == self.end_of(past.last.chain) && past.last.time < u32::MAX => {
                    chain = Some(past.last.chain);
                }
                Some(chain) if chain == past.last.chain => {}
                _ => other_chains.raise(past.last.chain.into(), past.last.time),
            }
        }
        let chain = chain.unwrap_or_else(|| self.start_chain());
        self.chains[chain as usize].len += 1;
        Past { last: self.end_of(chain), other_chains }
    }

    fn start_chain(&mut self) -> u32 {
        self.unseen += 1;
        while let Some(chain) = self.free.pop() {
            self.chains[chain as usize].is_listed_as_free = false;
            let end = self.end_of(chain);
            if self.host_has_seen(end) && end.time < u32::MAX {
                return chain;
            }
        }
        self.chains.push(Chain::default());
        self.chains.len() as u32 - 1
    }

    fn end_of(&self, chain: u32) -> Epoch {
        Epoch { chain, time: self.chains[chain as usize].len }
    }

    pub fn seen_by_host(&self) -> VectorClock {
        self.seen_by_host.clone()
    }
}

/// A running command's place among the others of its context.
pub(crate) struct CommandOrder {
    /// Tells the contexts of a process apart.
    pub context: u64,
    pub id: CommandId,
    /// Whether another command may be unordered with it, now or later.
    pub may_overlap: bool,
    pub past: Past,
    /// What the host had seen end when it started.
    pub seen_by_host: VectorClock,
    /// Whether that was every command.
    pub host_has_seen_all: bool,
}

impl CommandOrder {
    pub fn host_has_seen(&self, epoch: Epoch) -> bool {
        epoch.is_in(&self.seen_by_host)
    }

    /// Whether `earlier` ends before this command starts on every device.
    pub fn happens_after(&self, earlier: Epoch) -> bool {
        let Past { last, other_chains } = &self.past;
        earlier.chain == last.chain && earlier.time < last.time
            || earlier.is_in(other_chains)
            || self.host_has_seen(earlier)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::*;

    proptest! {
        /// Each step is a command with some predecessors, after which the host may wait for any command.
        #[test]
        fn clocks_agree_with_the_transitive_closure(
            steps in vec((vec(any::<Index>(), 0..3), prop::option::weighted(0.2, any::<Index>())), 1..80),
        ) {
            let (mut chains, mut seen) = (Chains::default(), BTreeSet::new());
            let mut commands = Vec::<(Past, BTreeSet<usize>)>::new();
            for (number, (after, awaited)) in steps.into_iter().enumerate() {
                let after: Vec<_> = after.iter().filter(|_| number > 0).map(|it| it.get(&commands)).collect();
                let mut closure: BTreeSet<_> = after.iter().flat_map(|it| &it.1).chain(&seen).copied().collect();
                let host_has_seen_all = chains.host_has_seen_all_but(None);
                prop_assert_eq!(host_has_seen_all, seen.len() == number);
                let order = CommandOrder {
                    context: 0,
                    id: CommandId { queue: 0, index: 0 },
                    may_overlap: true,
                    past: chains.place(after.iter().map(|it| &it.0)),
                    seen_by_host: chains.seen_by_host(),
                    host_has_seen_all,
                };
                for (earlier, (past, _)) in commands.iter().enumerate() {
                    prop_assert_eq!(order.happens_after(past.last), closure.contains(&earlier));
                }
                closure.insert(number);
                commands.push((order.past, closure));
                if let Some((past, closure)) = awaited.map(|it| it.get(&commands)) {
                    chains.unseen(past).inspect(|news| chains.host_sees(news));
                    seen.extend(closure);
                }
            }
        }
    }
}
