"""Decoding raw gfx9 streams, against importing the UI directory of the same trace."""

import json
import random
import shutil
from pathlib import Path

from bench.peers import require_equal
from bench.process import BenchError, Job, json_of, output_of, race, say
from bench.thread_trace import COSTS, LINES, MIX, ROUNDS
from bench.workbench import Benchmark, Outcome, Workbench, duration_text

RECORDS_FOR_EACH_KERNEL = 4  # 20 million at full size, or about 500 MB of JSON
ENGINES, SIMDS, SLOTS = 4, 4, 4
ENTRY = 0x1000
IMMED = 9
KINDS = {6: 5, 2: 1, 5: 6, 4: 4, 11: 15}  # a category's number in its token
STALL, ISSUE, IMMEDIATE = 1, 2, 3

Instruction = tuple[str, int, int, int]
Token = tuple[int, int, int]  # its time in steps of four cycles, value and bytes


def wave_tokens(
    generator: random.Random, code: list[Instruction], simd: int, slot: int
) -> list[Token]:
    def act(time: int, action: int) -> Token:
        return time, 13 | simd << 5 | action << 8 + 2 * slot, 4

    place, time = slot << 10 | simd << 14, 1 + slot
    tokens = [(0, 3 | place | 1 << 18, 4)]
    for _, category, usual, _ in code:
        stalls = category == IMMED or generator.random() < 0.4
        stall = generator.randint(0, usual // 2) * stalls
        if category == IMMED:
            tokens.append(act(time + stall, IMMEDIATE))
        else:
            tokens += [act(time, STALL)] * (stall > 0) + [act(time + stall, ISSUE)]
            tokens.append((time + stall, 10 | slot << 5 | simd << 9 | KINDS[category] << 11, 2))
        time += stall + 1 + (generator.random() < 0.1)
    return [*tokens, (time, 6 | place, 2)]


def round_of_waves(generator: random.Random, code: list[Instruction]) -> bytes:
    """One wave in each slot. Tokens hold only steps of time, so it can be repeated."""
    places = [(simd, slot) for simd in range(SIMDS) for slot in range(SLOTS)]
    tokens = [token for place in places for token in wave_tokens(generator, code, *place)]
    data, now = bytearray(), 0
    for time, value, size in sorted(tokens, key=lambda token: token[0]):
        while time - now > 1:
            step = min(time - now, 255)
            data += (step << 4).to_bytes(2, "little")
            now += step
        data += (value | (time - now) << 4).to_bytes(size, "little")
        now = time
    return bytes(data)


def write_capture(folder: Path, records: int) -> None:
    generator = random.Random(1)
    code = generator.choices(MIX, [kind[3] for kind in MIX], k=LINES * ROUNDS)
    code.append(("s_endpgm", 11, 0, 0))
    head = (0x11 | 4 << 13 | 15 << 16).to_bytes(8, "little")
    head += (5 | 0xC << 9 | ENTRY >> 8 << 16).to_bytes(6, "little")
    rounds = max(1, records // (ENGINES * SIMDS * SLOTS * len(code)))
    folder.mkdir(parents=True)
    for se in range(ENGINES):
        stream = head + round_of_waves(generator, code) * rounds
        (folder / f"1_1_shader_engine_{se}_1.att").write_bytes(stream)
    rows = [[kind[0], 0, at + 1, "", 0, ENTRY + 4 * at] for at, kind in enumerate(code)]
    (folder / "code.json").write_text(json.dumps({"code": [["; k", 0, 0, "", 0, ENTRY], *rows]}))


def raw_against_json(bench: Workbench) -> Outcome:
    records = bench.kernels * RECORDS_FOR_EACH_KERNEL
    raw, decoded = (bench.data_folder / f"att_{kind}_{records}" for kind in ("raw", "decoded"))
    att = [str(bench.binary), "att"]
    if not decoded.exists():
        say(f"Generating {raw}")
        shutil.rmtree(raw, ignore_errors=True)
        write_capture(raw, records)
        output_of([*att, "decode", str(raw), "-o", str(decoded)])
    jobs = [
        Job([*att, "hotspots", str(folder), "--format", "json"], bench.gpuscope("clean", folder))
        for folder in (raw, decoded)
    ]
    ours, theirs = (json_of([*job.command, "--limit", "0"]) for job in jobs)
    if ours.get("quality"):
        raise BenchError(f"{raw} does not decode cleanly: {ours['quality']}")
    require_equal(ours["data"]["rows"], theirs["data"]["rows"], ("address", *COSTS))
    raw_time, json_time = race(jobs[0], jobs[1], bench.runs)
    ratio = json_time / raw_time
    return Outcome(
        duration_text(raw_time),
        f"its JSON {duration_text(json_time)}",
        f"{ratio:.1f}x faster" if ratio >= 1 else f"{1 / ratio:.1f}x slower",
        "faster",
        ratio > 1,
    )


BENCHMARKS = [
    Benchmark(
        "att-raw", "First `att hotspots` on raw streams, against their JSON", raw_against_json
    ),
]
