"""A .nsys-rep is read through an export. A stand-in plays nsys here; the real one is never run."""

import shlex
import shutil

import pytest
from support.nsys_samples import training_run
from support.public_data import SAXPY, nsys_file
from support.runner import error_text

REPORT = b"NVIDIA Tegra Profiler Report 2026@2@1@210\n" + bytes(range(256))
COPY = shutil.which("cp")


class StandIn:
    """The only program on PATH, once installed. It notes its arguments, one a line."""

    def __init__(self, folder):
        self.program = folder / "nsys"
        self.log = folder / "calls"
        self.export = training_run().write(folder / "export.sqlite")
        self.succeed = f'{COPY} {shlex.quote(str(self.export))} "$7"'

    def install(self, action):
        log = shlex.quote(str(self.log))
        self.program.write_text(f"#!/bin/sh\nprintf '%s\\n' \"$@\" >>{log}\n{action}\n")
        self.program.chmod(0o755)

    def arguments(self):
        return self.log.read_text().splitlines() if self.log.exists() else []


@pytest.fixture
def nsys(gpuscope, tmp_path):
    folder = tmp_path / "bin"
    folder.mkdir()
    gpuscope.environment["PATH"] = str(folder)
    return StandIn(folder)


@pytest.fixture
def report(inputs):
    path = inputs / "my run; $(x).nsys-rep"
    path.write_bytes(REPORT)
    return path


def kernel_count(gpuscope, path):
    return gpuscope.data("stats", path, "--type", "kernel")["total_events"]


def test_a_report_is_exported_once_by_the_users_nsys(gpuscope, nsys, report):
    nsys.install(f"echo 'Processing 100%'; {nsys.succeed}")
    assert kernel_count(gpuscope, report) == 6
    assert gpuscope.data("slices", report) == gpuscope.data("slices", nsys.export)
    assert gpuscope.row("inspect", report, "kernel:1")["source"]["streamId"] == 7
    assert gpuscope.data("info", report)["capabilities"]["has_kernels"] is True

    *flags, _output, source = nsys.arguments()
    assert flags == ["export", "--type", "sqlite", "--force-overwrite", "true", "--output"]
    assert source == str(report)
    assert list(report.parent.iterdir()) == [report]
    assert report.read_bytes() == REPORT


def test_a_changed_report_is_exported_again(gpuscope, nsys, report):
    nsys.install(nsys.succeed)
    assert kernel_count(gpuscope, report) == 6
    report.write_bytes(REPORT + b"more")
    training_run((100, 200)).write(nsys.export)
    assert kernel_count(gpuscope, report) == 12


def test_first_queries_at_once_on_a_report(gpuscope, nsys, report):
    nsys.install(nsys.succeed)
    processes = [gpuscope.start("stats", report, "--type", "kernel") for _ in range(3)]
    for outcome in [gpuscope.finish(process) for process in processes]:
        assert outcome.succeeded().envelope["data"]["total_events"] == 6


@pytest.mark.parametrize("ending", ["exit 3", "kill -9 $$"])
def test_what_a_failed_export_wrote_is_not_kept(gpuscope, nsys, report, ending):
    nsys.install(f"{nsys.succeed}; echo 'Report is too new' >&2; {ending}")
    error = gpuscope.error("stats", report)
    assert error["code"] == "input.export-failed"
    assert report.name in error_text(error)

    training_run((100, 200)).write(nsys.export)
    nsys.install(nsys.succeed)
    assert kernel_count(gpuscope, report) == 12


def test_the_reason_for_a_failed_export_reaches_the_user(gpuscope, nsys, report):
    nsys.install("echo 'Report is too new' >&2; exit 1")
    outcome = gpuscope.run("stats", report)
    assert b"Report is too new" in outcome.stdout + outcome.stderr


def test_an_export_that_writes_nothing_has_failed(gpuscope, nsys, report):
    nsys.install("exit 0")
    assert gpuscope.error("stats", report)["code"] == "input.export-failed"


def test_info_does_not_export(gpuscope, nsys, report):
    nsys.install(nsys.succeed)
    envelope = gpuscope.envelope("info", report)
    assert "trace_map" not in envelope["data"]
    assert any(" prep " in step["command"] for step in envelope["meta"]["next_steps"])
    assert nsys.arguments() == []


def test_without_nsys_a_sibling_export_is_used(gpuscope, nsys, report):
    shutil.copy(nsys.export, report.with_suffix(".sqlite"))
    assert kernel_count(gpuscope, report) == 6


def test_when_nsys_fails_a_sibling_export_is_used(gpuscope, nsys, report):
    nsys.install("exit 1")
    shutil.copy(nsys.export, report.with_suffix(".sqlite"))
    assert kernel_count(gpuscope, report) == 6


def test_without_nsys_a_sibling_parquet_directory_is_used(gpuscope, nsys, report):
    sibling = report.with_name(f"{report.stem}_pqtdir")
    sibling.mkdir()
    for source in nsys_file(f"{SAXPY}_pqtdir").iterdir():
        shutil.copyfile(source, sibling / source.name)
    assert kernel_count(gpuscope, report) == 5


def test_with_neither_the_error_says_what_to_run(gpuscope, nsys, report):
    error = gpuscope.error("stats", report)
    assert error["code"] == "input.needs-export"
    assert "nsys export" in error["hint"]
    assert report.name in error["hint"]
