"""Builds Nsight Compute's reports and CSV pages, and GPU binaries, from their descriptions."""

import csv
import io
import struct

ENTRY = 0x7F0000001000
SECRET = "hunter2"
STALLED = "smsp__pcsamp_warps_issue_stalled_"
ELAPSED = ".avg.pct_of_peak_sustained_elapsed"
DURATION = "gpu__time_duration.sum"
COMPUTE, MEMORY = "sm__throughput" + ELAPSED, "gpu__compute_memory_throughput" + ELAPSED
DRAM = "gpu__dram_throughput" + ELAPSED
LEADING = ["ID", "Process ID", "Process Name", "Host Name", "Kernel Name", "Context", "Stream"]
LEADING += ["Block Size", "Grid Size", "Device", "CC"]


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Each field is its number and an integer, a float, a text or bytes."""
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts.append(varint(number << 3) + varint(value))
        elif isinstance(value, float):
            parts.append(varint(number << 3 | 1) + struct.pack("<d", value))
        else:
            data = value.encode() if isinstance(value, str) else value
            parts.append(varint(number << 3 | 2) + varint(len(data)) + data)
    return b"".join(parts)


def sized(data):
    return struct.pack("<I", len(data)) + data


def _value(value):
    return message(({str: 1, float: 3, int: 5}[type(value)], value))


def _metric(index, value):
    """A dict holds values by offset."""
    if not isinstance(value, dict):
        return message((1, index), (2, _value(value)))
    instances = [message((1, _value(ENTRY + at)), (2, _value(one))) for at, one in value.items()]
    return message((1, index), (2, _value(sum(value.values()))), *((3, one) for one in instances))


class Report:
    def __init__(self, version=7):
        self.names = ["launch__function_pcs"]
        self.data = b"NVR\0" + sized(message((1, version)))
        self.block(session=message((11, f"ncu ./app --token {SECRET}")))
        self.block(session=message((8, message((1, "Nsight Compute Target"), (2, "2025.3")))))

    def block(self, sources=(), results=(), ranges=(), session=b"", strings=()):
        payload = b"".join(map(sized, (*sources, *results, *ranges)))
        table = message(*((1, name) for name in strings))
        process = message((1, 4000), (2, SECRET), (3, f"/home/{SECRET}/app"))
        header = [(1, len(sources)), (2, len(results)), (3, session), (4, table)]
        header += [(5, len(payload)), (6, process), (7, len(ranges))]
        self.data += sized(message(*header)) + payload
        return self

    def launch(self, name, metrics, grid=(64, 2, 1), binary=None, more=()):
        new = [metric for metric in metrics if metric not in self.names]
        self.names += new
        entry = message((1, 0), (3, message((1, _value(0)), (2, _value(ENTRY)))))
        fields = [(5, name), (6, name), (7, f"{name}(float *)" if any(grid) else name)]
        fields += [(10, message(*enumerate(grid, 1))), (11, message((1, 256), (2, 1), (3, 1)))]
        fields += [(13, entry), (15, message((1, len(self.data)))), (22, 1), (23, 7), *more]
        fields += [(13, _metric(self.names.index(key), value)) for key, value in metrics.items()]
        sources = [message((1, len(self.data)), (4, binary))] if binary else []
        return self.block(sources, [message(*fields)], strings=self.names if new else ())

    def write(self, path):
        path.write_bytes(self.data)
        return path


def _sequence(rows):
    """DWARF's opcodes for rows of offset, file and line. The last row only ends them."""
    program, at, line = b"\0\x09\x02" + bytes(8), 0, 1
    for offset, file, number in rows:
        program += b"\x02" + varint(offset - at)
        if file is None:
            return program + b"\0\x01\x01"
        program += bytes([4, file, 3, (number - line) & 127, 1])
        at, line = offset, number
    raise AssertionError("the rows have no end")


def cubin(files, **kernels):
    """An ELF file with a section and a line sequence for each kernel."""
    header = bytes([1, 1, 251, 14, 10, 0, 1, 1, 1, 1, 0, 0, 0, 1]) + b"/src\0\0"
    header += b"".join(name.encode() + b"\0\x01\0\0" for name in files) + b"\0"
    unit = struct.pack("<H", 2) + sized(header)
    names, symbols, relocations = b"\0.debug_line\0.rel.debug_line\0", bytes(24), b""
    for number, (name, rows) in enumerate(kernels.items(), 1):
        symbols += struct.pack("<IBBHQQ", len(names), 0x12, 0, 10 + number, 0, rows[-1][0])
        relocations += struct.pack("<QQ", 4 + len(unit) + 3, number << 32 | 2)
        names += name.encode() + b"\0"
        unit += _sequence(rows)
    body, table = b"", bytes(64)
    sections = ((0, 3, names), (0, 2, symbols), (1, 1, sized(unit)), (13, 9, relocations))
    for name, kind, data in sections:
        table += struct.pack("<IIQQQQIIQQ", name, kind, 0, 0, 64 + len(body), len(data), 1, 0, 1, 0)
        body += data
    start = b"\x7fELF\x02\x01\x01" + bytes(9)
    start += struct.pack("<HHIQQQIHHHHHH", 2, 190, 1, 0, 0, 64 + len(body), 0, 64, 0, 0, 64, 5, 1)
    return start + body + table


def gemm_report():
    """A memory-bound launch with samples on three lines, and a compute-bound one without."""
    lines = [(0, 1, 12), (16, 1, 14), (48, 2, 40), (64, 1, 14), (80, None, None)]
    binary = cubin(["gemm.cu", "math.h"], other=[(0, 2, 9), (96, None, None)], gemm=lines)
    metrics = {DURATION: 2e6, COMPUTE: 20.0, MEMORY: 90.0, DRAM: 90.0, "launch__grid_size": 128}
    metrics |= {
        "launch__registers_per_thread": 32,
        "dram__bytes.sum": 1e9,
        "dram__bytes.sum.peak_sustained": 100.0,
        "dram__cycles_elapsed.avg.per_second": 6e9,
        "sm__cycles_elapsed.avg.per_second": 1e9,
        "sm__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained": 5000.0,
        "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum": 1e8,
        "smsp__sass_thread_inst_executed_op_fmul_pred_on.sum": 1e8,
        "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum": 4e8,
    }
    by_instruction = {
        "inst_executed": {0: 8, 16: 80, 32: 80, 48: 800, 64: 80, 80: 8},
        "derived__avg_thread_executed": {0: 32, 16: 16},
        STALLED + "long_scoreboard": {16: 0, 32: 700, 64: 100},
        STALLED + "long_scoreboard_not_issued": {32: 600},
        STALLED + "selected": {0: 10, 48: 150, 80: 40},
    }
    report = Report().launch("gemm", metrics | by_instruction, binary=binary)
    return report.launch("scan", metrics | {DURATION: 1e6, COMPUTE: 80.0, MEMORY: 30.0, DRAM: 9.0})


def leading(number, name="gemm(float *)"):
    return [number, 4000, "app", SECRET, name, 1, 7, "(256, 1, 1)", "(64, 2, 1)", 0, "8.9"]


def page(*rows):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(rows)
    return text.getvalue()


def details(*rows):
    """Each row is a launch's number, a label, a unit and a value. It stops short, as ncu's do."""
    names = ["Section Name", "Metric Name", "Metric Unit", "Metric Value", "Rule Name", "Rule Type"]
    lines = [page([*leading(number), "Some Section", *rest])[:-1] + ",\n" for number, *rest in rows]
    return page([*LEADING, *names, "Rule Description"]) + "".join(lines)
