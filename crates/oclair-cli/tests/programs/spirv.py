"""Builds main.spv and library.spv in each way that the API has. The last launch overruns its buffer."""
import os
from pathlib import Path

import numpy as np
import pyopencl as cl
from pyopencl import _cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
device = context.devices[0]
assert "SPIR-V_1.4" in device.il_version and "cl_khr_il_program" in device.extensions
modules = [Path(name).read_bytes() for name in ["main.spv", "library.spv"]]
main, library = (_cl._create_program_with_il(context, module) for module in modules)


def status(call, *arguments):
    try:
        call(*arguments)
    except cl.Error as error:
        return error.code


assert status(_cl._create_program_with_il, context, modules[0][:-4]) == cl.status_code.INVALID_VALUE
assert status(main.set_specialization_constant, 99, np.int32(3)) == cl.status_code.INVALID_SPEC_ID
assert status(main.set_specialization_constant, 1, np.int64(3)) == cl.status_code.INVALID_VALUE
main.set_specialization_constant(1, np.int32(50))
main.set_specialization_constant(1, np.int32(3))
main.compile(b"", None, [])
library.compile(b"", None, [])
linked = _cl._Program.link(context, [main, library], b"", None)
reloaded = cl.Program(context, [device], linked.get_info(cl.program_info.BINARIES)).build()

values = np.zeros(9, np.int32)
out = cl.Buffer(context, cl.mem_flags.READ_WRITE, values.nbytes)
reloaded.k(queue, (1,), None, out)
cl.enqueue_copy(queue, values, out)
print(values[0], values[8], os.environ["SYCL_DEVICE_ALLOWLIST"])
