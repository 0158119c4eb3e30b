"""Launches one kernel twice."""

import numpy
import pyopencl as cl

SOURCE = """
kernel void twice(global int *data) {
    int i = get_global_id(0);
    data[i] *= 2;
}
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
data = numpy.arange(4, dtype=numpy.int32)
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
kernel = cl.Program(context, SOURCE).build().twice
for _ in range(2):
    kernel(queue, data.shape, None, buffer)
cl.enqueue_copy(queue, data, buffer)
print(data.tolist())
