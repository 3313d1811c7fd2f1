# How a pod left its node, as the API, the Events and the audit log tell it.

# moved_off NAME NODE: that workload or catalog has a Ready pod on another node, and no pod's object is left on this one.
moved_off() {
    json_is "all(.spec.nodeName != \"$2\") and any($POD_READY and (.metadata.labels | .app // .[\"olm.catalogSource\"]) == \"$1\")" owned_by "$1"
}

# steps_are POD REASONS: the Events that tell of the pod's hand-over and deletion are these, in this order.
steps_are() {
    local steps
    steps=$(api "/api/v1/events?fieldSelector=involvedObject.name=$1" | jq -r '.items | sort_by(.metadata.resourceVersion | tonumber)
        | map(.reason | select(IN("Released", "ReleaseUndone", "Deleted", "ForceDeleted"))) | join(" ")')
    [[ $steps == "$2" ]] || { echo "the steps of $1 are: $steps" >&2 && return 1; }
}

# deleted_after_ready POD NAME: a controller first deleted that pod no sooner than NAME's other pod was Ready.
deleted_after_ready() {
    local deleted ready
    deleted=$(controller_writes delete pods | awk -v pod="$1" '$2 == pod && !seen++ { print substr($1, 1, 19) }')
    ready=$(owned_by "$2" | jq -r 'map(.status.conditions[] | select(.type == "Ready" and .status == "True").lastTransitionTime[:19]) | min // ""')
    [[ $deleted && $ready && ! $deleted < $ready ]] || { echo "$1 was deleted at $deleted, and replaced at $ready" >&2 && return 1; }
}

# replaced_first NAME NODE WORDS: the pod of note_pod was handed over, deleted once its replacement was Ready, and then removed.
# WORDS are the grounds for that: $CONFIRMED or $UNCONFIRMED.
export CONFIRMED='The agent has confirmed that it is stopped' UNCONFIRMED='it may still run'
replaced_first() {
    local old
    old=$(recall "$1") &&
        await moved_off "$1" "$2" &&
        await_event ForceDeleted "$old" &&
        prints "$3" events ForceDeleted "$old" &&
        await 10 steps_are "$old" 'Released Deleted ForceDeleted' &&
        deleted_after_ready "$old" "$1"
}
