//! Loads and stores with the processor's own gathers and scatters, which take a vector of indices and a mask.

use oclair_mir::ssa::Primitive::{Add, Mul};
use oclair_mir::ssa::ValueKind;

use super::Lowerer;
use super::transfer::{Addresses, Transfer};
use super::value::Value;
use crate::abi::MAX_LANES;
use crate::kernel::Storage;
use crate::lir::{Class, Indexing, Op, Operand, Pointer};

/// The bytes that an index counts.
const SCALE: u64 = 4;

impl Lowerer<'_> {
    /// If an access is best made so: how many positions the indices can reach, which is 8 GiB's worth.
    pub(super) fn indexed_reach(&self, transfer: &Transfer, pitch: u64) -> Option<u64> {
        let words = if transfer.is_load() { &transfer.outputs } else { &transfer.inputs };
        let is_suitable = self.target.has_gathers
            && !transfer.is_atomic()
            && pitch.is_multiple_of(SCALE)
            && (0..words.len()).all(|k| words[k].0.size >= 4 && !Self::is_in_quad(transfer, words, k))
            && !words.is_empty();
        is_suitable.then(|| ((1 << 31) - MAX_LANES as u64) / (pitch / SCALE))
    }

    /// The active lanes' positions are within reach.
    pub(super) fn transfer_indexed(
        &mut self,
        transfer: &Transfer,
        start: Operand,
        positions: Value,
        pitch: u64,
    ) {
        let mut indices = self.with_scalar(Mul, positions, pitch / SCALE);
        if transfer.storage == Storage::Interleaved {
            indices = self.binary(Add, indices, Value::strided(ValueKind::Bits32, 0, 1));
        }
        let first = Addresses::strided(Pointer::new(start, 0, 1), 0);
        for &(word, value) in transfer.outputs.iter().chain(&transfer.inputs) {
            let (width, indices) = (word.width(), self.resize(indices, value.kind));
            let (indexing, [base, _]) = self.lir.indexing(self.of_word(transfer, first, word.at).pointer);
            let indexing = Indexing { scale: SCALE as u8, ..indexing };
            let lanes = [self.vectors(indices), self.vectors(value), self.truths(self.mask, width)];
            let [indices, vectors, masks] = lanes.map(|it| self.each_vector(width, it));
            for ((index, vector), mask) in indices.zip(vectors).zip(masks) {
                let (index, mask) = (index.into(), mask.into());
                if transfer.is_load() {
                    let loaded = self.lir.compute(
                        Class::Vector,
                        Op::LoadIndexed(width, indexing),
                        &[base, index, mask],
                    );
                    self.lir.copy(vector, loaded);
                } else {
                    self.lir.effect(Op::StoreIndexed(width, indexing), &[base, index, vector.into(), mask]);
                }
            }
        }
    }
}
