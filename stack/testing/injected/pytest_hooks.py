"""Reports each test to patchstack, and runs only those that it asks for.

This is copied above the tree under test as conftest.py. Unlike a plug-in, pytest finds it there whatever
the command does to PYTHONPATH.
"""

from __future__ import annotations

import json
import os
import sys
from typing import Any

import pytest

HOME = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [folder for folder in sys.path if folder != HOME]


# A pytest that one of the tests starts is that test's own business.
IS_OURS = "PATCHSTACK_REPORT" in os.environ and "PYTEST_CURRENT_TEST" not in os.environ
VARIANT = "::#"  # between a test's id and what tells one of its results from the others


def pytest_cmdline_main(config: Any) -> None:
    """An old failure must not hide a new one."""
    if IS_OURS:
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0
        config.option.lf = config.option.stepwise = config.option.stepwise_skip = False


def pytest_configure(config: Any) -> None:
    if IS_OURS:
        config.pluginmanager.register(Selector(), "patchstack-selector")
        if not hasattr(config, "workerinput"):
            config.pluginmanager.register(Reporter(config), "patchstack-reporter")


def pytest_sessionfinish(session: Any) -> None:
    if session.config.pluginmanager.has_plugin("patchstack-selector"):
        # Not getattr: that would wake a module that loads on first use.
        files = [object.__getattribute__(module, "__dict__").get("__file__") for module in modules()]
        loaded = [from_top(file) for file in files if isinstance(file, str)]
        with open(os.environ["PATCHSTACK_REPORT"], "a") as report:
            for name in loaded:
                if not name.startswith(".."):
                    report.write(json.dumps(["loaded", name, "", 0]) + "\n")
                    report.flush()


def modules() -> list[Any]:
    return [module for module in list(sys.modules.values()) if issubclass(type(module), type(sys))]


def from_top(path: object) -> str:
    return os.path.relpath(str(path), os.environ["PATCHSTACK_TREE"])


class Selector:
    def __init__(self) -> None:
        with open(os.environ["PATCHSTACK_REPORT"] + ".only") as file:
            only = json.load(file)
        self.is_limited = only is not None
        self.wanted = {name.partition(VARIANT)[0] for name in only or ()}
        self.files = {name.partition("::")[0] for name in self.wanted}

    def is_wanted(self, path: object) -> bool:
        name = from_top(path)
        if name.endswith("__init__.py") or os.path.isdir(str(path)):
            return True
        return any(f"{name}/".startswith(f"{file}/") for file in self.files)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: Any) -> None:
        other_languages = {
            name for name in os.environ.get("PATCHSTACK_TESTS", "").split() if name[-3:] != ".py"
        }
        arguments = [argument for argument in session.config.args if argument not in other_languages]
        if self.is_limited and not session.config.option.pyargs:
            arguments = [argument for argument in arguments if self.is_wanted(argument.partition("::")[0])]
            arguments = [argument for argument in arguments if os.path.exists(argument.partition("::")[0])]
        session.config.args = arguments

    if int(pytest.__version__.split(".")[0]) >= 7:

        def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
            return True if self.is_limited and not self.is_wanted(collection_path) else None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> None:
        if self.is_limited:
            items[:] = [item for item in items if self.is_selected(config, item)]

    def is_selected(self, config: Any, item: Any) -> bool:
        name = test_id(config, item.nodeid)
        if name in self.wanted:
            return True
        file = name.partition("::")[0]
        return any(f"{file}/".startswith(f"{wanted}/") for wanted in self.wanted)


def test_id(config: Any, node: str) -> str:
    """From the top of the tree, wherever pytest has its root."""
    file, separator, rest = node.partition("::")
    return (
        from_top(os.path.join(str(config.rootdir), file))
        + separator
        + rest.replace(os.environ["PATCHSTACK_TREE"], "")
    )


class Reporter:
    def __init__(self, config: Any) -> None:
        self.config = config
        self.has_failed = False
        self.file = open(os.environ["PATCHSTACK_REPORT"], "a", buffering=1)  # noqa: SIM115
        self.write("begin")

    def write(self, event: str, node: str = "", message: str = "", line: int = 0) -> None:
        name = test_id(self.config, node) if node else "."
        self.file.write(json.dumps([event, name, message, line]) + "\n")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.write("start", nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        node = report.nodeid
        if hasattr(report, "_sub_test_description"):
            node += VARIANT + report._sub_test_description()
        if report.failed:
            self.has_failed = True
            self.write("test", node, message_of(report), (report.location[1] or 0) + 1)
        elif report.when == "call" and report.passed:
            self.write("passed", node)
        elif report.when == "teardown":
            self.write("done", report.nodeid)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.has_failed = True
            self.write("file", report.nodeid.partition("::")[0], message_of(report))

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        # The failures are reported, so the rest of `pytest a && pytest b` can run.
        is_explained = exitstatus == 1 and self.has_failed
        if is_explained or exitstatus == 5:
            session.exitstatus = 0
        if exitstatus in (0, 1, 5):
            self.write("end")


def message_of(report: Any) -> str:
    lines = report.longreprtext.splitlines()
    marked = [line[1:].strip() for line in lines if line.startswith("E ")]
    return "\n".join(marked or lines[-5:])[:6000]
