//! Vector clocks as persistent tries.
//!
//! A launch can have millions of work-items, and a lock passes the knowledge of them all from each to the next. Clocks
//! therefore share their subtrees, and a join visits only the subtrees that differ.

use std::sync::Arc;

/// A work-group's logical time. Knowing the time `t` of a key means knowing of its accesses before `t`.
pub type Time = u32;

const BITS: u32 = 4;
const FAN_OUT: usize = 1 << BITS;

/// A time for each key, which is zero unless it has been raised.
#[derive(Clone, Default)]
pub struct VectorClock(Option<Arc<Node>>);

#[derive(Clone)]
enum Node {
    Leaf([Time; FAN_OUT]),
    /// The child for a key is chosen by the key's bits from `shift` up.
    Inner {
        shift: u32,
        children: [VectorClock; FAN_OUT],
    },
}

/// What the join of two clocks is.
enum Joined {
    Either,
    First,
    Second,
    New(VectorClock),
}

impl VectorClock {
    /// Whether every time is zero.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether the two share their root, and so are certainly equal.
    pub fn is_same(&self, other: &VectorClock) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    /// How many bits of a key it has room for.
    fn key_bits(&self) -> u32 {
        match self.0.as_deref() {
            Some(Node::Inner { shift, .. }) => shift + BITS,
            _ => BITS,
        }
    }

    /// A key's time.
    pub fn get(&self, key: u64) -> Time {
        let mut clock = self;
        if key.unbounded_shr(self.key_bits()) != 0 {
            return 0;
        }
        loop {
            match clock.0.as_deref() {
                None => return 0,
                Some(Node::Leaf(times)) => return times[key as usize % FAN_OUT],
                Some(Node::Inner { shift, children }) => clock = &children[(key >> shift) as usize % FAN_OUT],
            }
        }
    }

    /// Visits each key whose time is not zero.
    pub fn for_each(&self, mut visit: impl FnMut(u64, Time)) {
        self.visit_from(0, &mut visit);
    }

    fn visit_from(&self, first: u64, visit: &mut impl FnMut(u64, Time)) {
        match self.0.as_deref() {
            None => {}
            Some(Node::Leaf(times)) => {
                (0..).zip(times).filter(|it| *it.1 > 0).for_each(|(k, &time)| visit(first + k, time));
            }
            Some(Node::Inner { shift, children }) => {
                (0..)
                    .zip(children)
                    .for_each(|(k, child): (u64, _)| child.visit_from(first + (k << shift), visit));
            }
        }
    }

    /// Makes a key's time at least `time`.
    pub fn raise(&mut self, key: u64, time: Time) {
        if time == 0 || self.get(key) >= time {
            return;
        }
        let mut bits = self.key_bits().max((u64::BITS - key.leading_zeros()).next_multiple_of(BITS));
        self.grow(bits);
        let mut clock = self;
        loop {
            bits -= BITS;
            let empty = || match bits {
                0 => Node::Leaf([0; FAN_OUT]),
                shift => Node::Inner { shift, children: Default::default() },
            };
            match Arc::make_mut(clock.0.get_or_insert_with(|| Arc::new(empty()))) {
                Node::Leaf(times) => return times[key as usize % FAN_OUT] = time,
                Node::Inner { children, .. } => clock = &mut children[(key >> bits) as usize % FAN_OUT],
            }
        }
    }

    fn grow(&mut self, key_bits: u32) {
        while !self.is_empty() && self.key_bits() < key_bits {
            let (shift, mut children) = (self.key_bits(), <[VectorClock; FAN_OUT]>::default());
            children[0] = std::mem::take(self);
            self.0 = Some(Arc::new(Node::Inner { shift, children }));
        }
    }

    /// Makes each time at least the other clock's.
    pub fn join(&mut self, other: &VectorClock) {
        if other.is_empty() || self.is_same(other) {
            return;
        }
        self.grow(other.key_bits());
        let mut other = other.clone();
        other.grow(self.key_bits());
        match join(self, &other) {
            Joined::First => {}
            // Taking the other's nodes makes the next join with it quick.
            Joined::Either | Joined::Second => *self = other,
            Joined::New(clock) => *self = clock,
        }
    }
}

/// The two have the same height.
fn join(first: &VectorClock, second: &VectorClock) -> Joined {
    let new = |node| Joined::New(VectorClock(Some(Arc::new(node))));
    match (first.0.as_deref(), second.0.as_deref()) {
        _ if first.is_same(second) => Joined::Either,
        (_, None) => Joined::First,
        (None, _) => Joined::Second,
        (Some(Node::Leaf(a)), Some(Node::Leaf(b))) => match std::array::from_fn(|k| a[k].max(b[k])) {
            _ if a == b => Joined::Either,
            times if times == *a => Joined::First,
            times if times == *b => Joined::Second,
            times => new(Node::Leaf(times)),
        },
        (Some(Node::Inner { shift, children: a }), Some(Node::Inner { children: b, .. })) => {
            let joined: [_; FAN_OUT] =
                std::array::from_fn(
                    |k| if a[k].is_same(&b[k]) { Joined::Either } else { join(&a[k], &b[k]) },
                );
            let is_first = joined.iter().all(|it| matches!(it, Joined::Either | Joined::First));
            let is_second = joined.iter().all(|it| matches!(it, Joined::Either | Joined::Second));
            match (is_first, is_second) {
                (true, true) => Joined::Either,
                (true, false) => Joined::First,
                (false, true) => Joined::Second,
                (false, false) => {
                    let child = |k: usize| match &joined[k] {
                        Joined::First => a[k].clone(),
                        Joined::Either | Joined::Second => b[k].clone(),
                        Joined::New(clock) => clock.clone(),
                    };
                    new(Node::Inner { shift: *shift, children: std::array::from_fn(child) })
                }
            }
        }
        _ => unreachable!("a leaf and an inner node differ in height"),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn clocks_agree_with_plain_maps() {
        let mut random = fastrand::Rng::with_seed(1);
        let keys: Vec<u64> = (0..64).map(|shift| random.u64(..) >> shift).collect();
        for _ in 0..50 {
            let mut pairs = vec![(VectorClock::default(), BTreeMap::<u64, Time>::new()); 6];
            for _ in 0..60 {
                let (other, (clock, map)) = (pairs[random.usize(..6)].clone(), &mut pairs[random.usize(..6)]);
                let news = match random.bool() {
                    true => BTreeMap::from([(keys[random.usize(..64)], random.u32(..9))]),
                    false => other.1,
                };
                match news.first_key_value().filter(|_| news.len() == 1) {
                    Some((&key, &time)) => clock.raise(key, time),
                    None => clock.join(&other.0),
                }
                news.into_iter()
                    .for_each(|(key, time)| _ = map.insert(key, time.max(*map.get(&key).unwrap_or(&0))));
                for (clock, map) in &pairs {
                    assert!(keys.iter().all(|key| clock.get(*key) == *map.get(key).unwrap_or(&0)));
                }
            }
            for (clock, mut map) in pairs {
                clock.for_each(|key, time| assert_eq!(map.remove(&key), Some(time)));
                assert!(map.values().all(|&time| time == 0));
            }
        }
    }
}
