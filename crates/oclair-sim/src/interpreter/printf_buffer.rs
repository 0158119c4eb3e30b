//! Keeps what work-items print until the launch ends, so that its order does not depend on the threads.

use crate::memory::OutOfMemory;

#[derive(Debug, Default)]
pub struct PrintfBuffer {
    text: Vec<u8>,
    calls: Vec<Call>,
    failure: Option<OutOfMemory>,
}

/// The fields are in sorting order.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Call {
    order: Order,
    start: u32,
    len: u32,
}

/// The group, how many collectives it had passed, and the work-item.
type Order = (u64, u32, u32);

impl PrintfBuffer {
    /// What a call takes beside its text.
    pub const BYTES_PER_CALL: usize = size_of::<Call>();

    pub fn is_empty(&self) -> bool {
        self.calls.is_empty() && self.failure.is_none()
    }

    /// Says whether the host had the memory.
    pub fn push(&mut self, order: Order, text: &[u8]) -> bool {
        self.failure = (self.failure)
            .or_else(|| reserve(&mut self.text, text.len()).and(reserve(&mut self.calls, 1)).err());
        if self.failure.is_none() {
            self.calls.push(Call { order, start: self.text.len() as u32, len: text.len() as u32 });
            self.text.extend(text);
        }
        self.failure.is_none()
    }

    pub fn append(&mut self, other: PrintfBuffer) {
        self.failure = self.failure.or(other.failure);
        other.texts().for_each(|(order, text)| _ = self.push(order, text));
    }

    /// Moves what has been printed to the end of `out`, in order.
    pub fn take_into(&mut self, out: &mut Vec<u8>) -> Result<(), OutOfMemory> {
        let mut taken = std::mem::take(self);
        taken.failure.map_or_else(|| reserve(out, taken.text.len()), Err)?;
        taken.calls.sort_unstable();
        taken.texts().for_each(|(_, text)| out.extend(text));
        Ok(())
    }

    fn texts(&self) -> impl Iterator<Item = (Order, &[u8])> {
        self.calls.iter().map(|call| (call.order, &self.text[call.start as usize..][..call.len as usize]))
    }
}

fn reserve<T>(list: &mut Vec<T>, more: usize) -> Result<(), OutOfMemory> {
    list.try_reserve(more).map_err(|_| OutOfMemory { bytes: ((list.len() + more) * size_of::<T>()) as u64 })
}
