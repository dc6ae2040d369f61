"""Ready-made exports: a small tidy run, a long regular one, and seeded disorderly ones."""

import random

from . import nsys_export as nsys
from .nsys_export import Export, alter

MS = 1_000_000


def training_run(pids=(nsys.PID,), shift=0):
    """Three steps in each process: a copy, two kernels, a memset and a sync, then idle time."""
    export = Export()
    for device, pid in enumerate(pids):
        for step in range(3):
            _add_step(export, shift + (1 + 10 * step) * MS, pid, device)
    return export


def _add_step(export, start, pid, device):
    def called(name, begin, length=1000):
        correlation = export.new_correlation(pid)
        export.call(name, start + begin, start + begin + length, correlation, pid=pid)
        return {"pid": pid, "device": device, "correlation": correlation}

    export.nvtx("step", start, start + 8 * MS, pid=pid)
    export.nvtx("forward", start + 4000, start + 9000, pid=pid)
    export.memcpy(start + MS, start + 2 * MS, 1 << 20, **called("cudaMemcpyAsync_v3020", 1000))
    gemm = called("cudaLaunchKernel_v7000", 5000) | {"demangled": "void gemm<float>(float*)"}
    export.kernel("gemm", start + 2 * MS, start + 5 * MS, **gemm)
    relu = called("cudaLaunchKernel_v7000", 7000) | {"stream": 8}
    export.kernel("relu", start + 4 * MS, start + 6 * MS, **relu)
    export.memset(start + 6 * MS, start + 6 * MS + 500, **called("cudaMemsetAsync_v3020", 10000))
    waits = called("cudaStreamSynchronize_v3020", 20000, 7 * MS)
    export.sync(start + 21000, start + 7 * MS, **waits)
    export.osrt("poll", start, start + MS, pid=pid, tid=pid + 1)
    export.sample(start + 100, ["leaf", "caller", "main"], pid=pid)


def write_repeated_steps(path, steps):
    """Every 10 µs, a range "r" whose one launch starts a 3 µs kernel "a" after the range ends."""
    export = Export()
    export.nvtx("r", 10_000, 18_000)
    export.call("cudaLaunchKernel", 11_000, 13_000, 1)
    export.kernel("a", 19_000, 22_000, correlation=1)
    export.write(path)
    moved = {"start": "start + i * 10000", "end": '"end" + i * 10000', "correlationId": "i + 1"}
    counter = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {steps - 1})"
    for table in (nsys.NVTX, nsys.RUNTIME, nsys.KERNEL):
        names = [column.partition(":")[0] for column in nsys.COLUMNS[table].split()]
        values = ", ".join(moved.get(name, name) for name in names)
        first = f"CREATE TEMP TABLE first AS SELECT * FROM {table};"
        copies = f"{counter} INSERT INTO {table} SELECT {values} FROM n CROSS JOIN first"
        alter(path, f"PRAGMA journal_mode=OFF; {first} {copies}")
    return path


class RandomRun:
    """Everything awkward at once. Times lie on a coarse grid, so that many of them tie."""

    RANGES = ("step", "forward", "backward", "a/b", "back\\slash", "größe", "aten::mul")
    KERNELS = ("gemm", "relu", "reduce", "ncclDevKernel_AllReduce", "scan")

    def __init__(self, seed, launches):
        self.random = random.Random(seed)
        self.export = Export()
        self.tick = self.random.choice((1, 10, 1000))
        self.origin = self.random.choice((1000, -launches, -(10**9), 10**15)) * self.tick
        self.pids = self.random.sample((100, 2077, 1230493), self.random.randint(1, 3))
        self.devices = {pid: self.random.choice(((0,), (0,), (1,), (0, 1))) for pid in self.pids}
        # Two of the thread ids are equal in their low 16 bits.
        tids = (5000, 5000 + (1 << 16), 77)
        threads = [(pid, tid) for pid in self.pids for tid in tids[: self.random.randint(1, 3)]]
        self.length = launches // len(threads) * 8
        for pid, tid in threads:
            self._add_thread({"pid": pid, "tid": tid}, launches // len(threads))
        self._describe_gpus()

    def chance(self, probability):
        return self.random.random() < probability

    def time(self, ticks):
        return self.origin + ticks * self.tick

    def _describe_gpus(self):
        if self.chance(0.5):
            users = sorted({(pid, device) for pid, device, _ in self.export.contexts})
            for gpu, user in enumerate(users):
                self.export.physical_gpu(gpu, [user])

    def _add_thread(self, thread, launches):
        pick = self.random
        self.export.nvtx("library", self.time(-5), None, nsys.NAMES_DOMAIN, 1, **thread)
        self._add_range(thread, 0, self.length, nsys.START_END, domain=2)
        now, pushed = 0, []
        for _ in range(launches):
            now += pick.choice((0, 0, 1, 3, 20))
            while len(pushed) < 5 and self.chance(0.25):
                pushed.append(now)
            if self.chance(0.15):
                self._add_host_event(thread, now)
            now = self._add_call(thread, now + pick.choice((0, 0, 1))) + pick.choice((0, 0, 1))
            while pushed and self.chance(0.27):
                self._add_range(thread, pushed.pop(), now, domain=int(self.chance(0.2)))
        for start in pushed[:2]:
            self._add_range(thread, start, None)

    def _add_range(self, thread, start, end, event_type=nsys.PUSH_POP, domain=0):
        name = self.random.choice(self.RANGES)
        if name.startswith("aten"):
            name += self.random.choice(("", ", seq = 4")) + f", op_id = {start}"
        times = self.time(start), None if end is None else self.time(end)
        self.export.nvtx(name, *times, event_type, domain, self.chance(0.3), **thread)

    def _add_host_event(self, thread, now):
        pick = self.random
        what = pick.randrange(5)
        if what == 0:
            self.export.nvtx("checkpoint", self.time(now), None, nsys.MARK, **thread)
        elif what == 1:
            times = self.time(now), self.time(now + pick.randrange(50))
            self.export.osrt(pick.choice(("poll", "read")), *times, **thread)
        elif what == 2:
            self._add_range(thread, now, now)
        else:
            end = now + pick.randrange(1, 80)
            self._add_range(thread, now, end, nsys.START_END, pick.choice((0, 2)))

    def _add_call(self, thread, start):
        """One API call and what it caused. Returns the tick at which the call ends."""
        pick, pid = self.random, thread["pid"]
        end = start + pick.choice((0, 1, 2, 4))
        times = self.time(start), self.time(end)
        correlation = self.export.new_correlation(pid)
        place = {
            "pid": pid,
            "device": pick.choice(self.devices[pid]),
            "stream": pick.choice((7, 7, 13, 300)),
            "correlation": correlation,
        }
        name = self._add_sync(times, place) if self.chance(0.08) else self._add_work(end, place)
        if self.chance(0.03):
            return end  # The capture lost the call.
        if self.chance(0.05):
            repeat = {"eventClass": nsys.REPEATED_CALL, "callchainId": 0}
            self.export.call(name.partition("_v")[0], *times, correlation, **repeat, **thread)
        self.export.call(name, *times, correlation, **thread)
        return end

    def _add_sync(self, times, place):
        name, stream, event = self.random.choice(
            (
                ("cudaDeviceSynchronize_v3020", nsys.NO_ID, nsys.NO_ID),
                ("cudaStreamSynchronize_v3020", place["stream"], nsys.NO_ID),
                ("cudaEventSynchronize_v3020", nsys.NO_ID, 5),
                ("cudaStreamWaitEvent_v3020", place["stream"], 5),
            )
        )
        self.export.sync(*times, self.random.randrange(5), event, **(place | {"stream": stream}))
        return name

    def _work_times(self, called):
        pick = self.random
        start = called + pick.choice((-2, 0, 1, 5, 30))
        length = pick.choice((0, 1, 1, 2, 3, 5, 8, pick.randrange(40)))
        if pick.random() < 4 / self.length:
            length = pick.randrange(self.length // 3)
        if self.chance(0.005):
            return 0, 0
        if self.chance(0.005):
            length = -1
        return self.time(start), self.time(start + length)

    def _add_work(self, called, place):
        pick, export = self.random, self.export
        what = pick.random()
        if what < 0.10:
            size, copy_kind = (pick.randrange(1 << pick.randrange(1, 40)), pick.randrange(14))
            export.memcpy(*self._work_times(called), size, copy_kind, **place)
            return "cudaMemcpyAsync_v3020"
        if what < 0.14:
            export.memset(*self._work_times(called), pick.randrange(5000), 255, **place)
            return "cudaMemsetAsync_v3020"
        if what < 0.18:
            export.graph(*self._work_times(called), pick.randint(1, 3), **place)
            return "cudaGraphLaunch_v10000"
        if what < 0.22:
            for node in range(1, 4):
                self._add_kernel(called + node, place | {"graphId": 9, "graphNodeId": node})
            return "cudaGraphLaunch_v10000"
        self._add_kernel(called, place)
        return pick.choice(("cudaLaunchKernel_v7000", "cuLaunchKernel"))

    def _add_kernel(self, called, place):
        pick = self.random
        name = pick.choice(self.KERNELS)
        variant = f"void {name}<{pick.choice(('float', 'half'))}>(int)"
        shape = {"grid": (pick.choice((1, 70000)), 2, 1), "block": (pick.choice((32, 256)), 1, 1)}
        self.export.kernel(name, *self._work_times(called), demangled=variant, **shape, **place)
