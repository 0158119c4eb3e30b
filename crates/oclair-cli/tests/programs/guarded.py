"""Builds through PyOpenCL's cache of binaries, and launches once. The argument is how far it writes past the end."""
import sys
import warnings

import numpy as np
import pyopencl as cl

warnings.simplefilter("error", UserWarning)
SOURCE = """
kernel void shade(read_only image2d_t image, sampler_t sampler, global int *out, int shift) {
    int i = get_global_id(0);
    out[i + shift] = read_imagei(image, sampler, (int2)(i, 1)).y;
}
"""
context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE).build(cache_dir="binaries")
layout = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.SIGNED_INT32)
flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
image = cl.Image(context, flags, layout, shape=(4, 2), hostbuf=np.arange(32, dtype=np.int32))
sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.NEAREST)
values = np.zeros(4, np.int32)
out = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
program.shade(queue, (4,), None, image, sampler, out, np.int32(sys.argv[1]))
cl.enqueue_copy(queue, values, out)
print(values)
