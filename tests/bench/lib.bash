# For the benchmarks: each executable NAME.sh here sources this file, and `./dev bench NAME` runs it.
# It brings in the cluster helpers, and removes the lab on exit. BENCH_LONG is set under --long.
set -euo pipefail
shopt -s inherit_errexit

LAB_NAME=${LAB_NAME:-bench-$$}
# shellcheck source=tests/cluster/helpers.bash
source "$(dirname "${BASH_SOURCE[0]}")/../cluster/helpers.bash"

# A benchmark that has files or processes of its own defines clean_up anew.
clean_up() { cluster_down; }
misses=0
trap 'status=$?; clean_up; exit $((status ? status : misses > 0))' EXIT
trap 'exit 130' INT TERM

# row WHAT FIGURE [TARGET [BASELINE]]: for a figure without a target, or a heading.
row() { printf '%-58s %-34s %-18s %s\n' "$1" "$2" "${3:--}" "${4:--}"; }

# judge CONDITION WHAT FIGURE TARGET [BASELINE]: a row, which says "missed" and fails the benchmark at its end unless
# CONDITION holds. That is an expression of awk, of numbers only.
judge() {
    local verdict=
    if [[ $1 == *[a-zA-Z]* ]] || ! awk "BEGIN { exit !($1) }"; then verdict=", missed" misses=$((misses + 1)); fi
    row "$2" "$3$verdict" "${@:4}"
}

# lines_of ARRAY CMD: as mapfile, but it fails if CMD does, or prints nothing.
lines_of() {
    local said
    said=$("${@:2}")
    [[ $said ]]
    mapfile -t "$1" <<<"$said"
}

# heading TITLE: starts a table.
heading() { row "$1" MEASURED TARGET BASELINE; }

# long: true under --long.
long() { [[ ${BENCH_LONG:-} ]]; }

# now_ms, and to_ms RFC3339_TIME. The whole lab shares this machine's clock.
now_ms() { echo $((${EPOCHREALTIME/[.,]/} / 1000)); }
to_ms() { [[ $1 ]] && date -d "$1" +%s%3N; }

# percentile P NUMBER..., median NUMBER..., worst NUMBER...
percentile() { (($# > 1)) && printf '%s\n' "${@:2}" | sort -g | sed -n "$(((($# - 1) * $1 + 99) / 100))p"; }
median() { percentile 50 "$@"; }
worst() { percentile 100 "$@"; }

# seconds MILLISECONDS: prints "5.12 s".
seconds() { printf '%d.%02d s' $(($1 / 1000)) $(($1 % 1000 / 10)); }

# megabytes KEY: that line of the /proc/PID/status on standard input.
megabytes() { awk -v key="$1:" '$1 == key { printf "%.1f", $2 / 1024; found = 1 } END { exit !found }'; }
