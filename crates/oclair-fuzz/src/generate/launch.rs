//! The shape and the arguments of a launch.

use fastrand::Rng;
use oclair_sim::NdRange;

/// The kernel's parameters, in the order of [`arguments`].
pub const PARAMETERS: &str = "global ulong *out, global uint *totals, global const uchar *in, global uchar *spare, uint a0, long a1, char4 a2";

/// The bytes of `in`.
pub const INPUT_BYTES: u32 = 16 << 10;
/// The bytes of `spare` that each work-item owns. After those of all, the groups' shared arrays follow.
pub const OWN_BYTES: u32 = 128;
/// The elements of `out` that each work-item owns.
pub const OUTPUTS: u32 = 3;
/// The operation for each element of `totals`. Each commutes with itself.
pub const ATOMICS: [&str; 7] = ["add", "sub", "xor", "or", "and", "min", "max"];

pub fn range(rng: &mut Rng) -> NdRange {
    let dimensions = [1, 1, 2, 3][rng.usize(..4)];
    let group_size = [1, 3, 8, 8, 20, 64, 64, 100, 256, 600][rng.usize(..10)];
    let items = [2, 40, 150, 700, 700, 1300][rng.usize(..6)];
    let groups = (items / group_size + rng.u64(..2)).max(1);
    let (local, groups) = (factors(rng, group_size, dimensions), factors(rng, groups, dimensions));
    let mut offset = [0; 3];
    if rng.u32(..4) == 0 {
        offset[..dimensions].fill_with(|| rng.u64(..1000));
    }
    let global = [0, 1, 2].map(|axis| local[axis] * groups[axis]);
    NdRange { dimensions: dimensions as u32, offset, global, local }
}

fn factors(rng: &mut Rng, mut product: u64, dimensions: usize) -> [u64; 3] {
    let mut factors = [1; 3];
    for factor in &mut factors[1..dimensions] {
        let divisors: Vec<_> = (1..=product.min(64)).filter(|&it| product.is_multiple_of(it)).collect();
        *factor = divisors[rng.usize(..divisors.len())];
        product /= *factor;
    }
    factors[0] = product;
    factors
}

/// The buffers and the values.
pub fn arguments(rng: &mut Rng, range: &NdRange) -> (Vec<Vec<u8>>, Vec<Vec<u8>>) {
    let items = range.global.iter().product::<u64>() as usize;
    let mut bytes = |count: usize| -> Vec<u8> {
        let edge_or_any = |_| [0, 0xff, 0x80, 1].get(rng.usize(..12)).copied().unwrap_or_else(|| rng.u8(..));
        (0..count).map(edge_or_any).collect()
    };
    let buffers = vec![
        vec![0; items * OUTPUTS as usize * 8],
        bytes(ATOMICS.len() * 4),
        bytes(INPUT_BYTES as usize),
        vec![0; items * OWN_BYTES as usize * 2],
    ];
    (buffers, [4, 8, 4].map(bytes).into())
}
