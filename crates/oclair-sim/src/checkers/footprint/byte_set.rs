//! Sets of device addresses.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

const PAGE: u64 = 4096;
const WORDS: usize = PAGE as usize / 64;

/// A sparse bitmap with one bit for each byte. A full page needs no bits.
#[derive(Clone, Debug, Default)]
pub struct ByteSet(BTreeMap<u64, Page>);

#[derive(Clone, Debug)]
enum Page {
    Full,
    /// The bits, and how many are set.
    Partial(Box<[u64; WORDS]>, u32),
}

impl Page {
    fn empty() -> Page {
        Page::Partial(Box::new([0; WORDS]), 0)
    }

    fn words(&self) -> &[u64; WORDS] {
        match self {
            Page::Full => &[u64::MAX; WORDS],
            Page::Partial(words, _) => words,
        }
    }

    fn add(&mut self, word: usize, bits: u64) {
        let Page::Partial(words, count) = self else { return };
        let new = bits & !words[word];
        words[word] |= new;
        *count += new.count_ones();
        if u64::from(*count) == PAGE {
            *self = Page::Full;
        }
    }
}

/// A set of bytes that is still growing, and is quicker to add to than a [`ByteSet`].
#[derive(Default)]
pub struct Bitmap {
    pages: Vec<(u64, [u64; WORDS])>,
    positions: FxHashMap<u64, usize>,
    /// The position of the page that was last added to.
    last: usize,
}

impl Bitmap {
    /// Returns whether any of the bytes is new.
    #[inline(always)]
    pub fn insert(&mut self, mut start: u64, mut len: u64) -> bool {
        let mut new = 0;
        while len > 0 {
            if self.pages.get(self.last).is_none_or(|it| it.0 != start / PAGE) {
                self.last = self.position_of(start / PAGE);
            }
            let (word, count) =
                (&mut self.pages[self.last].1[(start % PAGE / 64) as usize], len.min(64 - start % 64));
            let bits = u64::MAX >> (64 - count) << (start % 64);
            (new, *word) = (new | bits & !*word, *word | bits);
            (start, len) = (start + count, len - count);
        }
        new != 0
    }

    fn position_of(&mut self, page: u64) -> usize {
        *self.positions.entry(page).or_insert_with(|| {
            self.pages.push((page, [0; WORDS]));
            self.pages.len() - 1
        })
    }
}

impl ByteSet {
    pub fn insert(&mut self, Range { mut start, end }: Range<u64>) {
        while start < end {
            if start.is_multiple_of(PAGE) && end - start >= PAGE {
                self.0.insert(start / PAGE, Page::Full);
                start += PAGE;
            } else {
                let len = (end - start).min(64 - start % 64);
                let page = self.0.entry(start / PAGE).or_insert_with(Page::empty);
                page.add((start % PAGE / 64) as usize, u64::MAX >> (64 - len) << (start % 64));
                start += len;
            }
        }
    }

    pub fn merge(&mut self, other: Bitmap) {
        for (number, words) in other.pages {
            if words == [u64::MAX; WORDS] {
                self.0.insert(number, Page::Full);
            } else {
                let own = self.0.entry(number).or_insert_with(Page::empty);
                words.iter().enumerate().for_each(|(word, &bits)| own.add(word, bits));
            }
        }
    }

    /// From its lowest address to one past its highest.
    pub fn span(&self) -> Range<u64> {
        let span = || {
            let ((first, low), (last, high)) = (self.0.first_key_value()?, self.0.last_key_value()?);
            let (low, high) = (low.words(), high.words());
            let (start, end) = (low.iter().position(|&it| it != 0)?, high.iter().rposition(|&it| it != 0)?);
            let start = first * PAGE + start as u64 * 64 + u64::from(low[start].trailing_zeros());
            Some(start..last * PAGE + (end as u64 + 1) * 64 - u64::from(high[end].leading_zeros()))
        };
        span().unwrap_or_default()
    }

    /// About how much memory it takes.
    pub fn heap_size(&self) -> usize {
        let bits = |page: &Page| if matches!(page, Page::Full) { 0 } else { size_of::<[u64; WORDS]>() };
        self.0.values().map(|page| size_of::<(u64, Page)>() + bits(page)).sum()
    }

    /// The lowest address that is in both.
    pub fn first_shared(&self, other: &ByteSet) -> Option<u64> {
        let (first, last) = (*other.0.keys().next()?, *other.0.keys().next_back()?);
        self.0.range(first..=last).find_map(|(number, own)| {
            let shared = own.words().iter().zip(other.0.get(number)?.words()).map(|(a, b)| a & b);
            let (bits, word) = shared.zip(0..).find(|&(bits, _)| bits != 0)?;
            Some(number * PAGE + word * 64 + u64::from(bits.trailing_zeros()))
        })
    }

    pub fn is_subset(&self, other: &ByteSet) -> bool {
        self.0.iter().all(|(number, own)| match other.0.get(number) {
            Some(Page::Full) => true,
            Some(theirs) => own.words().iter().zip(theirs.words()).all(|(a, b)| a & !b == 0),
            None => false,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn random_set(random: &mut fastrand::Rng) -> (ByteSet, Bitmap, BTreeSet<u64>) {
        let (mut set, mut bitmap, mut plain) = (ByteSet::default(), Bitmap::default(), BTreeSet::new());
        for _ in 0..random.usize(..4) {
            let (start, longest) = (random.u64(..2 * PAGE), [8, 200, 3 * PAGE][random.usize(..3)]);
            let (range, before) = (start..start + random.u64(..longest), plain.len());
            plain.extend(range.clone());
            assert_eq!(bitmap.insert(start, range.end - start), plain.len() > before);
            set.insert(range);
        }
        (set, bitmap, plain)
    }

    #[test]
    fn it_is_a_set() {
        let random = &mut fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let [(mut a, _, mut plain_a), (_, b, plain_b), (c, _, plain_c)] =
                [(); 3].map(|()| random_set(random));
            a.merge(b);
            plain_a.extend(plain_b);
            assert_eq!(a.first_shared(&c), plain_a.intersection(&plain_c).next().copied());
            assert_eq!(a.span(), plain_a.first().map_or(0..0, |&first| first..plain_a.last().unwrap() + 1));
            assert_eq!(c.is_subset(&a), plain_c.is_subset(&plain_a));
        }
    }
}
