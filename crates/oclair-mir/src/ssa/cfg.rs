//! The control-flow graph: block order, dominators and natural loops.

use oclair_ir::{Arena, Id};
use smallvec::SmallVec;

use super::{Block, BlockId, Mir, SideTable};

pub type LoopId = Id<Loop>;

#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub header: BlockId,
    pub parent: Option<LoopId>,
    /// How many blocks it has, those of inner loops included.
    len: u32,
}

/// The control-flow graph of the reachable blocks.
#[derive(Clone, Debug, Default)]
pub struct Cfg {
    /// Every edge goes forward, except to a loop's header, and a loop's blocks are contiguous. So if the
    /// earliest block that lanes wait at always runs next, divergent lanes reconverge as soon as they can.
    pub order: Vec<BlockId>,
    /// Inner loops come before the loops around them.
    pub loops: Arena<Loop>,
    /// The first block of an irreducible cycle: one with several entries. If there is one, the order is only
    /// a reverse postorder, and there are no loops.
    pub irreducible: Option<BlockId>,
    blocks: SideTable<Block, BlockInfo>,
}

#[derive(Clone, Debug, Default)]
struct BlockInfo {
    position: u32,
    predecessors: SmallVec<[BlockId; 2]>,
    dominator: Option<BlockId>,
    /// Its number in a preorder of the dominator tree, and the size of its subtree.
    preorder: u32,
    dominated: u32,
    innermost: Option<LoopId>,
}

/// The nodes that can be reached from `entry`, each before its successors unless they form a cycle. Where
/// there is a choice, a node's first successor comes first.
pub fn reverse_postorder<T, S>(entry: Id<T>, successors: impl Fn(Id<T>) -> S) -> Vec<Id<T>>
where
    S: IntoIterator<Item = Id<T>, IntoIter: DoubleEndedIterator>,
{
    let mut seen = SideTable::<T, bool>::default();
    let mut order = Vec::new();
    let mut path = vec![(entry, successors(entry).into_iter())];
    seen[entry] = true;
    while let Some((node, rest)) = path.last_mut() {
        match rest.rfind(|&next| !seen[next]) {
            Some(next) => {
                seen[next] = true;
                path.push((next, successors(next).into_iter()));
            }
            None => {
                order.push(*node);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

impl Cfg {
    pub fn of(mir: &Mir) -> Cfg {
        let order = reverse_postorder(Mir::PROLOGUE, |block| {
            mir.blocks[block].terminator.successors().iter().copied()
        });
        let mut cfg = Cfg { blocks: SideTable::with_len(mir.blocks.len()), ..Cfg::default() };
        for (position, &block) in order.iter().enumerate() {
            cfg.blocks[block].position = position as u32;
            for &successor in mir.blocks[block].terminator.successors() {
                cfg.blocks[successor].predecessors.push(block);
            }
        }
        cfg.find_dominators(&order);
        cfg.irreducible = order.iter().copied().find(|&block| cfg.is_irreducible(block));
        cfg.order = order;
        if cfg.irreducible.is_none() {
            cfg.find_loops();
            cfg.make_loops_contiguous();
        }
        cfg
    }

    pub fn position(&self, block: BlockId) -> u32 {
        self.blocks[block].position
    }

    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.blocks[block].predecessors
    }

    /// The sources of the back edges to a block.
    pub fn latches(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.predecessors(block)
            .iter()
            .copied()
            .filter(move |&from| self.position(from) >= self.position(block))
    }

    /// Whether a block is the first of a cycle that has other entries too.
    pub fn is_irreducible(&self, block: BlockId) -> bool {
        self.latches(block).any(|latch| !self.dominates(block, latch))
    }

    /// The immediate dominator.
    pub fn dominator(&self, block: BlockId) -> Option<BlockId> {
        self.blocks[block].dominator
    }

    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        self.blocks[b].preorder.wrapping_sub(self.blocks[a].preorder) < self.blocks[a].dominated
    }

    /// The dominance frontier of each block.
    pub fn frontiers(&self) -> SideTable<Block, SmallVec<[BlockId; 2]>> {
        let mut frontiers = SideTable::<Block, SmallVec<_>>::default();
        for &block in &self.order {
            for &from in self.predecessors(block) {
                let dominators = std::iter::successors(Some(from), |&runner| self.dominator(runner));
                for runner in dominators.take_while(|&runner| Some(runner) != self.dominator(block)) {
                    if frontiers[runner].last() == Some(&block) {
                        break;
                    }
                    frontiers[runner].push(block);
                }
            }
        }
        frontiers
    }

    /// The blocks in a preorder of the dominator tree.
    pub fn dominator_preorder(&self) -> Vec<BlockId> {
        let mut blocks = self.order.clone();
        blocks.sort_unstable_by_key(|&block| self.blocks[block].preorder);
        blocks
    }

    /// The loops that contain a block, innermost first.
    pub fn loops_around(&self, block: BlockId) -> impl Iterator<Item = LoopId> {
        std::iter::successors(self.blocks[block].innermost, |&inner| self.loops[inner].parent)
    }

    /// The loops that contain `block` but not `other`, innermost first.
    pub fn loops_between(&self, block: BlockId, other: BlockId) -> impl Iterator<Item = LoopId> {
        self.loops_around(block).take_while(move |&around| !self.contains(around, other))
    }

    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        self.position(block).wrapping_sub(self.position(self.loops[id].header)) < self.loops[id].len
    }

    /// A loop's blocks: the header first, and a latch last.
    pub fn blocks_of(&self, id: LoopId) -> &[BlockId] {
        &self.order[self.position(self.loops[id].header) as usize..][..self.loops[id].len as usize]
    }

    /// The last block of a loop, which is its only latch once loops are canonical.
    pub fn latch(&self, id: LoopId) -> BlockId {
        self.blocks_of(id)[self.loops[id].len as usize - 1]
    }

    /// The block that a loop is entered from, once loops are canonical.
    pub fn preheader(&self, id: LoopId) -> BlockId {
        self.dominator(self.loops[id].header).unwrap_or(Mir::PROLOGUE)
    }

    /// Back edges cannot change the dominators of a reducible graph, so one pass is enough.
    fn find_dominators(&mut self, order: &[BlockId]) {
        // A block with many predecessors must not climb the same path for each.
        let mut climbed_for = SideTable::<Block, Option<BlockId>>::default();
        for &block in order {
            let forward = self
                .predecessors(block)
                .iter()
                .copied()
                .filter(|&from| self.position(from) < self.position(block));
            self.blocks[block].dominator = forward.reduce(|mut a, mut b| {
                while a != b && climbed_for[b] != Some(block) {
                    let later = if self.position(a) > self.position(b) { &mut a } else { &mut b };
                    climbed_for[*later] = Some(block);
                    *later = self.dominator(*later).unwrap_or(Mir::PROLOGUE);
                }
                a
            });
        }
        for &block in order.iter().rev() {
            self.blocks[block].dominated += 1;
            if let Some(dominator) = self.dominator(block) {
                self.blocks[dominator].dominated += self.blocks[block].dominated;
            }
        }
        let mut used = SideTable::<Block, u32>::default();
        for &block in order {
            if let Some(dominator) = self.dominator(block) {
                self.blocks[block].preorder = self.blocks[dominator].preorder + 1 + used[dominator];
                used[dominator] += self.blocks[block].dominated;
            }
        }
    }

    fn find_loops(&mut self) {
        for header in self.order.clone().into_iter().rev() {
            let mut pending: Vec<BlockId> = self.latches(header).collect();
            if pending.is_empty() {
                continue;
            }
            let id = self.loops.push(Loop { header, parent: None, len: 1 });
            self.blocks[header].innermost = Some(id);
            while let Some(block) = pending.pop() {
                let (entered, len) = match self.loops_around(block).last() {
                    Some(outermost) if outermost == id => continue,
                    Some(inner) => {
                        self.loops[inner].parent = Some(id);
                        (self.loops[inner].header, self.loops[inner].len)
                    }
                    None => {
                        self.blocks[block].innermost = Some(id);
                        (block, 1)
                    }
                };
                self.loops[id].len += len;
                pending.extend(self.predecessors(entered));
            }
        }
    }

    /// Moves the blocks of each loop up to its header.
    fn make_loops_contiguous(&mut self) {
        let slot = |id: Option<LoopId>| id.map_or(0, |id| id.index() + 1);
        let mut next = vec![0; self.loops.len() + 1];
        for block in self.order.clone() {
            let innermost = self.blocks[block].innermost;
            if let Some(Loop { parent, len, .. }) =
                innermost.map(|id| self.loops[id]).filter(|it| it.header == block)
            {
                next[slot(innermost)] = next[slot(parent)];
                next[slot(parent)] += len;
            }
            let position = next[slot(innermost)];
            next[slot(innermost)] += 1;
            self.blocks[block].position = position;
            self.order[position as usize] = block;
        }
    }
}
