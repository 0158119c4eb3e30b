"""Maturin's build backend, set to link against an old glibc, which `pyproject.toml` cannot ask for."""

import os
import platform

from maturin import *  # noqa: F403

if platform.libc_ver()[0] == "glibc":
    os.environ.setdefault("MATURIN_PEP517_ARGS", "--zig --compatibility manylinux2014")
