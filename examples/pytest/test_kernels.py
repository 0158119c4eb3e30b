"""Three tests that pass on most devices. `pytest --oclair` fails the one whose kernel has a race."""

import numpy as np
import pyopencl as cl
import pytest
from pyopencl import array

SOURCE = """
kernel void twice(global int *x) {
    x[get_global_id(0)] *= 2;
}

kernel void reverse(global int *x) {
    local int tile[64];
    size_t i = get_local_id(0);
    tile[i] = x[i];
    // The barrier that belongs here is missing.
    x[i] = tile[63 - i];
}
"""


@pytest.fixture(scope="module")
def queue() -> cl.CommandQueue:
    return cl.CommandQueue(cl.create_some_context(interactive=False))


@pytest.fixture(scope="module")
def program(queue: cl.CommandQueue) -> cl.Program:
    return cl.Program(queue.context, SOURCE).build()


def test_reverse(queue: cl.CommandQueue, program: cl.Program) -> None:
    x = array.to_device(queue, np.arange(64, dtype=np.int32))
    cl.Kernel(program, "reverse")(queue, (64,), (64,), x.data)
    assert x.get()[-1] == 0


def test_twice(queue: cl.CommandQueue, program: cl.Program) -> None:
    x = array.to_device(queue, np.arange(64, dtype=np.int32))
    cl.Kernel(program, "twice")(queue, (64,), None, x.data)
    assert x.get()[-1] == 126


@pytest.mark.oclair(expect="out-of-bounds")
def test_twice_needs_the_right_size(queue: cl.CommandQueue, program: cl.Program) -> None:
    x = array.to_device(queue, np.arange(64, dtype=np.int32))
    cl.Kernel(program, "twice")(queue, (65,), None, x.data).wait()
