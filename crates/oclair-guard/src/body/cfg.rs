//! The order of a body's blocks, and which dominate which.

use std::ops::Range;

use oclair_ir::Id;
use rustc_hash::FxHashSet;

use super::{BlockId, Body};

const NONE: usize = usize::MAX;

/// Each list has an entry for each block.
#[derive(Debug)]
pub struct Cfg {
    /// The blocks that can be reached, in reverse postorder.
    pub order: Vec<BlockId>,
    /// Each one once.
    pub predecessors: Vec<Vec<BlockId>>,
    /// The blocks that it immediately dominates.
    pub children: Vec<Vec<BlockId>>,
    ranks: Vec<usize>,
    dominators: Vec<usize>,
    /// The positions that its subtree takes in a walk of the dominator tree.
    subtrees: Vec<Range<usize>>,
}

impl Cfg {
    pub const ENTRY: BlockId = Id::new(0);

    pub fn of(body: &Body) -> Self {
        let successors = |block: &super::Block| block.successors.iter().map(|it| it.index()).collect();
        let tree = DominatorTree::of(&Vec::from_iter(body.blocks.values().map(successors)), 0);
        let ids = |indices: &Vec<usize>| Vec::from_iter(indices.iter().copied().map(Id::new));
        let mut children = vec![Vec::new(); body.blocks.len()];
        tree.order[1..].iter().for_each(|&block| children[tree.parents[block]].push(Id::new(block)));
        Self {
            order: ids(&tree.order),
            predecessors: tree.predecessors.iter().map(ids).collect(),
            children,
            subtrees: tree.subtrees(),
            ranks: tree.ranks,
            dominators: tree.parents,
        }
    }

    /// The entry is its own.
    pub fn immediate_dominator(&self, block: BlockId) -> BlockId {
        Id::new(self.dominators[block.index()])
    }

    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self.subtrees[dominator.index()].contains(&self.subtrees[block.index()].start)
    }

    /// Every cycle has such an edge.
    pub fn is_back_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.ranks[from.index()] >= self.ranks[to.index()]
    }

    pub fn is_loop_header(&self, block: BlockId) -> bool {
        self.predecessors[block.index()].iter().any(|&from| self.is_back_edge(from, block))
    }

    /// The blocks of the loop that a header starts.
    pub fn natural_loop(&self, header: BlockId) -> FxHashSet<BlockId> {
        let (mut blocks, mut pending) = (FxHashSet::from_iter([header]), vec![header]);
        while let Some(block) = pending.pop() {
            let inside =
                self.predecessors[block.index()].iter().filter(|&&from| self.dominates(header, from));
            pending.extend(inside.filter(|&&from| blocks.insert(from)));
        }
        blocks
    }

    /// For each block, those at which its dominance ends.
    pub fn frontiers(&self) -> Vec<Vec<BlockId>> {
        let mut frontiers = vec![Vec::new(); self.ranks.len()];
        for &block in &self.order {
            for mut runner in self.predecessors[block.index()].iter().copied() {
                while runner != self.immediate_dominator(block)
                    && frontiers[runner.index()].last() != Some(&block)
                {
                    frontiers[runner.index()].push(block);
                    runner = self.immediate_dominator(runner);
                }
            }
        }
        frontiers
    }
}

/// For each block, the first that every path from it to the kernel's end goes through.
pub fn post_dominators(body: &Body, cfg: &Cfg) -> Vec<Option<BlockId>> {
    let end = body.blocks.len();
    let returning =
        cfg.order.iter().filter(|&&block| body.blocks[block].successors.is_empty()).copied().collect();
    let indices = |blocks: &Vec<BlockId>| blocks.iter().map(|it| it.index()).collect();
    let reversed: Vec<_> = cfg.predecessors.iter().chain([&returning]).map(indices).collect();
    let parents = DominatorTree::of(&reversed, end).parents;
    parents.into_iter().map(|parent| (parent < end).then(|| Id::new(parent))).collect()
}

/// By the algorithm of Cooper, Harvey and Kennedy.
struct DominatorTree {
    order: Vec<usize>,
    ranks: Vec<usize>,
    predecessors: Vec<Vec<usize>>,
    parents: Vec<usize>,
}

impl DominatorTree {
    fn of(successors: &[Vec<usize>], root: usize) -> Self {
        let (order, count) = (reverse_postorder(successors, root), successors.len());
        let (mut ranks, mut predecessors) = (vec![NONE; count], vec![Vec::new(); count]);
        for (rank, &node) in order.iter().enumerate() {
            ranks[node] = rank;
            for &next in &successors[node] {
                if predecessors[next].last() != Some(&node) {
                    predecessors[next].push(node);
                }
            }
        }
        let mut parents = vec![NONE; count];
        parents[root] = root;
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &node in &order[1..] {
                let common = |mut a: usize, mut b: usize| {
                    while a != b {
                        let later = if ranks[a] > ranks[b] { &mut a } else { &mut b };
                        *later = parents[*later];
                    }
                    a
                };
                let known = predecessors[node].iter().copied().filter(|&from| parents[from] != NONE);
                let parent = known.reduce(common).unwrap_or(NONE);
                has_changed |= std::mem::replace(&mut parents[node], parent) != parent;
            }
        }
        Self { order, ranks, predecessors, parents }
    }

    fn subtrees(&self) -> Vec<Range<usize>> {
        let mut sizes = vec![1; self.parents.len()];
        self.order[1..].iter().rev().for_each(|&node| sizes[self.parents[node]] += sizes[node]);
        let mut ranges = vec![0..1; self.parents.len()];
        for &node in &self.order[1..] {
            let start = ranges[self.parents[node]].end;
            ranges[self.parents[node]].end += sizes[node];
            ranges[node] = start..start + 1;
        }
        ranges
    }
}

/// Of two successors, the first comes first.
fn reverse_postorder(successors: &[Vec<usize>], root: usize) -> Vec<usize> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; successors.len()]);
    let mut path = vec![(root, successors[root].iter())];
    is_seen[root] = true;
    while let Some((node, rest)) = path.last_mut() {
        match rest.next_back() {
            Some(&next) if !std::mem::replace(&mut is_seen[next], true) => {
                path.push((next, successors[next].iter()))
            }
            Some(_) => {}
            None => {
                order.push(*node);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
