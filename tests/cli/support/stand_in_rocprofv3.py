"""Stands in for rocprofv3. It runs the program, refuses what the hardware would, and replays the
counters of STAND_IN_COUNTERS, a workload's pmc_perf.csv in the long layout."""

import argparse
import csv
import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

SLOTS = {"SQ": 8, "SPI": 6, "TCP": 4, "TCC": 4, "GDS": 4}
RENAMED = {
    "Dispatch_ID": "Dispatch_Id",
    "LDS_Per_Workgroup": "LDS_Block_Size",
    "Scratch_Per_Workitem": "Scratch_Size",
    "Arch_VGPR": "VGPR_Count",
    "Accum_VGPR": "Accum_VGPR_Count",
    "SGPR": "SGPR_Count",
    "Kernel_ID": "Kernel_Id",
}
AGENT = {"Node_Id": 2, "Logical_Node_Id": 2, "Agent_Type": "GPU", "Name": "gfx942", "Num_Xcc": 8}
AGENT |= {"Cu_Count": 304, "Simd_Per_Cu": 4, "Num_Shader_Banks": 32, "Wave_Front_Size": 64}
AGENT |= {"Max_Waves_Per_Cu": 32, "Max_Engine_Clk_Fcompute": 2100, "Device_Id": 29857}
AGENT |= {"Workgroup_Max_Size": 1024, "Product_Name": "AMD Instinct MI300X"}


def slots_used(counters):
    """All channels of a counter take one slot."""
    names = {name.partition("[")[0] for name in counters}
    return Counter(name.partition("_")[0].replace("SQC", "SQ") for name in names)


def fits(counters):
    has_room = all(used <= SLOTS.get(block, 2) for block, used in slots_used(counters).items())
    return has_room and sum(name.endswith("_ACCUM") for name in counters) <= 1


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def replay(options, counters):
    with Path(os.environ["STAND_IN_COUNTERS"]).open() as file:
        rows = [row for row in csv.DictReader(file) if row["Counter_Name"] in counters]
    launches = {}
    for row in sorted(rows, key=lambda row: int(row["Dispatch_ID"])):
        known = launches.setdefault(row["Kernel_Name"], {})
        number = known.setdefault(row["Dispatch_ID"], len(known) + 1)
        ranges = re.findall(r"(\d+)(?:-(\d+))?", options.kernel_iteration_range or str(number))
        if re.search(options.kernel_include_regex, row["Kernel_Name"]) and any(
            int(first) <= number <= int(last or first) for first, last in ranges
        ):
            renamed = {RENAMED.get(key, key): row[key] for key in row if key != "GPU_ID"}
            yield renamed | {"Agent_Id": "Agent 2", "Process_Id": os.getpid()}


def count(options):
    counters = options.i.read_text().splitlines()[0].split()[1:]
    defined = re.findall(r"- name: '(.*)'", options.E.read_text()) if options.E else []
    if not fits(counters):
        sys.exit("these counters cannot be collected in one pass")
    if defined != [name for name in counters if name.endswith(("]", "_ACCUM"))]:
        sys.exit("a counter is not defined")
    folder = options.d / "pmc_1" / "host"
    write(folder / "1_agent_info.csv", [AGENT])
    if rows := list(replay(options, set(counters))):
        write(folder / "1_counter_collection.csv", rows)


def sample(options):
    row = {"Sample_Timestamp": 5, "Dispatch_Id": 1, "Instruction": "s_waitcnt"}
    row |= {"Wave_Issued_Instruction": 0, "Stall_Reason": "WAITCNT"}
    write(options.d / f"{options.o}_agent_info.csv", [AGENT])
    write(options.d / f"{options.o}_pc_sampling_{options.pc_sampling_method}.csv", [row] * 3)


def main():
    parser = argparse.ArgumentParser()
    for flag in ("-d", "-i", "-E"):
        parser.add_argument(flag, type=Path)
    for flag in ("-o", "-A", "--kernel-iteration-range"):
        parser.add_argument(flag)
    for word in ("method", "unit", "interval"):
        parser.add_argument(f"--pc-sampling-{word}")
    for flag in ("--kernel-trace", "--pc-sampling-beta-enabled"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--kernel-include-regex", default="")
    parser.add_argument("--output-format", nargs="+")
    end = sys.argv.index("--")
    options = parser.parse_args(sys.argv[1:end])
    with Path(os.environ["STAND_IN_LOG"]).open("a") as log:
        print(json.dumps(sys.argv[1:]), file=log)
    (sample if options.pc_sampling_beta_enabled else count)(options)
    # Like a crash, a failure leaves output behind.
    sys.exit(subprocess.run(sys.argv[end + 1 :], check=False).returncode)


if __name__ == "__main__":
    main()
