# For the benchmarks: each executable NAME.sh here sources this file, and `./dev bench NAME` runs it.
# It brings in the cluster helpers, and removes the lab on exit. BENCH_LONG is set under --long.
set -euo pipefail

LAB_NAME=${LAB_NAME:-bench-$$}
# shellcheck source=tests/cluster/helpers.bash
source "$(dirname "${BASH_SOURCE[0]}")/../cluster/helpers.bash"
trap cluster_down EXIT
trap 'exit 130' INT TERM

# row WHAT FIGURE [TARGET [BASELINE]]
row() { printf '%-58s %-26s %-18s %s\n' "$1" "$2" "${3:--}" "${4:--}"; }

# heading TITLE: starts a table.
heading() { row "$1" MEASURED TARGET BASELINE; }

# long: true under --long.
long() { [[ ${BENCH_LONG:-} ]]; }

# now_ms, and to_ms RFC3339_TIME. The whole lab shares this machine's clock.
now_ms() { echo $((${EPOCHREALTIME/[.,]/} / 1000)); }
to_ms() { date -d "$1" +%s%3N; }

# percentile P NUMBER..., median NUMBER...
percentile() { printf '%s\n' "${@:2}" | sort -g | sed -n "$(((($# - 1) * $1 + 99) / 100))p"; }
median() { percentile 50 "$@"; }

# seconds MILLISECONDS: prints "5.12 s".
seconds() { printf '%d.%02d s' $(($1 / 1000)) $(($1 % 1000 / 10)); }
