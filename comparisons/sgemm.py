"""Times CLBlast's and cuBLAS's 4096 x 4096 float product, as the course times its own.

It needs libclblast, PyOpenCL and, for cuBLAS, PyTorch. PYOPENCL_CTX chooses the OpenCL device.
"""

import ctypes
import statistics

import numpy as np
import pyopencl as cl
import pyopencl.array
import torch

N = 4096
RUNS = 21
ROW_MAJOR, NOT_TRANSPOSED = 101, 111


def clblast(a, b):
    """Gives the product and its times. CLBlast's event covers its last kernel only, so markers enclose it."""
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    a, b, c = (cl.array.to_device(queue, matrix) for matrix in (a, b, np.zeros_like(a)))
    # With this scratch space, CLBlast allocates nothing while it is timed.
    scratch = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 * a.nbytes)
    sgemm = ctypes.CDLL("libclblast.so.1").CLBlastSgemmWithTempBuffer
    size, real, handle = ctypes.c_size_t, ctypes.c_float, ctypes.c_void_p

    def matrix(array):
        return handle(array.data.int_ptr), size(0), size(N)

    markers = [cl.enqueue_marker(queue)]
    for _ in range(RUNS + 1):
        status = sgemm(
            ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, size(N), size(N), size(N),
            real(1), *matrix(a), *matrix(b), real(0), *matrix(c),
            ctypes.byref(handle(queue.int_ptr)), None, handle(scratch.int_ptr),
        )
        if status != 0:
            raise SystemExit(f"CLBlast failed with status {status}")
        markers.append(cl.enqueue_marker(queue))
    queue.finish()
    return c.get(), np.diff([marker.profile.end for marker in markers]) / 1e9


def cublas(a, b):
    """Gives the product and its times, without TF32."""
    torch.backends.cuda.matmul.allow_tf32 = False
    a, b = torch.from_numpy(a).cuda(), torch.from_numpy(b).cuda()
    events = [torch.cuda.Event(enable_timing=True) for _ in range(RUNS + 2)]
    events[0].record()
    for event in events[1:]:
        c = a @ b
        event.record()
    torch.cuda.synchronize()
    return c.cpu().numpy(), [start.elapsed_time(end) / 1e3 for start, end in zip(events, events[1:])]


def main():
    a, b = np.random.default_rng(1).uniform(-1, 1, (2, N, N)).astype(np.float32)
    expected = a.astype(np.float64) @ b
    for name, multiply in ("CLBlast", clblast), ("cuBLAS", cublas):
        product, times = multiply(a, b)
        np.testing.assert_allclose(product, expected, atol=1e-3)
        seconds = statistics.median(times[1:])
        print(f"{name:8} {seconds * 1e3:8.3f} ms {2 * N**3 / seconds / 1e9:8.0f} GFLOP/s")


if __name__ == "__main__":
    main()
