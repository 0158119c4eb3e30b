"""Launches a clean kernel and then the faulty one that the argument names, in ways that a capture must keep."""
import os
import sys
import warnings

import numpy as np
import pyopencl as cl

warnings.simplefilter("ignore")
SOURCE = """#include "scale.h"
global int launches;
kernel void clean(global int *p) { p[get_global_id(0)] = get_global_id(0); launches = 5; }
kernel void overrun(global int *p, local int *l, float2 f, char c, global int *none) {
    size_t i = get_global_id(0) * get_global_id(1) * get_work_dim();
    int step = p[1]++;
    if (!none && f.y == 0.1f && c == -3) p[SCALE * step + launches + i] = 1;
}
kernel void unset(global int *p, global int *out) { if (p[get_global_id(0)]) out[get_global_id(0)] = 1; }
kernel void aliased(global int *whole, global int *part) { whole[32 + get_global_id(0)] = part[1 + get_global_id(0)]; }
kernel void sampled(read_only image2d_t image, sampler_t sampler, global int *p) {
    p[read_imagei(image, sampler, (int2)(9, 1)).y] = 1;
}
"""
os.makedirs("my headers", exist_ok=True)
with open("my headers/scale.h", "w") as header:
    header.write("#define SCALE (100 * FACTOR)\n")

context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE).build(["-cl-std=CL2.0", "-I", '"my headers"', "-DFACTOR=3"], cache_dir=False)
data, out = (cl.Buffer(context, cl.mem_flags.READ_WRITE, 256) for _ in range(2))
program.clean(queue, (40,), None, data)

fault = sys.argv[1]
if fault == "overrun":
    floats = cl.cltypes.make_float2(1, 0.1)
    program.overrun(queue, (1, 1), None, data, cl.LocalMemory(16), floats, np.int8(-3), None, global_offset=(2, 7))
elif fault == "unset":
    program.unset(queue, (64,), (8,), data, out)
elif fault == "aliased":
    program.aliased(queue, (4,), (4,), data, data.get_sub_region(128, 32))
else:
    texels = np.arange(100, 100 + 3 * 4 * 2, dtype=np.int16)
    layout = cl.ImageFormat(cl.channel_order.RG, cl.channel_type.SIGNED_INT16)
    flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
    image = cl.Image(context, flags, layout, shape=(4, 3), hostbuf=texels)
    sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.NEAREST)
    program.sampled(queue, (1,), None, image, sampler, data)
queue.finish()
