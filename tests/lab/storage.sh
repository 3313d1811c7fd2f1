# shellcheck shell=bash
# CSI drivers on loop devices: see csi/driver.

storage() {
    local node
    cp -r "$HERE/csi" "$LAB_DIR/shared/"
    protoc -I "$LAB_DIR/shared/csi" --python_out "$LAB_DIR/shared/csi" csi.proto
    : >"$LAB_DIR/shared/csi/calls"
    api /apis/storage.k8s.io/v1/csidrivers -H 'Content-Type: application/json' -o /dev/null \
        -d '{"metadata": {"name": "plain.lab"}, "spec": {"attachRequired": false}}'
    spawn attacher "$HERE/csi/attacher" "http://$LAB_PROXY"
    for node in $(nodes); do
        printf '[Service]\nExecStart=/lab/csi/driver\n[Install]\nWantedBy=multi-user.target\n' |
            on "$node" tee /etc/systemd/system/csi-driver.service >/dev/null
        on "$node" systemctl -q enable --now csi-driver
    done
    for node in $(nodes); do wait_for "the CSI drivers on $node" has_drivers "$node"; done
}

has_drivers() { api "/apis/storage.k8s.io/v1/csinodes/$1" | jq -e '.spec.drivers | length == 2'; }

# Those whose file is in this lab's own file system, and no others.
detach_loops() {
    local lab_device loop device
    lab_device=$(mountpoint -d "$LAB_DIR") || return 0
    while read -r loop device; do
        if [[ $device == "$lab_device" ]]; then losetup --detach "$loop" || true; fi
    done < <(losetup --noheadings --output NAME,BACK-MAJ:MIN)
}
