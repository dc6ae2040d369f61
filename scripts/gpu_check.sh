#!/bin/sh
# Records the CUDA example on this machine's GPU, and checks gpuscope's answers against what the
# example is known to do. `make gpu-check` packs it as check.sh, beside all that it needs.
# Usage: check.sh [RESULTS_FOLDER]. It exits with 0 if all passed, 1 if not, and 2 without a GPU.
set -u
here=$(cd "$(dirname "$0")" && pwd)
results=${1:-$PWD/gpu-check-results}
gpuscope=${GPUSCOPE_BINARY:-$here/gpuscope}
example=${GPUSCOPE_EXAMPLE:-$here/cuda_heat}
failures=0
export LD_LIBRARY_PATH="$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" PATH="$PATH:$here/bin"

# From the constants of examples/cuda_heat.cu.
steps=20 bands=16 replays=10 settling=50 plate_bytes=16777216

report() {
    echo "$*" | tee -a "$results/report.txt"
}

# expect WHAT WANTED GOT
expect() {
    if [ "$2" = "$3" ]; then
        report "ok      $1"
    else
        report "FAILED  $1: wanted $2, got $3"
        failures=$((failures + 1))
    fi
}

# record NAME FLAG...
record() {
    run=$results/$1
    shift
    "$gpuscope" record --force -o "$run.gsrec" "$@" -- "$example" >"$run.out" 2>"$run.log"
    expect "${run##*/}: the example runs" 0 $?
}

# The last cell of the answer to a statement.
ask() {
    "$gpuscope" sql "$run.gsrec" "$1" --format csv 2>&1 | tr -d '\r' | sed -n '$s/.*,//;$p' | tail -n 1
}

fold() {
    "$gpuscope" flame "$run.gsrec" "$@" --to folded >"$run.folded" 2>>"$run.log"
}

# yes, if a folded stack matches the pattern.
has_stack() {
    grep -Eq "$1" "$run.folded" && echo yes || echo no
}

check_counts() {
    expect "kernels: diffuse" $((2 * (steps + settling + 1))) \
        "$(ask "SELECT count(*) FROM kernel WHERE name LIKE 'diffuse%'")"
    expect "kernels: rescale" $((bands * (steps + replays))) \
        "$(ask "SELECT count(*) FROM kernel WHERE name LIKE 'rescale%'")"
    expect "kernels of graph replays" $((bands * replays)) \
        "$(ask "SELECT count(*) FROM kernel WHERE graph_node_id IS NOT NULL")"
    expect "launch shapes" 0 \
        "$(ask "SELECT count(*) FROM kernel WHERE block_x != 256 OR grid_x NOT IN (8, 16384)")"
    expect "bytes copied" $((plate_bytes * (steps + 1))) "$(ask "SELECT sum(bytes) FROM memcpy")"
    expect "memsets" $steps "$(ask "SELECT count(*) FROM memset WHERE bytes = $plate_bytes")"
    expect "stream syncs" $((steps + 1)) \
        "$(ask "SELECT count(*) FROM sync WHERE name = 'cudaStreamSynchronize'")"
    expect "allocations and frees" $((2 * (steps + 2))) \
        "$(ask "SELECT count(*) FROM alloc WHERE bytes = $plate_bytes")"
    expect "NVTX ranges" $steps "$(ask "SELECT count(*) FROM nvtx WHERE name = 'step'")"
    expect "the GPU is described" 1 "$(ask "SELECT count(*) > 0 FROM gpus WHERE compute_units > 0")"
    "$gpuscope" summary "$run.gsrec" --strict >"$run.summary" 2>&1
    expect "nothing was lost" 0 $?
}

check_times() {
    by_events=$(sed -n 's/^settled in \([0-9]*\) us$/\1/p' "$run.out")
    recorded=$(ask "SELECT (max(end_ns) - min(start_ns)) / 1000 FROM
        (SELECT * FROM kernel ORDER BY start_ns DESC LIMIT $((2 * settling)))")
    expect "kernel times ($recorded us) are within 10% of CUDA's events' ($by_events us)" 1 \
        "$(ask "SELECT abs($recorded - $by_events) <= 0.1 * $by_events")"
    # CUPTI puts the GPU's clock on the CPU's to within some microseconds.
    expect "each kernel has its launch, and starts after it" 0 \
        "$(ask "SELECT count(*) FROM kernel k LEFT JOIN runtime c USING (correlation_id)
                WHERE c.start_ns IS NULL OR k.start_ns < c.start_ns - 50000")"
    expect "each stream sync outlasts the kernels before it" 0 \
        "$(ask "SELECT count(*) FROM sync s JOIN kernel k ON k.correlation_id < s.correlation_id
                WHERE s.name = 'cudaStreamSynchronize' AND k.end_ns > s.end_ns + 50000")"
}

check_stacks() {
    fold
    expect "launch stacks" yes "$(has_stack 'main;step[^;]*;spread.*;diffuse')"
    expect "ranges above them" yes "$(has_stack '(^|;)step;spread;.*;diffuse')"
    expect "replayed kernels hang under their capture" yes \
        "$(has_stack 'main;cool_by_graph[^;]*;cool.*;rescale')"
}

check_whole_graphs() {
    record whole --cuda-graphs whole
    expect "whole graphs" $replays "$(ask "SELECT count(*) FROM graph")"
    expect "and not their nodes too" $((bands * steps)) \
        "$(ask "SELECT count(*) FROM kernel WHERE name LIKE 'rescale%'")"
}

check_stalls() {
    record stalls --stalls
    if grep -q NVreg_RestrictProfiling "$run.log"; then
        report "SKIPPED stalls: the driver allows sampling only to administrators"
        return
    fi
    fold --weight stall
    expect "stalls hang under launch stacks" yes "$(has_stack 'main;step[^;]*;spread.*;diffuse')"
    expect "and have source lines" yes "$(has_stack ';diffuse.*cuda_heat\.cu:[0-9]+;')"
    expect "diffuse waits most for memory" yes "$(awk -F '[; ]' '
        /;diffuse/ { all += $NF; if ($(NF - 1) ~ /long_scoreboard|_throttle/) memory += $NF }
        END { print (memory > all / 2 ? "yes" : "no") }' "$run.folded")"
    if grep -q "only by their offset" "$run.log"; then
        report "SKIPPED SASS: no nvdisasm that knows this GPU"
    else
        expect "and SASS" yes "$(has_stack ';diffuse.*;(@!?P[0-9] )?[A-Z][A-Z0-9.]+ R[0-9]')"
    fi
}

mkdir -p "$results" && : >"$results/report.txt" || exit 2
if ! "$example" >"$results/unrecorded.out" 2>&1; then
    report "The example does not run here, even unrecorded: $(cat "$results/unrecorded.out")"
    exit 2
fi
"$gpuscope" doctor >"$results/doctor.json" 2>&1
record trace
expect "its answer is unchanged" "$(head -n 1 "$results/unrecorded.out")" "$(head -n 1 "$run.out")"
check_counts
check_times
check_stacks
check_whole_graphs
check_stalls
report "$failures failed. The recordings and logs are in $results"
[ $failures = 0 ]
