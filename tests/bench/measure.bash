# Times from the API server's audit log, in milliseconds on the clock of now_ms.

# first_request SINCE TEXT...: when the first request that came after SINCE, and whose entry holds each TEXT, succeeded.
first_request() {
    local since entries text time
    since=$(date -u -d "@${1:0:-3}.${1: -3}" +%FT%T.%6NZ)
    entries=$(grep -F -- "$2" "$LAB_DIR/audit.log") || return
    for text in "${@:3}"; do entries=$(grep -F -- "$text" <<<"$entries") || return; done
    time=$(jq -rnR --arg since "$since" '[inputs | fromjson?
        | select(.requestReceivedTimestamp >= $since and .responseStatus.code < 300) | .stageTimestamp][0] // empty' <<<"$entries")
    [[ $time ]] && to_ms "$time"
}

# Each takes SINCE, and fails until the thing has happened.
report_stored() { first_request "$1" "/nodereports/$2/status" '"verb":"patch"'; }
node_patched() { first_request "$1" serviceaccount:lifeboat:lifeboat-controller '"verb":"patch"' '"resource":"nodes"'; }
pod_patched() { first_request "$1" serviceaccount:lifeboat:lifeboat-controller '"verb":"patch"' '"resource":"pods"'; }
pod_written() { first_request "$1" serviceaccount:lifeboat:lifeboat-controller "\"verb\":\"$2\"" "/pods/$3"; } # SINCE VERB POD
pod_created() { first_request "$1" serviceaccount:olm:catalog-operator '"verb":"create"' '"resource":"pods"'; }

# time_until EVENT SINCE [ARG]: waits for one of those, and prints the milliseconds from SINCE.
time_until() {
    local at
    await "$@"
    at=$("$@")
    echo $((at - $2))
}

# kubelet_exit NODE: when its agent saw the kubelet's last exit.
kubelet_exit() { to_ms "$(report "$1" .status.kubelet.lastExit.time)"; }

# spread MILLISECONDS...: "median (lowest-highest)", in seconds.
spread() {
    if (($# == 1)); then
        seconds "$1"
    else
        echo "$(seconds "$(median "$@")") ($(seconds "$(percentile 1 "$@")" | tr -d ' s')-$(seconds "$(percentile 100 "$@")" | tr -d ' s'))"
    fi
}
