//! Which blocks dominate which, by the simple form of Lengauer and Tarjan's algorithm (1979), without
//! recursion. Inside, a block is named by its number in a depth-first walk from the entry.

use crate::{BlockId, Function};

const NONE: usize = usize::MAX;

pub(super) struct Dominators {
    /// Each block's number, or [`NONE`] if it cannot be reached.
    numbers: Vec<usize>,
    /// For each number, the positions that its subtree takes in a walk of the dominator tree.
    subtree_ranges: Vec<std::ops::Range<usize>>,
}

impl Dominators {
    /// The function's jumps must all go to blocks that exist.
    pub fn new(function: &Function) -> Self {
        let mut numbers = vec![NONE; function.blocks.len()];
        let mut parents = Vec::new();
        let mut edges = Vec::new();
        let mut pending = vec![(Function::ENTRY, NONE)];
        while let Some((block, from)) = pending.pop() {
            if numbers[block.index()] == NONE {
                numbers[block.index()] = parents.len();
                let successors = function.blocks[block].terminator.successors();
                pending.extend(successors.into_iter().map(|successor| (successor, parents.len())));
                parents.push(from);
            }
            if from != NONE {
                edges.push((numbers[block.index()], from));
            }
        }
        edges.sort_unstable();
        Self { numbers, subtree_ranges: subtree_ranges(&immediate_dominators(&parents, edges)) }
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.numbers[block.index()] != NONE
    }

    /// Whether `block` can be reached, and only through `dominator`.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        let subtree = |block: BlockId| self.subtree_ranges.get(self.numbers[block.index()]);
        subtree(dominator).zip(subtree(block)).is_some_and(|(outer, inner)| outer.contains(&inner.start))
    }
}

/// `edges` are sorted pairs of a block and one of its predecessors.
fn immediate_dominators(parents: &[usize], mut edges: Vec<(usize, usize)>) -> Vec<usize> {
    let count = parents.len();
    let mut forest = Forest {
        ancestors: vec![NONE; count],
        best: (0..count).collect(),
        semi: (0..count).collect(),
        path: Vec::new(),
    };
    let mut buckets = vec![Vec::new(); count];
    let mut dominators = vec![0; count];
    for block in (1..count).rev() {
        while let Some((_, predecessor)) = edges.pop_if(|edge| edge.0 == block) {
            let best = forest.eval(predecessor);
            forest.semi[block] = forest.semi[block].min(forest.semi[best]);
        }
        buckets[forest.semi[block]].push(block);
        let parent = parents[block];
        forest.ancestors[block] = parent;
        for other in std::mem::take(&mut buckets[parent]) {
            let best = forest.eval(other);
            dominators[other] = if forest.semi[best] < forest.semi[other] { best } else { parent };
        }
    }
    for block in 1..count {
        if dominators[block] != forest.semi[block] {
            dominators[block] = dominators[dominators[block]];
        }
    }
    dominators
}

/// The part of the depth-first tree that has been handled.
struct Forest {
    ancestors: Vec<usize>,
    best: Vec<usize>,
    /// Semidominators.
    semi: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// The block with the least semidominator on the way from `start` up to its root, which does not count.
    fn eval(&mut self, start: usize) -> usize {
        let mut block = start;
        while self.ancestors[block] != NONE && self.ancestors[self.ancestors[block]] != NONE {
            self.path.push(block);
            block = self.ancestors[block];
        }
        while let Some(block) = self.path.pop() {
            let ancestor = self.ancestors[block];
            if self.semi[self.best[ancestor]] < self.semi[self.best[block]] {
                self.best[block] = self.best[ancestor];
            }
            self.ancestors[block] = self.ancestors[ancestor];
        }
        self.best[start]
    }
}

/// A dominator's number is below those of the blocks that it dominates, so two passes are enough.
fn subtree_ranges(dominators: &[usize]) -> Vec<std::ops::Range<usize>> {
    let mut sizes = vec![1; dominators.len()];
    for block in (1..dominators.len()).rev() {
        sizes[dominators[block]] += sizes[block];
    }
    let mut ranges = vec![0..1; dominators.len()];
    for block in 1..dominators.len() {
        let start = ranges[dominators[block]].end;
        ranges[dominators[block]].end += sizes[block];
        ranges[block] = start..start + 1;
    }
    ranges
}
