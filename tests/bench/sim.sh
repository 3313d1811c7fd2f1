#!/bin/bash
# The simulation at length, and the proof that it can fail. It needs no lab.
# shellcheck source=tests/bench/lib.bash
source "$(dirname "$0")/lib.bash"
cd "$(dirname "$0")/../.."

SEEDS=1000000
cmake --build build --target sim >/dev/null
heading "Simulation"

began=$(now_ms)
part=$((SEEDS / 20))
seq 1 $part $SEEDS | xargs -P "$(nproc)" -I FIRST build/tests/sim/sim FIRST $part | sed '/ 0 failed$/d'
row "Violations in $SEEDS seeds" "0, in $(seconds $(($(now_ms) - began)))" "0"

results=$(tests/sim/mutants build) || { echo "$results" && exit 1; }
total=$(wc -l <<<"$results")
row "Safety rules switched off, one at a time, and caught" "$total of $total" "all"
