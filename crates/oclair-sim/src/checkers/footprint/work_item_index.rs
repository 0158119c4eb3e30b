//! An index from an address to a work-item that accessed it.

/// Accesses in the order they were made, run-length encoded as arithmetic progressions.
#[derive(Clone, Debug, Default)]
pub struct WorkItemIndex(Vec<Progression>);

#[derive(Clone, Copy, Debug)]
struct Progression {
    /// The address and the work-item's number of the first access, and the step in each.
    first: [u64; 2],
    step: [u32; 2],
    len: u32,
    bytes: u32,
}

impl Progression {
    fn at(&self, position: u64) -> [u64; 2] {
        [0, 1].map(|k| self.first[k].wrapping_add(position * u64::from(self.step[k])))
    }

    fn extend(&mut self, access: [u64; 2]) -> bool {
        let steps = [0, 1].map(|k| u32::try_from(access[k].wrapping_sub(self.first[k])));
        if let (1, [Ok(address @ 1..), Ok(item)]) = (self.len, steps) {
            self.step = [address, item];
        }
        let fits = self.at(self.len.into()) == access && self.len < u32::MAX;
        self.len += u32::from(fits);
        fits
    }

    fn item_at(&self, address: u64) -> Option<u64> {
        // The first access that ends after the address.
        let short = (address + 1).saturating_sub(self.first[0] + u64::from(self.bytes));
        let position = Some(short.div_ceil(self.step[0].max(1).into())).filter(|&it| it < self.len.into())?;
        let [start, item] = self.at(position);
        (start <= address).then_some(item)
    }
}

impl WorkItemIndex {
    #[inline(always)]
    pub fn push(&mut self, address: u64, bytes: u32, item: u64) {
        if !self.0.last_mut().is_some_and(|last| last.bytes == bytes && last.extend([address, item])) {
            self.0.push(Progression { first: [address, item], step: [1, 0], len: 1, bytes });
        }
    }

    /// Adds the accesses of consecutive work-items to consecutive elements.
    #[inline(always)]
    pub fn push_contiguous(&mut self, address: u64, bytes: u32, item: u64, len: u32) {
        let next = Progression { first: [address, item], step: [bytes, 1], len, bytes };
        match self.0.last_mut() {
            Some(last)
                if (last.bytes, last.step, last.at(last.len.into())) == (bytes, next.step, next.first)
                    && let Some(sum) = last.len.checked_add(len) =>
            {
                last.len = sum
            }
            _ => self.0.push(next),
        }
    }

    pub fn heap_size(&self) -> usize {
        self.0.capacity() * size_of::<Progression>()
    }

    pub fn merge(&mut self, other: WorkItemIndex) {
        self.0.extend(other.0);
    }

    /// The lowest work-item that is known to have accessed an address.
    pub fn item_at(&self, address: u64) -> Option<u64> {
        self.0.iter().filter_map(|progression| progression.item_at(address)).min()
    }
}
