"""Reads what `flame` writes, and says naively what it should."""

import gzip
import json
import re
import sqlite3
import xml.etree.ElementTree as ElementTree
from collections import Counter, defaultdict
from contextlib import closing
from decimal import Decimal
from pathlib import Path

SVG = "{http://www.w3.org/2000/svg}"
NO_LAUNCHER = "[unknown launcher]"


def folded(gpuscope, *arguments):
    """Weights by stack, each stack a tuple of names."""
    text = gpuscope.run("flame", *arguments, "--to", "folded").succeeded().text
    stacks = {}
    for line in text.split("\n")[:-1]:
        stack, _, count = line.rpartition(" ")
        names = tuple(name.replace("\uff1b", ";").replace("␣", " ") for name in stack.split(";"))
        assert names not in stacks
        stacks[names] = Decimal(count) if "." in count else int(count)
    return stacks


def stacks_of(text):
    """From "a;b 3, a 1"."""
    items = (item.strip().rpartition(" ") for item in text.split(",") if item.strip())
    return {tuple(stack.split(";")): int(count) for stack, _, count in items}


def drawn_frames(svg):
    """Each frame's name, the rest of its tooltip, and its box."""
    groups = ElementTree.fromstring(svg).find(f"{SVG}g[@id='frames']")
    return [
        (*g.find(f"{SVG}title").text.rsplit(" (", 1), g.find(f"{SVG}rect").attrib) for g in groups
    ]


def around(spans, start, end):
    """Of (start, end, tie-break, name), the names of those that enclose a time, outermost first."""
    inside = [span for span in spans if span[0] <= start and end <= span[1]]
    return tuple(span[3] for span in sorted(inside, key=lambda s: (s[0], -s[1], s[2])))


def kineto_gpu_stacks(path):
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt") as file:
        events = json.load(file, parse_float=Decimal)["traceEvents"]
    order = {"python_function": 0, "user_annotation": 1, "cpu_op": 2}
    spans, calls, stacks = defaultdict(list), {}, Counter()
    for index, event in enumerate(events):
        if event.get("cat") in order:
            name = re.sub(r" at 0x[0-9a-f]+>", ">", event["name"])
            times = event["ts"], event["ts"] + event["dur"]
            spans[event["pid"], event["tid"]].append((*times, (order[event["cat"]], index), name))
        elif event.get("cat") in ("cuda_runtime", "cuda_driver"):
            calls[event["args"]["correlation"]] = event
    for event in events:
        if event.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset") and event["dur"]:
            stack = (NO_LAUNCHER,)
            if call := calls.get(event["args"]["correlation"]):
                times = call["ts"], call["ts"] + call["dur"]
                stack = (*around(spans[call["pid"], call["tid"]], *times), call["name"])
            stacks[(*stack, event["name"])] += int(event["dur"] * 1000)
    return dict(stacks)


class NsysReference:
    def __init__(self, path):
        self.path = path
        self.strings = dict(self.rows("StringIds", "id, value"))
        self.ranges = defaultdict(list)
        columns = 'rowid, start, "end", globalTid, text, textId, eventType'
        for row, start, end, thread, text, text_id, sort in self.rows("NVTX_EVENTS", columns):
            if sort in (59, 60):
                name = re.sub(r", (seq|op_id|sizes) = .*", "", text or self.strings[text_id])
                self.ranges[thread].append((start, end, row, name))

    def rows(self, table, columns):
        with closing(sqlite3.connect(f"file:{self.path}?immutable=1", uri=True)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            if not database.execute("SELECT 1 FROM sqlite_master WHERE name=?", [table]).fetchone():
                return []
            return database.execute(f"SELECT {columns} FROM {table}").fetchall()

    def chains(self, table):
        """Outermost first, with a run of unknown functions of one module as one frame."""
        chains = defaultdict(list)
        rows = self.rows(table, "id, -stackDepth, symbol, module, unresolved")
        for number, _, symbol, module, unresolved in sorted(rows, key=lambda row: row[:2]):
            name, module = self.strings[symbol], self.strings[module]
            if unresolved and not name.startswith("["):
                name = module if module.startswith("[") else f"[{Path(module).name}]"
                if chains[number][-1:] == [name]:
                    continue
            chains[number].append(name)
        return chains

    def samples(self):
        chains, stacks = self.chains("SAMPLING_CALLCHAINS"), Counter()
        for number, time, thread in self.rows("COMPOSITE_EVENTS", "id, start, globalTid"):
            frames = chains[number] or ["[no stack]"]
            stacks[(*around(self.ranges[thread], time, time), *frames)] += 1
        return dict(stacks)

    def kernels(self):
        """The public exports that have call chains refer to chain N as N - 1."""
        chains, calls, callers, stacks = self.chains("CUDA_CALLCHAINS"), {}, {}, Counter()
        columns = 'start, "end", globalTid, correlationId, nameId, eventClass, callchainId'
        for start, end, thread, number, name, sort, chain in self.rows(
            "CUPTI_ACTIVITY_KIND_RUNTIME", columns
        ):
            key, name = (thread >> 24, number), re.sub(r"_v\d{4,}$", "", self.strings[name])
            if sort == 67:
                callers[key] = chains[chain + 1][: chains[chain + 1].index(name)]
            else:
                calls[key] = start, end, thread, name
        columns = '"end" - start, globalPid, correlationId, demangledName'
        for duration, process, number, kernel in self.rows("CUPTI_ACTIVITY_KIND_KERNEL", columns):
            key, stack = (process >> 24, number), (NO_LAUNCHER,)
            if key in calls:
                start, end, thread, name = calls[key]
                stack = (*around(self.ranges[thread], start, end), *callers.get(key, ()), name)
            stacks[(*stack, self.strings[kernel])] += duration
        return dict(stacks)
