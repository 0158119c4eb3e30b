//! Finds what the host has written through a pointer of its own, which it does without telling anyone.

use std::ops::Range;

use super::Buffer;

/// What a word holds until it is written. Its bytes are not 0, 1, 255 or ASCII, and as a number it is far from zero.
const POISON: u32 = 0xd9b7_c3e5;

/// A run of so many words of poison is no accident, whatever else the buffer holds.
const LONG_RUN: usize = 16;

const CHUNK: usize = 4096;

impl Buffer {
    /// Fills it with poison. Which bytes count as initialised does not change.
    pub fn poison(&self) {
        let chunk = POISON.to_le_bytes().repeat(CHUNK / 4);
        for at in (0..self.size()).step_by(CHUNK) {
            self.bytes().after(at).write(&chunk[..CHUNK.min(self.size() - at)]);
        }
    }

    /// The offset of the first byte that is not as [`Self::poison`] left it.
    pub fn first_unpoisoned(&self) -> Option<usize> {
        let mut first = None;
        self.for_each_chunk(|at, chunk| {
            let differs = |(byte, poison): (&u8, u8)| *byte != poison;
            first = first.or_else(|| {
                Some(at + chunk.iter().zip(POISON.to_le_bytes().into_iter().cycle()).position(differs)?)
            });
        });
        first
    }

    /// Marks all as initialised but the words that surely still hold poison because nothing has written them.
    pub fn mark_unpoisoned_written(&self) {
        if !self.may_be_uninit() {
            return;
        }
        let (mut runs, mut has_near_miss) = (Vec::<Range<usize>>::new(), false);
        self.for_each_chunk(|start, chunk| {
            for (at, &word) in (start..).step_by(4).zip(chunk.as_chunks().0) {
                match u32::from_le_bytes(word) ^ POISON {
                    0 => extend(&mut runs, at..at + 4),
                    difference => has_near_miss |= difference >> 16 == 0 || difference << 16 == 0,
                }
            }
        });
        // The host writes parts of words, or so many random ones that some may equal the poison.
        runs.retain(|run| !has_near_miss || run.len() >= 4 * LONG_RUN);
        let Some(shadow) = (!runs.is_empty()).then(|| self.shadow().ok()).flatten() else {
            _ = self.mark_written(0, self.size());
            return;
        };
        // An array of bytes may end in a run's first byte, or start in its last, and match the poison there.
        let (mut written_from, size) = (0, self.size());
        for run in runs {
            let written_to = if run.start == 0 { 0 } else { run.start + 1 };
            shadow.range(written_from, written_to - written_from).inspect(|bytes| bytes.fill(0));
            written_from = if run.end == size { size } else { run.end - 1 };
        }
        shadow.after(written_from).fill(0);
        self.shadow_changed(false);
    }

    /// Copies the bytes that differ from those of `base` to that and to `other`, and gives their ranges if they are
    /// wanted. No other byte is written, since another thread may be using it. All three have one size.
    pub fn copy_changes(&self, base: &Buffer, other: &Buffer, mut ranges: Option<&mut Vec<Range<usize>>>) {
        let (base, other, mut old) = (base.bytes(), other.bytes(), [0; CHUNK]);
        self.for_each_chunk(|start, new| {
            let old = &mut old[..new.len()];
            if base.after(start).read(old).is_none() || old == new {
                return;
            }
            base.after(start).write(new);
            for (at, (old, new)) in (start..).step_by(8).zip(old.chunks(8).zip(new.chunks(8))) {
                let changed = (at..).zip(old.iter().zip(new)).filter(|(_, (old, new))| old != new);
                match new.first_chunk() {
                    Some(&word) if changed.clone().count() == 8 => {
                        _ = other.store::<8>(at, u64::from_le_bytes(word))
                    }
                    _ => changed.clone().for_each(|(at, (_, &byte))| _ = other.store::<1>(at, byte.into())),
                }
                if let Some(ranges) = &mut ranges {
                    changed.for_each(|(at, _)| extend(ranges, at..at + 1));
                }
            }
        });
    }

    fn for_each_chunk(&self, mut visit: impl FnMut(usize, &[u8])) {
        let mut chunk = [0; CHUNK];
        for at in (0..self.size()).step_by(CHUNK) {
            let chunk = &mut chunk[..CHUNK.min(self.size() - at)];
            self.bytes().after(at).read(chunk);
            visit(at, chunk);
        }
    }
}

/// Adds a range that lies after the others.
fn extend(ranges: &mut Vec<Range<usize>>, range: Range<usize>) {
    match ranges.last_mut() {
        Some(last) if last.end == range.start => last.end = range.end,
        _ => ranges.push(range),
    }
}

#[cfg(test)]
mod tests {
    use oclair_ir::Access;

    use super::*;

    /// The offsets that are still uninitialised after the host has written some bytes.
    fn uninit_after(size: usize, writes: &[(usize, &[u8])]) -> Vec<usize> {
        let buffer = Buffer::isolated(size, 0, Access::ReadWrite, false).unwrap();
        buffer.poison();
        writes.iter().for_each(|&(at, bytes)| buffer.bytes().after(at).write(bytes).unwrap());
        buffer.mark_unpoisoned_written();
        (0..size).filter(|&at| buffer.shadow().unwrap().load::<1>(at) != Some(0)).collect()
    }

    #[test]
    fn one_word_among_written_ones_is_found() {
        assert_eq!(uninit_after(16, &[(0, &[0; 8]), (12, &[0; 4])]), [9, 10]);
        assert_eq!(uninit_after(8, &[(0, &[0; 4])]), [5, 6, 7]);
        assert_eq!(uninit_after(4, &[]), [0, 1, 2, 3]);
    }

    #[test]
    fn no_written_byte_of_an_array_is_taken_for_poison() {
        for (start, length, value) in
            (0..5).flat_map(|s| (5..10).flat_map(move |l| (0..=255).map(move |v| (s, l, v))))
        {
            let uninit = uninit_after(96, &[(start, &vec![value; length])]);
            assert!(uninit.contains(&50) && uninit.iter().all(|at| !(start..start + length).contains(at)));
        }
    }

    #[test]
    fn scattered_bytes_are_not_taken_for_poison() {
        let values: Vec<_> = (0..=255).map(|value| [value]).collect();
        for offset in 0..4 {
            let writes: Vec<_> = (offset..).step_by(8).zip(values.iter().map(|it| &it[..])).collect();
            assert_eq!(uninit_after(2048, &writes), [0; 0]);
        }
    }
}
