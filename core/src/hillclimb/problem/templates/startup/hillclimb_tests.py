"""Reports each test of pytest or unittest that passes, and that their program was not cut off.

PYTEST_DONT_REWRITE
"""

import atexit
import os
import sys
import unittest

import sitecustomize as startup

PROCESS = os.getpid()
exits_by_the_candidate = []


def pytest_configure():
    """A pytest that a test starts may not be able to import this module."""
    os.environ["PYTEST_PLUGINS"] = os.environ["PYTEST_PLUGINS"].rpartition(",")[0]


def pytest_runtest_logreport(report):
    if report.when == "call" and report.passed:
        startup.report("passed " + report.nodeid)


class PytestFinder:
    """Makes this module a plugin of pytest, once it is clear that pytest is what runs."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "_pytest":
            stop_tracing()
            plugins = os.environ.get("PYTEST_PLUGINS")
            os.environ["PYTEST_PLUGINS"] = (plugins + "," if plugins else "") + __name__


def add_success(result, test, original=unittest.TestResult.addSuccess):
    startup.report("passed " + test.id())
    original(result, test)


def trace_main(frame, event, argument):
    """For a plain script of assertions, which has no names of tests to go by."""
    if frame.f_back:
        return None
    frame.f_trace_lines = False
    if event == "exception" and issubclass(argument[0], SystemExit):
        last = argument[2]
        while last.tb_next and "_sitebuiltins" not in last.tb_next.tb_frame.f_code.co_filename:
            last = last.tb_next
        filename = last.tb_frame.f_code.co_filename
        if filename != frame.f_code.co_filename and startup.is_of_the_candidate(filename):
            exits_by_the_candidate.append(argument[1])
    return trace_main


def stop_tracing(result=None):
    if sys.gettrace() is trace_main:  # and not that of a tool for coverage
        sys.settrace(None)


def report_end():
    if os.getpid() == PROCESS and not exits_by_the_candidate:
        startup.report("ended")


os.environ["HILLCLIMB_STEP"] = "run"  # a Python that a test starts may end as it likes
unittest.TestResult.addSuccess = add_success
unittest.TestResult.startTestRun = stop_tracing
sys.meta_path.insert(0, PytestFinder)
startup.report("started")
atexit.register(report_end)
sys.settrace(trace_main)
