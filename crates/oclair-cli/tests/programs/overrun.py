"""Runs a kernel on a buffer of 8 ints. Each argument is a step: a global size to launch, or an action."""
import os
import signal
import sys

import numpy
import pyopencl as cl

SOURCE = """kernel void fill(global int *out) {
    out[get_global_id(0)] = VALUE;
}"""

(platform,) = cl.get_platforms()
assert "oclair" in platform.name, platform.name


def launch(size):
    context = cl.Context(platform.get_devices())
    queue = cl.CommandQueue(context)
    out = cl.Buffer(context, cl.mem_flags.READ_WRITE, 32)
    source = "#ifndef VALUE\n#define VALUE 1\n#endif\n" + SOURCE
    cl.Program(context, source).build().fill(queue, (size,), None, out)
    result = numpy.empty(8, numpy.int32)
    cl.enqueue_copy(queue, result, out)
    print(result.sum(), flush=True)


for step in sys.argv[1:]:
    if step == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    elif step == "fail":
        sys.exit(7)
    elif step == "fork":
        # The child does the remaining steps, and then the parent does.
        if child := os.fork():
            assert os.waitpid(child, 0)[1] == 0
    elif step == "close-stderr":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        reader, writer = os.pipe()
        os.dup2(writer, 2)
        os.close(reader)
    else:
        launch(int(step))
