"""Times PyOpenCL's radix sort of 2^N random u32 keys.  python3 with_pyopencl.py N"""

import statistics
import sys
import time

import numpy as np
import pyopencl as cl
from pyopencl.algorithm import RadixSort
from pyopencl.array import to_device
from pyopencl.tools import ImmediateAllocator, MemoryPool


def main() -> None:
    length = 1 << (int(sys.argv[1]) if len(sys.argv) > 1 else 28)
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    pool = MemoryPool(ImmediateAllocator(queue))
    keys = to_device(queue, np.random.default_rng(0).integers(1 << 32, size=length, dtype=np.uint32), pool)
    sort = RadixSort(context, "uint *keys", key_expr="keys[i]", sort_arg_names=["keys"])
    times = []
    for _ in range(5):
        queue.finish()
        start = time.perf_counter()
        sort(keys, key_bits=32, queue=queue, allocator=pool)
        queue.finish()
        times.append(time.perf_counter() - start)
    print(f"PyOpenCL sort {statistics.median(times) * 1e3:.3f} ms on {queue.device.name}")


if __name__ == "__main__":
    main()
