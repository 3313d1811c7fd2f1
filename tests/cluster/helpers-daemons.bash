# Whether the daemons came through a test. systemd and the kubelet revive one that crashed, so a test would not notice.

# plan_end NODE STATUS: in this test, that node's agent may end with a status such as 9/KILL, and be restarted.
# The STATUS "pod" allows for restarts of Lifeboat's pods there.
plan_end() { echo "$1 $2" >>"$LAB_DIR/planned-ends"; }

# agent_kill NODE: SIGKILL, as planned.
agent_kill() {
    plan_end "$1" 9/KILL
    on "$1" systemctl kill -s KILL lifeboat-agent
}

lines_not_in() { grep -vxFf "$1" || (($? == 1)); }

sanitizer_reports() {
    local file
    for file in "$LAB_DIR"/shared/sanitizer.*; do
        if [[ -e $file ]]; then head -v -n 40 "$file" && rm "$file"; fi
    done
}

ended_controllers() {
    local file
    for file in "$LAB_DIR"/c[1-9].exit; do
        if [[ -e $file ]]; then echo "$(basename "$file" .exit) ended with code $(<"$file")" && rm "$file"; fi
    done
}

# ended_units NODE: "NODE STATUS" for each end since the last look. systemd logs an exit with 0 only as a restart.
ended_units() {
    local journal
    journal=$(journalctl -q -D "$LAB_DIR/$1/upper/var/log/journal" --cursor-file "$LAB_DIR/$1.cursor" -o cat _PID=1) || return
    awk -v node="$1" '!/^lifeboat-(agent|controller).service: / { next }
        /Main process exited/ { sub(/.*status=/, ""); print node, $0; failed = 1 }
        /Scheduled restart job/ { if (!failed) print node, "0/SUCCESS"; failed = 0 }' <<<"$journal"
}

# "NODE pod" for each of Lifeboat's pods that has been restarted since the last look.
restarted_pods() {
    local seen=$LAB_DIR/pod-restarts pods
    [[ -d $LAB_DIR/packaging ]] || return 0
    pods=$(api /api/v1/namespaces/lifeboat/pods) || return
    touch "$seen"
    jq -r '.items[] | "\(.spec.nodeName) \(.metadata.uid) \(.status.containerStatuses[]?.restartCount | select(. > 0))"' <<<"$pods" |
        lines_not_in "$seen" | tee -a "$seen" | sed 's/ .*/ pod/'
}

# daemons_are_sound: since the last call, no sanitizer has reported, and no daemon has ended but as planned.
daemons_are_sound() {
    local ends node faults planned=$LAB_DIR/planned-ends
    ends=$(restarted_pods) || return
    for node in $(nodes); do ends+=$'\n'$(ended_units "$node") || return; done
    echo >>"$planned"
    faults=$(
        lines_not_in "$planned" <<<"$ends" | sed 's/^/an unplanned end: /'
        ended_controllers
        sanitizer_reports
    )
    rm "$planned"
    [[ ! $faults ]] || { echo "$faults" >&2 && return 1; }
}
