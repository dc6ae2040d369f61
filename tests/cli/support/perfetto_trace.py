"""Writes Perfetto traces from the format's description, and reads them naively."""

import struct
import zlib
from collections import defaultdict

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
REALTIME, MONOTONIC, BOOTTIME, PRIVATE = 1, 3, 6, 64
PID = 100
PROCESS, THREAD = 0x7000_0000_0000_0001, 0x7000_0000_0000_0002


def varint(value):
    value &= 2**64 - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    """Encodes by the value's type. None is left out, and a list repeats the field."""
    if value is None:
        return b""
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 1) + struct.pack("<d", value)
    if isinstance(value, dict):
        value = message(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def message(fields):
    return b"".join(field(number, value) for number, value in fields.items())


def packet(fields, sequence=1):
    return field(1, {**fields, 10: sequence})


def compressed(packets):
    return field(1, {50: zlib.compress(packets)})


def annotation(name, value):
    if isinstance(value, list):
        return {10: name, 12: [annotation(None, item) for item in value]}
    if isinstance(value, dict):
        return {10: name, 11: [annotation(*member) for member in value.items()]}
    return {10: name, {bool: 2, int: 4, float: 5, str: 6}[type(value)]: value}


def track(uuid, name, parent=PROCESS, counter=None):
    return packet({60: {1: uuid, 2: name, 5: parent, 8: counter}})


def process(pid=PID, uuid=PROCESS, name="/opt/bin/app"):
    return packet({60: {1: uuid, 3: {1: pid, 2: [name, "--token=hunter2"], 6: name}}})


def thread(tid=PID, uuid=THREAD, pid=PID, parent=PROCESS, name="main"):
    return packet({60: {1: uuid, 5: parent, 4: {1: pid, 2: tid, 5: name}}})


def snapshot(readings, primary=BOOTTIME, sequence=1):
    clocks = [{1: clock, 2: value} for clock, value in readings.items()]
    return packet({6: {1: clocks, 2: primary}}, sequence)


def event(kind, time, name=None, category=None, on=THREAD, args=(), **more):
    """`more` may give a sequence, a clock, a flow and a counter's value."""
    value = more.get("value")
    body = message(
        {
            9: kind,
            11: on,
            22: category,
            23: name,
            4: [annotation(*item) for item in dict(args).items()],
            44 if isinstance(value, float) else 30: value,
        }
    )
    if "flow" in more:
        body += varint(47 << 3 | 1) + struct.pack("<Q", more["flow"])
    return packet({8: time, 58: more.get("clock"), 11: body}, more.get("sequence", 1))


def span(name, start, end, category=None, on=THREAD, args=(), **more):
    ending = {key: more[key] for key in ("sequence", "clock") if key in more}
    return event(BEGIN, start, name, category, on, args, **more) + event(END, end, on=on, **ending)


def read_varint(data, at):
    value = shift = 0
    while data[at] & 128:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def decode(data):
    """The values of each field of a message."""
    fields, at = defaultdict(list), 0
    while at < len(data):
        key, at = read_varint(data, at)
        if key & 7 in (0, 2):
            value, at = read_varint(data, at)
        if key & 7:
            size = value if key & 7 == 2 else {1: 8, 5: 4}[key & 7]
            value, at = data[at : at + size], at + size
        fields[key >> 3].append(value)
    return fields


def read_rocm_trace(path):
    """Slices (category, name, start, end), paired by the format's own rule, and counter points
    (track, time, value). The ROCm tools give every event an absolute time."""
    interned, default_track, tracks, edges, points = {}, {}, {}, defaultdict(list), []
    for fields in map(decode, decode(path.read_bytes())[1]):
        (sequence,) = fields[10]
        for defaults in fields[59]:
            default_track[sequence] = decode(decode(defaults)[11][0])[11][0]
        for tables in map(decode, fields[12]):
            for table in (1, 2):
                for entry in map(decode, tables[table]):
                    interned[sequence, table, entry[1][0]] = entry[2][0]
        for descriptor in map(decode, fields[60]):
            tracks[descriptor[1][0]] = descriptor
        for body in map(decode, fields[11]):
            uuid, time = (body[11] or [default_track[sequence]])[0], fields[8][0]
            if body[9] == [COUNTER]:
                value = struct.unpack("<d", body[44][0])[0] if body[44] else body[30][0]
                (unit,) = decode(tracks[uuid][8][0])[4] or [1]
                points.append((tracks[uuid][2][0].decode(), time, value * unit))
            elif body[9] == [BEGIN]:
                name = body[23][0] if body[23] else interned[sequence, 2, body[10][0]]
                category = interned[sequence, 1, body[3][0]]
                edges[uuid].append((time, category.decode(), name.decode()))
            else:
                edges[uuid].append((time, None, None))
    slices = []
    for of_track in edges.values():
        stack = []
        for time, category, name in sorted(of_track, key=lambda edge: edge[0]):
            if name:
                stack.append((category, name, time))
            else:
                slices.append((*stack.pop(), time))
    return slices, points
