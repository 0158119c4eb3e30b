"""Tests for `pytest --oclair` to judge. Each name ends with what should become of the test."""

import os
import subprocess
import sys
from collections.abc import Iterator

import pyopencl as cl
import pytest

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
program = cl.Program(
    context,
    """
    kernel void fill(global int *x) { x[get_global_id(0)] = 1; }
    kernel void wrap(global int *x) { x[0] = INT_MAX - (int)get_global_id(0) + (int)get_global_size(0); }
    """,
).build()
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 16)


def launch(kernel: str, size: int) -> cl.Event:
    return cl.Kernel(program, kernel)(queue, (size,), None, buffer)


@pytest.fixture
def bad_ending() -> Iterator[None]:
    yield
    launch("fill", 5).wait()


def test_without_a_wait_failed() -> None:
    launch("fill", 5)


def test_after_that_passed() -> None:
    launch("fill", 4).wait()


def test_with_the_same_finding_failed() -> None:
    launch("fill", 5).wait()


def test_with_its_own_failure_too_failed() -> None:
    launch("fill", 5).wait()
    raise RuntimeError("its own failure")


def test_that_skips_itself_failed() -> None:
    launch("fill", 5).wait()
    pytest.skip()


def test_with_a_child_process_failed() -> None:
    code = "import test_findings as it; it.launch('fill', 5).wait()"
    subprocess.run([sys.executable, "-c", code], cwd=os.path.dirname(__file__), check=True)


def test_with_a_fixture_error(bad_ending: None) -> None:
    launch("fill", 4).wait()


def test_with_a_warning_passed() -> None:
    launch("wrap", 1).wait()


@pytest.mark.oclair(expect="out-of-bounds", suppress=["overflow", "data-race"])
def test_that_expects_it_passed() -> None:
    launch("fill", 5).wait()
    launch("wrap", 1).wait()


@pytest.mark.oclair(expect="data-race")
def test_that_expects_in_vain_failed() -> None:
    launch("fill", 4).wait()


@pytest.mark.oclair(suppress="no-such-kind")
def test_with_a_wrong_kind_failed() -> None:
    launch("fill", 4).wait()
