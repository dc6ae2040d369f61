"""NCCL and RCCL through a stand-in; OpenMP, lock waits and allocations for real."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.recording import program

SOURCES = Path(__file__).parent.parent / "programs" / "system"


def functions_of(run, table, where):
    sql = (
        f"SELECT f.name FROM {table} e JOIN frames f USING (stack_id) WHERE {where} ORDER BY depth"
    )
    return [name for (name,) in run.sql(sql)]


def test_a_program_without_a_runtime_finds_none(record):
    assert record(program("plugin_host")).succeeded().stdout == "probes found 0\n"


def two_ranks(record, library):
    host, user = (record.reachable(program(name)) for name in ("plugin_host", library))
    return record(
        "sh", "-c", f"export WORLD_SIZE=2; RANK=0 {host} {user} && RANK=1 {host} {user}"
    ).succeeded()


@pytest.mark.parametrize("api", ["nccl", "rccl"])
def test_collective_calls_have_their_messages(record_as_anyone, api):
    """The library is loaded privately, unloaded, and loaded again."""
    run = two_ranks(record_as_anyone, f"lib{api}_user.so")
    columns = "name, bytes, peer_rank, communicator_size, communicator_rank, communicator_id"
    calls = [
        run.sql(f"SELECT {columns} FROM runtime WHERE rank = {rank} AND bytes ORDER BY start_ns")
        for rank in (0, 1)
    ]

    for rank in (0, 1):
        assert [call[:-1] for call in calls[rank]] == [
            ("ncclAllReduce", 4000, None, 2, rank),
            ("ncclBroadcast", 40, 1, 2, rank),
            ("ncclSend", 60, 1 - rank, 2, rank),
            ("ncclRecv", 60, 1 - rank, 2, rank),
            ("ncclAllReduce", 4000, None, 1, 0),
        ] * 2
    worlds = {call[-1] for call in calls[0] + calls[1] if call[3] == 2}
    assert len(worlds) == 1
    assert len({None, *worlds, calls[0][4][-1], calls[1][4][-1]}) == 4
    assert run.sql("SELECT DISTINCT api FROM runtime") == [(api,)]
    assert run.counts("runtime")["ncclGroupEnd"] == 8  # not the library's own

    ((row_id,),) = run.sql("SELECT row_id FROM runtime WHERE name = 'ncclAllReduce' LIMIT 1")
    (call,) = run.rows("inspect", row_id)
    assert (call["bytes"], call["communicator_id"]) == (4000, *worlds)
    assert "average_gradients" in [frame.get("symbol") for frame in call["callchain"]]


def test_calls_are_collectives_and_a_group_is_one(record):
    run = two_ranks(record, "libnccl_user.so")
    rows = record.gpuscope.rows("pytorch", "collectives", run.path, "--rank", "1")
    found = [
        (row["collective_kind"], row.get("bytes"), len(row["per_rank"][0]["event_row_ids"]))
        for row in sorted(rows, key=lambda row: row["start_ns"])
    ]

    all_reduce = ("all_reduce", 4000, 1)
    assert found == [all_reduce, ("broadcast", 40, 1), ("send_recv", None, 5), all_reduce] * 2


@pytest.mark.parametrize("runtime", ["gomp", "llvm"])
def test_openmp_regions_are_named_after_their_lines(record_as_anyone, runtime):
    run = record_as_anyone(program(f"regions_{runtime}")).succeeded()
    lines = (SOURCES / "regions.c").read_text().splitlines()
    counts = {}
    for name, count in run.counts("nvtx").items():
        if place := re.fullmatch(r"(.*) \(regions\.c:(\d+)\)", name):
            assert any("omp parallel" in line for line in lines[int(place[2]) - 4 : int(place[2])])
        counts[place[1] if place else name] = count
    outlasting = """SELECT count(*) FROM nvtx t WHERE name NOT LIKE 'omp parallel%' AND NOT EXISTS
        (SELECT 1 FROM nvtx p WHERE p.name LIKE 'omp parallel%'
         AND p.start_ns <= t.start_ns AND t.end_ns <= p.end_ns)"""

    assert run.stdout == "15 499500\n"
    assert counts.pop("omp lock wait") > 0
    assert counts == {
        "omp parallel count_threads": 5,
        "omp thread count_threads": 15,
        "omp barrier": 15,
        "omp parallel add_up": 1,
        "omp thread add_up": 2,
    }
    assert run.sql(outlasting) == [(0,)]
    assert run.sql("SELECT DISTINCT domain, unfinished FROM nvtx") == [("OpenMP", 0)]


def test_a_source_can_be_left_out(record):
    assert not record(program("regions_gomp"), flags=["--trace=-omp"]).succeeded().counts("nvtx")


def test_only_waits_for_locks_are_recorded(record_as_anyone):
    run = record_as_anyone(program("waits"), flags=["--trace", "locks"]).succeeded()
    *checks, mutex = run.stdout.splitlines()

    assert checks == ["errno kept: 1", "timed out: 1"]
    assert run.counts("osrt") == {
        "pthread_mutex_lock": 1,
        "pthread_rwlock_rdlock": 1,
        "sem_wait": 1,
        "pthread_cond_timedwait": 1,
        "pthread_join": 1,
    }
    assert run.sql("SELECT address FROM osrt WHERE name LIKE '%mutex%'") == [(int(mutex),)]
    assert functions_of(run, "osrt", "e.name = 'sem_wait'")[0] == "wait_for_everything"


def test_a_deadlock_shows_as_unfinished(record):
    run = record(program("waits"), "deadlock", flags=["--trace", "locks"])

    assert run.sql("SELECT name FROM osrt WHERE unfinished AND duration_ns") == [
        ("pthread_mutex_lock",)
    ]


def test_memory_knows_who_holds_the_peak(record_as_anyone):
    run = record_as_anyone(program("allocations"), flags=["--trace", "alloc"]).succeeded()
    (pool,) = run.rows("memory")
    holders = {stack["bytes"]: str(stack) for stack in pool["live_at_peak"]}

    assert pool["peak_bytes"] == 10_000_000
    for megabytes, function in ((5, "grow_list"), (3, "load_table"), (2, "align_buffer")):
        assert function in holders[megabytes * 1_000_000]
    assert run.sql("SELECT count(*) FROM alloc WHERE bytes = 77") == [(15000,)]
    assert not {"missing-frees", "memory-before-capture"} & set(run.quality("memory"))
    assert "allocator-unseen" not in run.quality()


def compiled(record, text, *flags):
    source, binary = record.folder / "made.c", record.folder / "made"
    source.write_text(text)
    if not shutil.which("gcc") or subprocess.call(["gcc", source, "-o", binary, *flags]):
        pytest.skip(f"needs gcc, with {flags}")
    return binary


def test_the_leak_checker_finds_nothing_more_under_the_hooks(record):
    text = '#include <dlfcn.h>\nint main(void) { return !dlopen("libresolv.so.2", RTLD_NOW); }'
    binary = compiled(record, text, "-fsanitize=address", "-ldl")
    if subprocess.call([binary]):
        pytest.skip("the leak checker does not run here")
    run = record(binary, flags=["--trace", "alloc"]).succeeded()
    assert "C++'s new" in run.quality()["allocator-unseen"]["message"]


def test_an_allocator_inside_the_program_is_told_of(record):
    text = """void *__libc_malloc(unsigned long);
void *malloc(unsigned long size) { return __libc_malloc(size); }
int main(void) { return 0; }"""
    run = record(compiled(record, text), flags=["--trace", "alloc"]).succeeded()
    assert "malloc of its own" in run.quality()["allocator-unseen"]["message"]


def test_a_large_program_forks_and_loads_libraries_under_every_hook(record):
    script = """import os, threading, zlib
threads = [threading.Thread(target=lambda: [bytes(999) for _ in range(999)]) for _ in range(3)]
[thread.start() for thread in threads]
if not os.fork():
    os._exit(len(bytes(123456)) % 100)
print(os.waitstatus_to_exitcode(os.wait()[1]))"""
    run = record(
        sys.executable, "-SW", "ignore", "-c", script, flags=["--trace", "default,locks,alloc"]
    )

    assert run.succeeded().stdout == "56\n"
    assert run.sql("SELECT count(DISTINCT process_id) FROM alloc") == [(2,)]
    assert "missing-frees" not in run.quality("memory")


def test_threads_end_under_the_race_checker(record):
    text = """#include <pthread.h>
#include <stdlib.h>
static void *run(void *block) { return malloc(4321); }
int main(void) {
    pthread_t thread;
    void *block;
    return pthread_create(&thread, NULL, run, NULL) || pthread_join(thread, &block) || !block;
}"""
    binary = compiled(record, text, "-fsanitize=thread", "-pthread")
    if subprocess.call([binary]):
        pytest.skip("the race checker does not run here")
    run = record(binary, flags=["--trace", "alloc"]).succeeded()
    assert "run" in functions_of(run, "alloc", "bytes = 4321")


def test_a_hooked_function_still_lies_in_its_library(record):
    text = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
int main(void) {
    Dl_info place;
    dladdr(dlsym(dlopen("libgomp.so.1", RTLD_NOW), "GOMP_barrier"), &place);
    return printf("%s %s", place.dli_fname, place.dli_sname) < 0;
}"""
    binary = compiled(record, text, "-fopenmp", "-ldl")
    assert record(binary).succeeded().stdout == subprocess.check_output([binary], text=True)


def test_no_library_of_the_system_is_loaded_before_a_programs_own_copy(record):
    def libraries(maps):
        return {
            name for name in re.findall(r"/(lib[^/\s]*)$", maps, re.M) if "gpuscope" not in name
        }

    command = ("cat", "/proc/self/maps")
    added = libraries(record(*command).succeeded().stdout)
    added -= libraries(subprocess.check_output(command, text=True))
    assert {name for name in added if not name.startswith(("libdl", "libpthread"))} == set()


def test_a_few_calls_do_not_shorten_a_run_without_gpu_work(record):
    host, user = program("plugin_host"), program("libnccl_user.so")
    run = record("sh", "-c", f"{host} {user}; sleep 0.3; {program('regions_gomp')}").succeeded()

    assert run.counts("runtime")
    assert record.gpuscope.data("overview", run.path)["wall_ns"] > 300_000_000
