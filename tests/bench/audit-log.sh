#!/bin/bash
# `lifeboat loops --audit-log` on 1 GB, against jq selecting the same records. The log is synthetic.
# shellcheck source=tests/bench/lib.bash
source "$(dirname "$0")/lib.bash"

BYTES=$((1 << 30))
SELECT='select(.objectRef.resource | IN("deployments", "daemonsets", "statefulsets"))
    | select((.verb == "create" or .verb == "delete") and .responseStatus.code < 300) | .auditID'
SCRATCH=$(mktemp -d -p /var/tmp)
clean_up() { rm -r "$SCRATCH"; }

# generate EVERY: Metadata records, as an API server writes them. One in EVERY creates or deletes a Deployment,
# and the rest are other requests. Only the Deployment "looper" comes back; the others have names of their own.
generate() {
    awk -v bytes="$BYTES" -v every="$1" 'BEGIN {
        split("get list update watch patch create", verbs); split("leases pods configmaps deployments events", kinds)
        for (n = 0; size < bytes; n++) {
            verb = verbs[n % 6 + 1]; kind = kinds[n % 5 + 1]; name = "object-" n % 997; code = 200
            if (verb == "create" && kind == "deployments") kind = "pods"
            if (n % every == 0) {
                change = n / every; verb = change % 2 ? "delete" : "create"; kind = "deployments"
                name = int(change / 2) % 100 ? "job-" int(change / 2) : "looper"; code = change % 2 ? 200 : 201
            }
            time = sprintf("2026-01-01T%02d:%02d:%02d.%06dZ", n / 180000, n / 3000 % 60, n / 50 % 60, n % 50 * 20000)
            line = "{\"kind\":\"Event\",\"apiVersion\":\"audit.k8s.io/v1\",\"level\":\"Metadata\",\"auditID\":\"" \
                sprintf("%08x", n) "-7c1e-4b6a-9d55-0f3a6c2e91b7\",\"stage\":\"ResponseComplete\"," \
                "\"requestURI\":\"/apis/apps/v1/namespaces/demo/" kind "/" name "\",\"verb\":\"" verb "\"," \
                "\"user\":{\"username\":\"system:serviceaccount:demo:worker\",\"uid\":\"5b0e8f52-2f0c-4c53-a1f4-6d7c1c0b9e33\"," \
                "\"groups\":[\"system:serviceaccounts\",\"system:serviceaccounts:demo\",\"system:authenticated\"]," \
                "\"extra\":{\"authentication.kubernetes.io/pod-name\":[\"looper-5d8f7b9c4-x2x4z\"]}},\"sourceIPs\":[\"10.78.1.5\"]," \
                "\"userAgent\":\"worker/v1.0.0 (linux/amd64) kubernetes/0000000\",\"objectRef\":{\"resource\":\"" kind "\"," \
                "\"namespace\":\"demo\",\"name\":\"" name "\",\"apiGroup\":\"apps\",\"apiVersion\":\"v1\"}," \
                "\"responseStatus\":{\"metadata\":{},\"code\":" code "},\"requestReceivedTimestamp\":\"" time "\"," \
                "\"stageTimestamp\":\"" time "\",\"annotations\":{\"authorization.k8s.io/decision\":\"allow\"," \
                "\"authorization.k8s.io/reason\":\"RBAC: allowed by RoleBinding \\\"worker/demo\\\" of ClusterRole \\\"edit\\\"\"}}"
            print line; size += length(line) + 1
        }
    }' >"$SCRATCH/audit.log"
}

# timed CMD: prints "CPU_MILLISECONDS PEAK_KILOBYTES". CPU time, because other work may share the machine.
timed() {
    /usr/bin/time -q -f '%U %S %M' -o "$SCRATCH/time" "$@" "$SCRATCH/audit.log" >"$SCRATCH/out" || (($? == 1))
    awk '{ printf "%d %d\n", ($1 + $2) * 1000, $3 }' "$SCRATCH/time"
}

measure() {
    ours=$(timed "${LIFEBOAT:-$REPO/build/lifeboat}" loops -o json --audit-log)
    read -r ours peak <<<"$ours"
    json_is '.brokenLines == 0 and [.loops[] | [.name, .selfDelete]] == [["looper", true]]' cat "$SCRATCH/out"
}

heading "Reading a 1 GB audit log"
generate 50
measure
theirs=$(timed jq -r "$SELECT" | cut -d' ' -f1)
judge "$theirs >= 5 * $ours" "CPU time, 1 record in 50 a creation or deletion" "$(seconds "$ours"), $((theirs / ours))x as fast" "5x" "jq: $(seconds "$theirs")"
judge "$peak <= 32 * 1024" "Peak memory" "$((peak / 1024)) MB" "32 MB"
generate 1
measure
judge "$peak <= 32 * 1024" "Peak memory, every record a creation or deletion" "$((peak / 1024)) MB, in $(seconds "$ours")" "32 MB"
