"""The plugin behind `pytest --oclair`.

It starts pytest again under `oclair run`, which brings the virtual device, the project's options and the report files.
There each process that runs tests has a journal of its own, and looks into it after each phase of a test.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Generator
from pathlib import Path

import pytest

MARKER = "oclair(expect=KINDS, suppress=KINDS): findings that this test must have, and findings that it may have"


class OclairWarning(UserWarning):
    """A finding that does not fail its test."""


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("oclair").addoption(
        "--oclair",
        action="store_true",
        help="run OpenCL kernels on oclair's virtual device, and fail the tests that have findings",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", MARKER)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # A `conftest.py` may open a device, so this cannot wait for `pytest_configure`.
    if not early_config.known_args_namespace.oclair:
        return
    if "OCLAIR_JOURNAL" not in os.environ:
        sys.exit(run_again(early_config))
    early_config.pluginmanager.register(Watcher(), "oclair-watcher")


def executable() -> str:
    """The command that was installed with this plugin, even if its environment is not activated."""
    found = shutil.which("oclair", path=os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]))
    if found is None:
        raise pytest.UsageError("--oclair needs the command `oclair`, which is not on the PATH")
    return found


def run_again(config: pytest.Config) -> int:
    capture = config.pluginmanager.getplugin("capturemanager")
    if capture is not None:
        capture.suspend_global_capture(in_=True)
    program = f"import sys; sys.path[:] = {sys.path!r}; import pytest; sys.exit(pytest.console_main())"
    command = [executable(), "run", sys.executable, "-c", program, *config.invocation_params.args]
    with subprocess.Popen(command) as child:
        while True:
            try:
                status = child.wait()
                # A shell's way to say that a signal ended it.
                return status if status >= 0 else 128 - status
            except KeyboardInterrupt:
                # The child got it too, and has a summary to print.
                continue


def marked(item: pytest.Item, key: str) -> list[str]:
    """The kinds of finding that the test's markers give for `expect` or for `suppress`."""
    kinds: list[str] = []
    for marker in item.iter_markers("oclair"):
        if marker.args or not marker.kwargs or not set(marker.kwargs) <= {"expect", "suppress"}:
            pytest.fail("the marker `oclair` takes `expect=` or `suppress=`, each with a kind or a list", pytrace=False)
        given = marker.kwargs.get(key, [])
        kinds += [given] if isinstance(given, str) else given
    return kinds


class Watcher:
    """Gives the findings of this process, and of those that it starts, to the test that is running."""

    def __init__(self) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="oclair-")
        # While it does not exist, findings go straight to `oclair run`.
        self.journal = Path(self.folder.name, "test.jsonl")
        os.environ["OCLAIR_TEST_JOURNAL"] = str(self.journal)
        # Tests may change the environment, or empty it.
        self.environment = dict(os.environ)
        self.command = executable()
        self.seen: set[str] = set()

    def pytest_unconfigure(self) -> None:
        self.folder.cleanup()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, object, None]:
        self.seen.clear()
        self.journal.touch()
        yield
        self.journal.unlink()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, object, None]:
        try:
            self.judge(item, has_passed=call.when == "call" and call.excinfo is None)
        except pytest.fail.Exception as failure:
            if call.excinfo is None or call.excinfo.errisinstance(pytest.skip.Exception):
                call.excinfo = pytest.ExceptionInfo.from_current()
            else:
                item.add_report_section(call.when, "oclair", str(failure))
        yield

    def judge(self, item: pytest.Item, has_passed: bool) -> None:
        """Fails if there is a finding that the test does not allow, or it has passed without one that it expects."""
        expected = marked(item, "expect")
        allowed = expected + marked(item, "suppress")
        problems = []
        # The command also checks the names of the kinds.
        if self.journal.stat().st_size or has_passed and allowed:
            arguments = [self.command, "triage", *(f"--allow={kind}" for kind in allowed)]
            ran = subprocess.run(arguments, env=self.environment, capture_output=True, encoding="utf-8", check=False)
            if ran.returncode:
                pytest.fail(ran.stderr, pytrace=False)
            answer = json.loads(ran.stdout)
            self.seen.update(answer["kinds"])
            for finding in answer["findings"]:
                if finding["fails"]:
                    problems.append(finding["text"])
                else:
                    self.warn(item, finding["text"])
        if has_passed:
            problems += [
                f"the test expects a finding of the kind `{kind}`" for kind in expected if kind not in self.seen
            ]
        if problems:
            pytest.fail("\n\n".join(problems), pytrace=False)

    @staticmethod
    def warn(item: pytest.Item, text: str) -> None:
        try:
            item.warn(OclairWarning(text))
        except OclairWarning:
            # A filter has made warnings errors.
            pytest.fail(text, pytrace=False)
