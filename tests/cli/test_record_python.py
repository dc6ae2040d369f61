"""`record --python`, on each minor version that is installed: on PATH, by pyenv, or in the folders
that GPUSCOPE_PYTHONS lists."""

import os
import subprocess
from pathlib import Path

import pytest
from support.flames import folded

KNOWN = range(9, 15)

CALLS = """
import ctypes, os, sys, threading

def leaf(value):
    return value + 1

def fail():
    raise KeyError("kept")

def numbers():
    yield leaf(1)
    yield leaf(2)

def deep(depth):
    return depth and deep(depth - 1) + 1

def work(count):
    for i in range(count):
        leaf(i)

def foreign(_):
    work(7)

def main():
    sys.setrecursionlimit(5000)
    print(list(numbers()), deep(2000), sys.getprofile(), sys.gettrace())
    try:
        fail()
    except KeyError as error:
        print(repr(error))
    threads = [threading.Thread(target=work, args=(n,)) for n in (100, 200)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    libc, handle = ctypes.CDLL(None), ctypes.c_ulong()
    callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(foreign)
    libc.pthread_create(ctypes.byref(handle), None, callback, None)
    libc.pthread_join(handle, None)
    if os.fork() == 0:
        work(11)
        os._exit(0)
    os.wait()

main()
sys.exit(3)
"""

# The main thread keeps the GIL while it sleeps, once the other has woken and wants it.
GIL = """
import ctypes, os, sys, threading

def wait_for_gil():
    print(threading.get_native_id())
    os.write(ready[1], b".")
    os.read(wake[0], 1)

sys.setswitchinterval(100)
ready, wake, holding = os.pipe(), os.pipe(), ctypes.PyDLL(None)
thread = threading.Thread(target=wait_for_gil)
thread.start()
os.read(ready[0], 1)
holding.write(wake[1], b".", 1)
def is_waiting():
    fd = holding.open(b"/proc/self/task/%d/stat" % thread.native_id, 0)
    buffer = ctypes.create_string_buffer(200)
    holding.read(fd, buffer, 199)
    holding.close(fd)
    return b") S " in buffer.value
while not is_waiting():
    holding.usleep(1000)
holding.usleep(100000)
thread.join()
"""

PROFILED = """
import cProfile, pstats, time

def inside():
    pass

def after():
    pass

with cProfile.Profile() as profile:
    inside()
time.sleep(0.001)
after()
print([calls[0] for place, calls in pstats.Stats(profile).stats.items() if place[2] == "inside"])
"""

# It logs a launch and its kernel as a back end would.
WORK = """
import ctypes as c, struct, time

core = c.PyDLL(None)
core.gsc_enter.restype = c.c_void_p

def launch():
    now = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    fields = struct.pack("6q", 0b11110, 0, 0, 1, 7, 42)  # device, context, stream, correlation
    thread = c.c_void_p(core.gsc_enter())
    for kind, name, start in ((7, b"cudaLaunchKernel", now), (1, b"gemm", now + 5000)):
        text = c.create_string_buffer(name)
        label = core.gsc_label(thread, struct.pack("iIiqPP", kind, 0, 0, 0, c.addressof(text), 0))
        core.gsc_event(thread, label, c.c_int64(start), c.c_int64(start + 1000), fields)
    core.gsc_leave(thread)

def spin():
    end = time.process_time() + 0.1
    while time.process_time() < end:
        sum(range(10000))

def step():
    launch()
    spin()

step()
"""


def find_python(minor):
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    listed = f"/usr/bin:{os.environ.get('GPUSCOPE_PYTHONS', '')}:{os.environ['PATH']}".split(":")
    folders = [Path(folder) for folder in listed if folder and not folder.endswith("shims")]
    for folder in [*folders, *pyenv.glob("versions/*/bin")]:
        if os.access(folder / f"python3.{minor}", os.X_OK):
            return str(folder / f"python3.{minor}")
    pytest.skip(f"Python 3.{minor} is not installed")


def run_script(record, python, text, sample="none"):
    (record.folder / "script.py").write_text(text)
    return record(python, "-S", "script.py", flags=("--python", "--sample", sample))


def own_calls(run):
    counts = run.counts("python").items()
    return {name.split(": ")[1]: count for name, count in counts if "script.py(" in name}


def check_calls(record, python):
    run = run_script(record, python, CALLS)
    command = [python, "-S", "script.py"]
    plain = subprocess.run(command, cwd=record.folder, capture_output=True, text=True, check=False)
    assert (run.status, run.stdout) == (3, plain.stdout), run.stderr
    calls = own_calls(run)
    calls.pop("<listcomp>", None) or calls.pop("main.<locals>.<listcomp>", None)
    once = dict.fromkeys(("<module>", "main", "fail", "foreign"), 1)
    assert calls == once | {"leaf": 2 + 300 + 7 + 11, "numbers": 3, "deep": 2001, "work": 4}
    assert run.sql("SELECT count(DISTINCT tid) FROM python WHERE name LIKE '%(4): leaf'") == [(5,)]
    assert not [code for code in run.quality() if code.startswith("python")]


@pytest.mark.parametrize("minor", KNOWN)
def test_every_call_of_every_thread_is_found(record, minor):
    check_calls(record, find_python(minor))


def test_a_user_without_privileges_can_record_python(record):
    if not Path("/usr/bin/python3").exists():
        pytest.skip("the system has no Python")
    record.drop_privileges()
    check_calls(record, "/usr/bin/python3")


@pytest.mark.parametrize("minor", KNOWN)
def test_a_wait_for_the_gil_belongs_to_the_waiting_thread(record, minor):
    run = run_script(record, find_python(minor), GIL).succeeded()
    waits = run.sql(f"SELECT duration_ns FROM osrt WHERE name = 'GIL wait' AND tid = {run.stdout}")
    assert max(waits)[0] >= 100_000_000


@pytest.mark.parametrize("minor", KNOWN)
def test_the_programs_own_profiler_still_works(record, minor):
    run = run_script(record, find_python(minor), PROFILED).succeeded()
    assert run.stdout == "[1]\n" and own_calls(run)["after"] == 1
    assert ("inside" in own_calls(run)) == (minor >= 12)
    assert ("python-profiler-replaced" in run.quality()) == (minor < 12)


def test_launches_and_samples_hang_under_their_functions(record):
    run = run_script(record, find_python(11), WORK, sample="cpu").succeeded()

    def stacks(weight):
        found = folded(run.gpuscope, run.path, "--weight", weight)
        return {tuple(name.split(": ")[-1] for name in stack): n for stack, n in found.items()}

    assert stacks("gpu") == {("<module>", "step", "launch", "cudaLaunchKernel", "gemm"): 1000}
    spinning = [stack for stack in stacks("cpu") if stack[:3] == ("<module>", "step", "spin")]
    assert any("_PyEval_EvalFrameDefault" in stack for stack in spinning)


def test_an_unknown_version_runs_and_is_remarked(record):
    run = run_script(record, find_python(8), "print(6 * 7)").succeeded()
    assert run.stdout == "42\n"
    assert "Python 3.8." in run.quality()["python-version-unknown"]["message"]


def test_a_program_without_python_is_remarked(record):
    assert "python-not-seen" in record("true", flags=("--python",)).succeeded().quality()
