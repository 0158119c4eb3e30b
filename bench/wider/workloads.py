"""Each function returns (expected first argument, other arguments, global size, local size) for the kernel of its name."""
import numpy as np

rng = np.random.default_rng()
i32, u32, f32 = np.int32, np.uint32, np.float32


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


ALL = [tiled_gemm, tone_map, hash, scan, checksum, integrate]
