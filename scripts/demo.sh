#!/usr/bin/env bash
# Shows gpuscope at work on the given trace, or on a generated sample. `make demo` builds first.
set -euo pipefail
trace=${1-}

show() {
    printf '\n$ build/gpuscope'
    printf ' %q' "$@"
    printf '\n\n'
    build/gpuscope "$@"
}

if [[ -z $trace ]]; then
    trace=build/generated-sample.sqlite
    build/generate-trace "$trace" --kernels 20000
    echo
    echo "This sample is GENERATED: a simulated training run on two GPUs, not a measurement."
    echo "To analyse a trace of your own: ./run demo TRACE"
fi

export GPUSCOPE_FORMAT=table
show "$trace"
show stats "$trace" --type kernel --limit 10 --format table
show concurrency "$trace" --format table
