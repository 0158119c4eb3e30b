"""Overruns a buffer in three programs that are generated from one template."""
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)
for blank_lines, (element, size) in enumerate([("char", 1), ("int", 4), ("long", 8)]):
    source = "\n" * blank_lines + f"kernel void fill_{element}(global {element} *out) {{\n out[get_global_id(0)] = 1;\n}}"
    (kernel,) = cl.Program(context, source).build().all_kernels()
    kernel(queue, (9,), None, cl.Buffer(context, cl.mem_flags.READ_WRITE, 8 * size))
    queue.finish()
