#!/bin/bash
# The same stopped kubelet without Lifeboat. It takes eight minutes, so it runs only under --long.
# shellcheck source=tests/bench/lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=tests/bench/measure.bash
source "$(dirname "$0")/measure.bash"

PATIENCE=480

if ! long; then
    echo "The baseline without Lifeboat runs only under --long."
    exit
fi
cluster_up 3
olm_up ""
catalog main n1
old=$(catalog_pod main)
heading "Kubelet stopped, without Lifeboat"
began=$(now_ms) until=$((SECONDS + PATIENCE))
on n1 systemctl stop kubelet
await node_not_ready n1
row "Node not Ready" "$(seconds $(($(now_ms) - began)))"
await $PATIENCE pod_is "$old" '.metadata.deletionTimestamp != null'
row "Catalog pod Terminating" "$(seconds $(($(now_ms) - began)))"
if await $((until - SECONDS)) pod_created "$began" 2>/dev/null; then
    took=$(time_until pod_created "$began")
    row "Replacement created by the stand-in for old OLM" "$(seconds "$took")"
else
    row "Replacement created by the stand-in for old OLM" "none in $PATIENCE s"
fi
