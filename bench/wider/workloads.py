"""Each function returns (expected first argument, other arguments, global size, local size) for the kernel of its name."""
import itertools

import numpy as np

rng = np.random.default_rng()
i32, u32, f32 = np.int32, np.uint32, np.float32
OPTIONS = "-cl-std=CL3.0"


def tiled_gemm(n=128):
    a, b = rng.random((2, n, n), dtype=f32)
    return a @ b, [a, b, i32(n)], (n // 4, n // 4), (8, 8)


def tone_map(n=1 << 18):
    pixels = rng.random((n, 4), dtype=f32)
    mapped = pixels.copy()
    mapped[:, :3] = np.sqrt(pixels[:, :3] / (1 + pixels[:, :3] @ f32([0.25, 0.5, 0.25]))[:, None])
    return mapped, [pixels], (n,), None


def hash(n=1 << 16):
    x = seeds = rng.integers(0, 1 << 32, n, dtype=u32)
    for turn in range(32):
        product = x * u32(0x9E3779B1)
        x = (product << u32(13) | product >> u32(19)) ^ (x >> u32(7)) ^ u32(turn)
    return x, [seeds], (n,), (128,)


def scan(n=1 << 17):
    a = rng.integers(0, 100, n, dtype=i32)
    return a.reshape(-1, 512).cumsum(1, dtype=i32), [a], (n,), (512,)


def checksum(n=1 << 15):
    text = rng.integers(0, 256, (n, 32), dtype=np.uint8)
    sums = np.zeros(n, u32)
    for column in text.T:
        sums = sums * u32(31) + column
    return sums, [text], (n,), (64,)


def integrate(n=1 << 17):
    force = rng.random(n)
    return np.stack([2.5 * force, 2 * force], 1), [force], (n,), (256,)


def plain_gemm(n=128):
    a, b = rng.random((2, n, n), dtype=f32)
    return a @ b, [a, b, i32(n)], (n, n), None


def row_sums(n=1024):
    matrix, x = rng.random((n, n), dtype=f32), rng.random(n, dtype=f32)
    return matrix @ x, [matrix, x, i32(n)], (n,), (64,)


def convolve(n=256):
    image, weights = rng.random((n, n), dtype=f32), rng.random((5, 5), dtype=f32)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 2), (5, 5))
    return (windows * weights).sum((2, 3)), [image, weights, i32(n)], (n, n), (8, 8)


def life(n=320):
    cells = rng.integers(0, 2, (n, n), dtype=np.uint8)
    around = sum(np.roll(cells, (y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1)) - cells
    return ((around == 3) | (around == 2) & (cells == 1)).astype(np.uint8), [cells, i32(n)], (n, n), (16, 16)


def bitonic(n=1 << 15):
    keys = rng.integers(0, 1 << 20, n, dtype=i32)
    return np.sort(keys.reshape(-1, 256)), [keys], (n,), (256,)


def bisect(n=1 << 16):
    ordered, keys = np.sort(rng.integers(0, 1 << 20, n, dtype=i32)), rng.integers(0, 1 << 20, n, dtype=i32)
    return np.searchsorted(ordered, keys).astype(i32), [ordered, keys, i32(n)], (n,), None


def collatz(n=1 << 14):
    x, steps = np.arange(1, n + 1), np.zeros(n, u32)
    while (x != 1).any():
        steps += x != 1
        x = np.where(x == 1, 1, np.where(x % 2, 3 * x + 1, x // 2))
    return steps, [], (n,), (64,)


def darts(n=1 << 14):
    state, draws = np.arange(n, dtype=u32), []
    for _ in range(128):
        state = state * u32(1664525) + u32(1013904223)
        draws.append((state >> 20).astype(int))
    inside = sum(x * x + y * y < 1 << 24 for x, y in zip(draws[::2], draws[1::2]))
    return inside.reshape(-1, 16, 64).sum((0, 2), dtype=i32), [], (n,), (64,)


def edit_distance(n=1 << 11, length=24):
    words, wanted = rng.integers(0, 4, (n, length), dtype=np.uint8), rng.integers(0, 4, length, dtype=np.uint8)
    row = [np.full(n, j, i32) for j in range(length + 1)]
    for i in range(length):
        above, row = row, [row[0] + 1]
        for j in range(length):
            row.append(np.minimum(np.minimum(above[j + 1], row[j]) + 1, above[j] + (words[:, i] != wanted[j])))
    return row[length], [words, wanted, i32(length)], (n,), (64,)


def scatter(n=1 << 19):
    places = rng.permutation(n).astype(i32)
    return np.argsort(places).astype(i32), [places], (n,), None


def stride_copy(n=1 << 20):
    x = rng.random(n, dtype=f32)
    return 2 * x, [x, i32(n)], (4096,), (128,)


def block_sums(n=1 << 19, blocks=8):
    a = rng.integers(0, 100, (blocks, n // blocks), dtype=i32)
    return a.cumsum(1, dtype=i32), [a, i32(n // blocks)], (blocks,), (1,)


def count_keys(n=1 << 19):
    keys = rng.integers(0, 4096, n, dtype=i32)
    return np.bincount(keys, minlength=4096).astype(i32), [keys], (n,), None


def insertion_sort(n=1200):
    keys = rng.integers(0, 1 << 20, n, dtype=i32)
    return np.sort(keys), [keys, i32(n)], (1,), (1,)


def smooth(n=1 << 18):
    x = rng.random(n, dtype=f32)
    levels = itertools.accumulate(np.abs(x - 0.5), lambda level, step: max(0.5 * level, step))
    return np.fromiter(levels, f32), [x, i32(n)], (1,), (1,)


def swap_sums(n=1 << 16):
    keys = rng.integers(0, 16, n, dtype=i32)
    return np.bincount(keys).astype(f32), [keys], (n,), None


def last_group(n=1 << 18):
    a = rng.integers(0, 100, n, dtype=i32)
    return a.sum(keepdims=True, dtype=i32), [a, np.zeros(n // 256, i32), np.zeros(1, i32)], (n,), (256,)


ALL = [tiled_gemm, tone_map, hash, scan, checksum, integrate, plain_gemm, row_sums, convolve, life, bitonic, bisect,
       collatz, darts, edit_distance, scatter, stride_copy, block_sums, count_keys, insertion_sort, smooth,
       swap_sums, last_group]
