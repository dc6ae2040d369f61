"""Whatever happens to the cache, the answer stays right."""

import itertools
import os
import random
import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from support import nsys_export as nsys
from support.compare import assert_has
from support.nsys_export import alter
from support.nsys_samples import MS, training_run
from support.queries import ONE_OF_EACH

NOBODY = 65534
BY_PATH = ("--type", "kernel", "--group-by", "nvtx-path")


def assert_all_steps(outcome, steps):
    row = {"nvtx_path": "r", "count": steps, "total_ns": 3000 * steps}
    assert_has(outcome.succeeded().envelope["data"]["rows"], [row])


def test_the_cache_lies_beside_the_input_and_is_reused(gpuscope, trace):
    gpuscope.use_default_cache()
    first = gpuscope.run("stats", trace).succeeded()
    part = Path(f"{trace}.gpuscope") / "events.part"
    built = part.stat()
    assert gpuscope.run("stats", trace).stdout == first.stdout
    assert (part.stat().st_ino, part.stat().st_mtime_ns) == (built.st_ino, built.st_mtime_ns)


def test_inputs_of_one_name_share_a_cache_folder_without_mixing(gpuscope, inputs):
    paths = []
    for pids in ((100,), (100, 200)):
        (inputs / str(len(pids))).mkdir()
        paths.append(training_run(pids).write(inputs / str(len(pids)) / "trace.sqlite"))
    counts = [
        gpuscope.data("stats", path, "--type", "kernel")["total_events"] for path in paths * 2
    ]
    assert counts == [6, 12, 6, 12]


@pytest.mark.large
def test_no_answer_depends_on_which_parts_exist(gpuscope, trace):
    asked = [*ONE_OF_EACH, "overview", "info"]
    cold = {}
    for query in asked:
        shutil.rmtree(gpuscope.cache, ignore_errors=True)
        cold |= gpuscope.answers(trace, [query])
    gpuscope.run("prep", trace).succeeded()
    assert gpuscope.answers(trace, asked) == cold
    parts = gpuscope.cache_parts()
    assert len(parts) > 1
    for missing in itertools.chain(*(itertools.combinations(parts, n) for n in (1, 2))):
        gpuscope.run("prep", trace).succeeded()
        for part in missing:
            part.unlink()
        assert gpuscope.answers(trace, asked) == cold


def flip_bytes(content, pick):
    changed = bytearray(content)
    for _ in range(1 + len(content) // 50):
        changed[pick.randrange(len(content))] ^= 1 << pick.randrange(8)
    return changed


DAMAGE = {
    "emptied": lambda content, pick: b"",
    "halved": lambda content, pick: content[: len(content) // 2],
    "one byte short": lambda content, pick: content[:-1],
    "second half zeroed": lambda content, pick: content[: len(content) // 2].ljust(
        len(content), b"\0"
    ),
    "bits flipped": flip_bytes,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_part_never_gives_a_wrong_answer(gpuscope, trace, damage):
    gpuscope.run("prep", trace).succeeded()
    right = gpuscope.answers(trace, ONE_OF_EACH)
    for part in gpuscope.cache_parts():
        gpuscope.run("prep", trace).succeeded()
        part.chmod(0o600)
        part.write_bytes(DAMAGE[damage](part.read_bytes(), random.Random(part.name)))
        assert gpuscope.answers(trace, ONE_OF_EACH) == right, part.name


def test_one_flipped_bit_in_any_page_is_noticed(gpuscope, trace):
    right = gpuscope.answers(trace, ["search"])
    (part,) = (part for part in gpuscope.cache_parts() if part.name == "events.part")
    for page in range(0, part.stat().st_size, 4096):
        content = bytearray(part.read_bytes())
        content[page] ^= 1
        part.unlink()
        part.write_bytes(content)
        assert gpuscope.answers(trace, ["search"]) == right, page


def test_parts_of_another_trace_are_not_used(gpuscope, write):
    gpuscope.use_default_cache()
    ours, theirs = (write(training_run(), "a.sqlite"), write(training_run((5, 6)), "b.sqlite"))
    right = gpuscope.answers(ours, ONE_OF_EACH)
    gpuscope.run("prep", theirs).succeeded()
    for part in Path(f"{theirs}.gpuscope").glob("*.part"):
        part.replace(Path(f"{ours}.gpuscope") / part.name)
        assert gpuscope.answers(ours, ONE_OF_EACH) == right, part.name


def test_a_changed_source_is_read_again(gpuscope, trace):
    assert gpuscope.row("slices", trace, "--aggregate", "--name", "forward")["instances"] == 3
    alter(trace, f"DELETE FROM {nsys.NVTX} WHERE rowid = 2")
    row = gpuscope.row("slices", trace, "--aggregate", "--name", "forward")
    assert_has(row, instances=2, attributed_total_ns=10 * MS)


def test_a_change_that_keeps_size_and_time_is_noticed(gpuscope, long_trace, inputs):
    source, steps = long_trace
    path = Path(shutil.copy(source, inputs))
    assert gpuscope.row("stats", path, "--type", "kernel")["total_ns"] == 3000 * steps

    before = path.stat()
    end = 22_000 + 10_000 * (steps * 2 // 3)
    start_and_end = (end - 3000).to_bytes(4, "big") + end.to_bytes(4, "big")
    with path.open("r+b") as file:
        file.seek(path.read_bytes().index(start_and_end) + 4)
        file.write((end + 1).to_bytes(4, "big"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert gpuscope.row("stats", path, "--type", "kernel")["total_ns"] == 3000 * steps + 1


def test_first_queries_at_once_all_get_the_right_answer(gpuscope, long_trace):
    path, steps = long_trace
    processes = [gpuscope.start("stats", path, *BY_PATH) for _ in range(4)]
    for outcome in [gpuscope.finish(process) for process in processes]:
        assert_all_steps(outcome, steps)
    assert_all_steps(gpuscope.run("stats", path, *BY_PATH), steps)


def test_cleaning_during_a_query_does_not_spoil_it(gpuscope, long_trace):
    path, steps = long_trace
    process = gpuscope.start("stats", path, *BY_PATH)
    for _ in range(20):
        gpuscope.run("clean", path)
    assert_all_steps(gpuscope.finish(process), steps)


def test_a_kill_during_import_leaves_nothing_that_misleads(gpuscope, long_trace):
    path, steps = long_trace
    began = time.monotonic()
    gpuscope.run("stats", path, *BY_PATH).succeeded()
    whole_run = time.monotonic() - began
    files, interrupted = gpuscope.cache_files(), 0
    for share in (0.05, 0.2, 0.4, 0.6, 0.8):
        shutil.rmtree(gpuscope.cache)
        process = gpuscope.start("stats", path, *BY_PATH)
        time.sleep(whole_run * share)
        process.kill()
        process.communicate()
        interrupted += process.returncode < 0
        assert_all_steps(gpuscope.run("stats", path, *BY_PATH), steps)
        assert gpuscope.cache_files() == files
    if not interrupted:
        pytest.skip("every import finished before it could be killed")


@pytest.mark.parametrize("limit", [0, 100_000, 3_000_000])
def test_a_limit_on_file_size_is_a_clear_error_and_leaves_nothing(gpuscope, long_trace, limit):
    path, steps = long_trace

    def set_limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    # The limit holds for files in memory too, so there is nowhere to build the store.
    outcome = gpuscope.run("stats", path, *BY_PATH, preexec_fn=set_limit)
    assert (outcome.status, outcome.envelope["error"]["code"]) == (1, "cache.write-failed")
    assert not list(gpuscope.cache_parts())
    assert_all_steps(gpuscope.run("stats", path, *BY_PATH), steps)


@pytest.mark.parametrize("size", ["4k", "1m", "12m"])
def test_a_full_disk_costs_only_the_cache(gpuscope, long_trace, size):
    path, steps = long_trace
    gpuscope.cache.mkdir()
    script = f'mount -t tmpfs -o size={size} none "$0" && exec "$@"'
    on_small_disk = ["unshare", "--mount", "sh", "-c", script, gpuscope.cache]
    if (
        not shutil.which("unshare")
        or subprocess.run([*on_small_disk, "true"], check=False).returncode
    ):
        pytest.skip("mounting a small disk in a private namespace is not allowed here")
    assert_all_steps(gpuscope.run("stats", path, *BY_PATH, wrapper=on_small_disk), steps)


def test_a_cache_folder_that_cannot_be_made_costs_only_the_cache(gpuscope, trace):
    right = gpuscope.answers(trace, ONE_OF_EACH)
    shutil.rmtree(gpuscope.cache)
    gpuscope.cache.write_text("a file in the way")
    assert gpuscope.answers(trace, ONE_OF_EACH) == right


@pytest.fixture
def unprivileged(gpuscope):
    """A folder that anyone can enter, and options to run as a user whom permissions bind."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        gpuscope.binary = shutil.copy(gpuscope.binary, folder)
        gpuscope.home = folder / "home"
        gpuscope.home.mkdir()
        gpuscope.environment["HOME"] = str(gpuscope.home)
        gpuscope.use_default_cache()
        options = {"cwd": folder}
        if os.geteuid() == 0:
            os.chown(gpuscope.home, NOBODY, NOBODY)
            options.update(user=NOBODY, group=NOBODY, extra_groups=[])
        yield folder, options


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_a_read_only_folder_sends_the_cache_to_the_users_own(gpuscope, unprivileged, journal):
    folder, options = unprivileged
    (folder / "archive").mkdir()
    path = training_run().write(folder / "archive" / "trace.sqlite")
    alter(path, f"PRAGMA journal_mode={journal}").chmod(0o444)
    path.parent.chmod(0o555)
    assert gpuscope.data("stats", path, "--type", "kernel", **options)["total_events"] == 6
    assert list(path.parent.iterdir()) == [path]
    assert list(gpuscope.home.rglob("events.part"))


def test_with_nowhere_to_write_the_answer_comes_from_memory(gpuscope, unprivileged):
    folder, options = unprivileged
    path = training_run().write(folder / "trace.sqlite")
    for read_only in (gpuscope.home, folder):
        read_only.chmod(0o555)
    assert gpuscope.data("stats", path, *BY_PATH, **options)["total_events"] == 6


def test_an_unreadable_input_is_refused_with_the_reason(gpuscope, unprivileged):
    folder, options = unprivileged
    path = training_run().write(folder / "trace.sqlite")
    path.chmod(0)
    error = gpuscope.error("stats", path, **options)
    assert "trace.sqlite" in error["message"]
    assert "permission" in str(error).lower()
