"""Advice about a program's host code."""

from pathlib import Path

import pytest

from tests.advice.following import Outcome, follows
from tests.programs.test_exec import run  # noqa: F401  (a fixture)

PROGRAM = Path(__file__).with_name("kernels") / "program.asc"


@pytest.fixture
def outcome(run):  # noqa: F811
    def of(fault, way):
        _, results = run([PROGRAM], fault, str(way))
        findings = [finding for result in results for finding in result.findings]
        return Outcome(findings, way and float(Path("said").read_text()), 4 * sum(range(16)))

    return of


@follows("A kernel reaches only memory from aclrtMalloc. Copy the data there.")
def test_host_pointer_in_a_launch(outcome, way):
    return outcome("host-pointer", way)


@follows("The host cannot reach device memory. Copy the data with aclrtMemcpy.")
def test_device_pointer_on_the_host(outcome, way):
    return outcome("device-pointer", way)


@follows(
    "Call aclrtSynchronizeStream first. aclrtMemcpy, aclrtMemset and aclrtFree do not wait for a stream."
)
def test_copy_before_the_launch_ends(outcome, way):
    return outcome("early", way)


@follows("Put both on one stream, or order them with aclrtRecordEvent and aclrtStreamWaitEvent.", 2)
def test_two_streams(outcome, way):
    return outcome("streams", way)


@follows("Device memory starts with arbitrary contents. Write it in a kernel, or use aclrtMemset.", 2)
def test_copy_of_what_nothing_wrote(outcome, way):
    return outcome("unwritten", way)


@follows("Free it only after the last launch that uses it.")
def test_freed_before_its_launch(outcome, way):
    return outcome("freed", way)


@follows(
    "Check the size that aclrtMalloc is given, which is in bytes. "
    "Check the offset and the length, above all for the last tile and the last core."
)
def test_allocation_sized_in_elements(outcome, way):
    return outcome("short", way)
