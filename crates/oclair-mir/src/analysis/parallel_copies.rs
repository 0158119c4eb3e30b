//! Orders copies that are to happen at once, such as a jump's arguments, so that each source is read before it is
//! overwritten.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Each has the position of a copy.
#[derive(Clone, Copy, Debug)]
pub enum CopyStep {
    Copy(usize),
    /// To break a cycle, its source goes to a spare place, and it then reads that. It is done before the next of these.
    SetAside(usize),
}

/// Each copy is a target and a source. No two have the same target.
pub fn sequence_copies<P: Copy + Eq + Hash>(copies: &[(P, P)]) -> Vec<CopyStep> {
    let writers: FxHashMap<P, usize> = copies.iter().map(|copy| copy.0).zip(0..).collect();
    // For each copy, the one that overwrites its source, and how many have yet to read its target.
    let mut blocked: Vec<_> = copies.iter().map(|copy| writers.get(&copy.1).copied()).collect();
    let mut readers = vec![0u32; copies.len()];
    blocked.iter().flatten().for_each(|&writer| readers[writer] += 1);
    let mut ready: Vec<_> = (0..copies.len()).filter(|&at| readers[at] == 0).collect();
    let (mut steps, mut positions) = (Vec::new(), 0..copies.len());
    loop {
        let (at, step) = match ready.pop() {
            Some(at) => (at, CopyStep::Copy(at)),
            None => match positions.find(|&at| blocked[at].is_some()) {
                Some(at) => (at, CopyStep::SetAside(at)),
                None => return steps,
            },
        };
        steps.push(step);
        if let Some(writer) = blocked[at].take() {
            readers[writer] -= 1;
            ready.extend((readers[writer] == 0).then_some(writer));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_target_gets_what_its_source_had() {
        const SPARE: usize = 9;
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut copies: Vec<_> = (0..8).map(|to| (to, random.usize(..SPARE))).collect();
            let expected: Vec<_> = copies.iter().map(|copy| copy.1).collect();
            let mut places = Vec::from_iter(0..=SPARE);
            for step in sequence_copies(&copies) {
                match step {
                    CopyStep::Copy(at) => places[copies[at].0] = places[copies[at].1],
                    CopyStep::SetAside(at) => {
                        places[SPARE] = places[std::mem::replace(&mut copies[at].1, SPARE)]
                    }
                }
            }
            assert_eq!(places[..8], expected);
        }
    }
}
