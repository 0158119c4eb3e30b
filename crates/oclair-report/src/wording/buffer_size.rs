//! Guesses why a launch runs past the end of memory that the host has sized.

use oclair_ir::{AddressSpace, Type};

use super::{BadAccess, counted};

/// Smaller sizes too often fit another element size by chance.
const FEWEST_BYTES: u64 = 32;

impl BadAccess<'_> {
    /// The help for an access past the end of its object.
    pub(super) fn size_help(&self) -> Option<String> {
        let stride = self.element.map_or(1, |element| self.module.types.layout(element).size).max(1);
        let (index, global_size) = (self.offset / stride, self.global_size[0]);
        self.element_size_help(index).or_else(|| {
            let is_overrun = index == self.work_item[0] && global_size > self.size / stride;
            (is_overrun && self.space == AddressSpace::Global).then(|| {
                format!("the global size {global_size} is larger than the buffer; guard with `if (i < n)`")
            })
        })
    }

    /// The help if the object would hold exactly the elements that the launch uses, were they smaller.
    fn element_size_help(&self, index: u64) -> Option<String> {
        let (types, size) = (&self.module.types, self.size);
        let element = self.element.filter(|_| self.is_parameter)?;
        let stride = types.layout(element).size;
        if size == 0 || size.checked_div(stride) != Some(index) {
            return None;
        }
        let is_likely = |smaller: u64| match types[element] {
            Type::Numeric(_, lanes) => {
                stride.is_multiple_of(smaller) || matches!(lanes, 3 | 4) && smaller * 4 == stride * 3
            }
            // The host may lay a struct out with other padding or members.
            _ => true,
        };
        let used = self.elements_used(index).find(|&used| {
            used > index
                && used.saturating_mul(stride) >= FEWEST_BYTES
                && size.is_multiple_of(used)
                && is_likely(size / used)
        })?;
        let remedy = match (size / used, types[element]) {
            (1, _) => "give the size in bytes, not in elements",
            (smaller, Type::Numeric(_, 3)) if smaller * 4 == stride * 3 => {
                "a vector of 3 takes the room of 4, so pad the data or use `vload3` and `vstore3`"
            }
            _ => "use the same type on both sides",
        };
        Some(format!(
            "the host's and the kernel's element sizes seem to differ: {} has {} for each of the {used} elements \
             in use, but `{}` takes {stride}; {remedy}",
            self.name,
            counted(size / used, "byte"),
            types.name(element),
        ))
    }

    /// Estimates of how many elements the launch uses, given that `index` is the first that does not fit.
    fn elements_used(&self, index: u64) -> impl Iterator<Item = u64> {
        let (sizes, id) = match self.space {
            AddressSpace::Local => {
                (self.local_size, [0, 1, 2].map(|axis| self.work_item[axis] % self.local_size[axis].max(1)))
            }
            _ => (self.global_size, self.work_item),
        };
        let linear_id = id
            .iter()
            .zip(sizes)
            .rev()
            .fold(0, |sum: u64, (&id, size)| sum.saturating_mul(size).saturating_add(id));
        let one_each = (linear_id == index).then(|| sizes.into_iter().fold(1, u64::saturating_mul));
        // Behind a guard, or in a loop, only the number of faults tells. `x[i] += y` faults twice.
        let faults_twice = one_each.is_some_and(|items| self.count > items.saturating_sub(index));
        let missing = if faults_twice { self.count / 2 } else { self.count };
        std::iter::once(index.saturating_add(missing)).chain(one_each)
    }
}
