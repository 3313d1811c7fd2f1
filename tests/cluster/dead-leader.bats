#!/usr/bin/env bats
# A controller dies at the worst moment of a hand-over: while a catalog's label is off.
# seconds: 110

load helpers
load helpers-endings

setup_file() {
    LAB_NODE_GRACE=20m cluster_up 2 # so that the old pods stay Ready
    lifeboat_up
}
teardown_file() { cluster_down; }
teardown() { end_test; }

has_label() { pod_is "$(recall "$1")" ".metadata.labels[\"olm.catalogSource\"] == \"$1\""; }
label_is_off() { pod_is "$(recall "$1")" '.metadata.labels["olm.catalogSource"] == null'; }

# killed_with_label_off CATALOG: while OLM is down, the label stays off for long enough to be seen.
killed_with_label_off() {
    await label_is_off "$1"
    controller_stop c1 KILL
    label_is_off "$1"
}

@test "a controller is killed while a catalog's label is off, and the next one puts it back" {
    rare_image n1
    meanwhile deployment web n1 "$OPT_IN * {spec: {containers: [{name: \"main\", image: \"$RARE_IMAGE\"}]}}"
    meanwhile catalog main n1
    meanwhile catalog rare n1 "{image: \"$RARE_IMAGE\"}"
    all_done
    for name in web main rare; do note_pod $name n1; done
    olm_down
    on n1 systemctl stop kubelet
    killed_with_label_off main
    controller_start
    await has_label main
    untouched "$(recall main)"
    has_processes n1 "$(recall main-uid)"
}

@test "and moves the catalog once OLM is back" {
    olm_up
    await moved_off main n1
    await settled main 1
    no_processes n1 "$(recall main-uid)"
}

@test "uninstall undoes each hand-over, also of a catalog whose label is off" {
    await json_is 'length == 2' owned_by rare
    lifeboat pause
    await settled rare 1
    olm_down
    lifeboat resume
    await released "$(recall web)"
    killed_with_label_off rare

    prints "done pod/olm/$(recall web): give it back" lifeboat uninstall
    has_label rare
    olm_up
    for name in web rare; do
        await settled $name 1
        untouched "$(recall $name)"
    done
}
