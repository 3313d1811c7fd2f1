#!/usr/bin/env bats
# Stateful failover under a stopped kubelet: each kind of volume that moves, and each that must not.
# seconds: 290

load helpers
load helpers-endings
load helpers-services
load helpers-volumes

setup_file() {
    cluster_up 2
    stateful_up
    kubectl cordon n2 # the pods only prefer n1
    database db n1

    volume data-plain-0 '{csi: {driver: "plain.lab"}}'
    stateful_set plain n1
    volume data-raw-0 '{volumeMode: "Block"}'
    # shellcheck disable=SC2016
    stateful_set raw n1 '{volumeMounts: [], volumeDevices: [{name: "data", devicePath: "/dev/data"}], command: ["sh", "-c",
        "exec 3<>/dev/data; [ $NODE = n2 ] || printf from-n1 >&3; trap exit TERM; sleep inf & wait", "raw"]}'
    volume second
    kubectl -n olm create configmap settings --from-literal db.conf=1
    stateful_set several n1 '{volumeMounts: [{name: "data", mountPath: "/data", subPath: "a b"}, {name: "second", mountPath: "/second"},
        {name: "host", mountPath: "/certs", subPath: "ssl", readOnly: true}, {name: "settings", mountPath: "/db.conf", subPath: "db.conf"}]}' \
        '{spec: {volumes: [{name: "second", persistentVolumeClaim: {claimName: "second"}}, {name: "host", hostPath: {path: "/etc"}},
            {name: "settings", configMap: {name: "settings"}}]}}'
    volume of-deployment
    stateful_deployment deployed n1 of-deployment
    volume unattached '{csi: {driver: "plain.lab"}}'
    stateful_deployment unattached n1 unattached
    stateful_set pair n1
    stateful_deployment companion n1 data-pair-0
    another_driver ebs.csi.aws.com
    volume data-migrated-0 '{csi: null, awsElasticBlockStore: {volumeID: "aws://zone-a/vol-0db", fsType: "ext4"}}'
    ln "$CSI/data-migrated-0.img" "$CSI/vol-0db.img"
    stateful_set migrated n1

    volume data-lossy-0 '{volumeMode: "Block"}'
    # On n1 its disk has no room for what the pod writes last.
    on n1 sh -ec 'mkdir /run/tiny; mount -t tmpfs -o size=4k tmpfs /run/tiny; truncate -s 8M /run/tiny/disk
        mount --bind /run/tiny/disk /lab/csi/data-lossy-0.img'
    stateful_set lossy n1 '{volumeMounts: [], volumeDevices: [{name: "data", devicePath: "/dev/data"}],
        command: ["sh", "-c", "trap \"dd if=/dev/zero of=/dev/data bs=64k count=1; exit\" TERM; sleep inf & wait"]}'
    stateful_set failing n1 "{}" '{spec: {terminationGracePeriodSeconds: 0}}' # a plain deletion would remove it at once
    for name in hanging lying unpublished copied held lazy wedged sharing; do
        stateful_set $name n1 "{}" '{spec: {terminationGracePeriodSeconds: 2}}'
    done
    stateful_deployment neighbour n1 data-sharing-0 '{metadata: {labels: {"lifeboat.dev/failover": "false"}}}'
    stateful_set mimic n1 '{volumeMounts: [{name: "data", mountPath: "/data"},
        {name: "gates", readOnly: true, mountPath: "/volumes/kubernetes.io~csi/pv-data-plain-0/mount"}]}' \
        '{metadata: {labels: {"lifeboat.dev/failover": "false"}}}'
    volume data-opened-0 '{volumeMode: "Block"}'
    stateful_set opened n1 '{volumeMounts: [], volumeDevices: [{name: "data", devicePath: "/dev/data"}],
        command: ["sh", "-c", "trap exit TERM; sleep inf & wait"]}'
    stateful_set idle n1 '{image: "missing", imagePullPolicy: "Never"}'
    volume data-local-0 '{csi: null, hostPath: {path: "/tmp"}}'
    stateful_set local n1
    volume data-zonal-0 '{nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: "kubernetes.io/hostname", operator: "In", values: ["n1"]}]}]}}}'
    stateful_set zonal n1
    stateful_set only-true n1 "{}" "$OPT_IN"
    guarded n1 db plain lossy raw several deployed unattached pair companion migrated \
        failing hanging lying unpublished copied held opened lazy wedged sharing local zonal
    await prints ErrImageNeverPull pod idle-0 .status
    await ready_on app=mimic n1
    await ready_on app=only-true n1
    await ready_on app=neighbour n1
    neighbours_restart
    kubectl uncordon n2
}
teardown_file() {
    unwedge n1 || true
    cluster_down
}
teardown() {
    dump_volumes
    end_test
}

published() { echo "/var/lib/kubelet/pods/$(old_uid "$1")/volumes/kubernetes.io~csi/pv-data-$1-0/mount"; }
in_pod() { kubectl -n olm exec "$(pods "app=$1" "$POD_READY")" -- "${@:2}"; }

# namespace_with NAME: the file /run/hidden/NAME keeps a mount namespace that has that workload's volume at /mnt.
namespace_with() {
    on n1 sh -ec "touch /run/hidden/$1
        taskset -c 0 unshare --mount=/run/hidden/$1 --propagation slave sh -c 'mount --bind $(published "$1") /mnt; mount --make-private /mnt'"
}

# still_serves NAME: its old pod is not deleted, and runs.
still_serves() { untouched "$(pods "app=$1")" && has_processes n1 "$(old_uid "$1")"; }

lists_failing() {
    [[ $(lifeboat nodes n1) == *'Stranded stateful pods'*$'olm/failing-0\n    ReleaseFailed: the driver'*'Next: '*'lifeboat fenced n1'* ]]
}

@test "doctor finds the privileges, on the node and in the cluster" {
    prints 'stateful +ok +the agent can release volumes' on n1 lifeboat doctor
    prints 'stateful +ok +an agent can release the volumes of the stateful pods on 1 node$' lifeboat doctor
}

@test "the database serves on while its kubelet may still return" {
    csi_fault data-failing-0 unstage fail
    csi_fault data-hanging-0 unpublish hang
    csi_fault data-lying-0 unstage lie
    csi_fault data-unpublished-0 unpublish lie
    on n1 systemd-run -q --unit opener sh -c \
        'exec sleep inf </var/lib/kubelet/plugins/kubernetes.io/csi/volumeDevices/staging/pv-data-opened-0/device'
    wedge n1 wedged-0
    on n1 systemd-run -q --unit copier unshare -m --propagation slave sh -c "mount --bind $(published copied) /mnt; mount --make-private /mnt; exec sleep inf"
    # No unmount reaches this one's copies, although they are marked as shared.
    on n1 systemd-run -q --unit loner unshare -m sh -c 'mount --make-rshared /; exec sleep inf'
    on n1 cp /bin/sleep "$(published held)/scanner"
    on n1 systemd-run -q --unit scanner "$(published held)/scanner" inf
    on n1 sh -ec 'mkdir /run/hidden; mount -t tmpfs --make-private tmpfs /run/hidden'
    # A namespace that only a descriptor keeps has no mountinfo to read.
    namespace_with lazy
    on n1 systemd-run -q --unit hider -p Type=exec -p StandardInput=file:/run/hidden/lazy sleep inf
    on n1 umount -l /run/hidden/lazy
    rows_start db
    on n1 systemctl stop kubelet
    await teardown_is n1 db Releasable
    report_is n1 'any(.spec.protectedPods[]; .name == "db-0" and .as == "Stateful" and .held.reason == "AwaitingKubelet")'
    no_failed_request db
}

@test "then it moves with every acknowledged row, unstaged on the old node before it is staged on the new" {
    await ready_on app=db n2
    answers_now db
    has_every_row db
    [[ $(calls data-db-0) == 'n1 stage,n1 publish,n1 unpublish,n1 unstage,n2 stage,n2 publish' ]]
    prints 'database system was shut down' kubectl -n olm logs db-0
    no_processes n1 "$(old_uid db)"
    await_event VolumesReleased db-0
    await_event ForceDeleted db-0 'The agent has proved'
    await_event ReplacementReady db
    lab stop rows-db
}

@test "so does a volume whose driver neither stages nor attaches, although another pod mimics its path" {
    await ready_on app=plain n2
    [[ $(calls data-plain-0) == 'n1 publish,n1 unpublish,n2 publish' && $(in_pod plain cat /data/nodes) == $'n1\nn2' ]]
}

@test "and a raw block volume" {
    await ready_on app=raw n2
    [[ $(in_pod raw head -c 7 /dev/data) == from-n1 ]]
}

@test "and two volumes, one of them under a subPath" {
    await ready_on app=several n2
    [[ $(in_pod several cat /data/nodes) == $'n1\nn2' ]]
    left_no_trace several second
}

@test "no subPath of any kind is left, nor the kubelet's files for the volumes, and the host's own files are untouched" {
    lacks "$(old_uid several)/volume-subpaths" on n1 cat /proc/1/mountinfo
    lacks 'volume-subpaths|~csi/' on n1 find "/var/lib/kubelet/pods/$(old_uid several)" "/var/lib/kubelet/pods/$(old_uid raw)"
    lacks "pv-data-raw-0|$(printf second | sha256sum | cut -c -64)" on n1 find /var/lib/kubelet/plugins/kubernetes.io -maxdepth 4
    on n1 test -s /etc/ssl/openssl.cnf
}

@test "and a Deployment's, whose new pod is made only then, so that it needs no attach step" {
    for name in deployed unattached; do
        await ready_on app=$name n2
        [[ $(in_pod $name cat /data/nodes) == $'n1\nn2' ]]
    done
    [[ $(calls unattached) == 'n1 publish,n1 unpublish,n2 publish' ]]
}

@test "and one that two pods share, which is unstaged only after both are unpublished" {
    await ready_on app=pair n2
    await ready_on app=companion n2
    [[ $(calls data-pair-0) == 'n1 stage,n1 publish,n1 unpublish,n1 unstage,n2 stage,n2 publish' ]]
    [[ $(in_pod pair cat /data/nodes) == $'n1\nn1\nn2'* ]]
}

@test "and an in-tree volume that Kubernetes hands to a driver, which stages it in a folder of its own" {
    await ready_on app=migrated n2
    [[ $(calls vol-0db) == 'n1 stage,n1 publish,n1 unpublish,n1 unstage,n2 stage,n2 publish' ]]
}

@test "a pod that cannot move is held before anything is stopped, and says why" {
    await stranded n1 local NotReleasable 'volume data is local'
    await stranded n1 zonal NowhereToGo 'volumes cannot be reached'
    await stranded n1 sharing NotReleasable 'shares .*volume.*neighbour-'
    await stranded n1 copied NotReleasable '[(]sleep[)] has volume pv-data-copied-0 in its mount namespace, at /mnt'
    for name in local zonal sharing copied; do still_serves $name; done
}

@test "so is one whose raw device a process of the host has open" {
    await stranded n1 opened NotReleasable '[(]sleep[)] has volume pv-data-opened-0 open'
    still_serves opened
}

@test "so is one of which a file is only mapped, is under a loop device, or is in a namespace without a process" {
    local loop
    await stranded n1 held NotReleasable "process $(on n1 systemctl show -P MainPID scanner) [(]scanner[)] has volume pv-data-held-0 in use"
    loop=$(on n1 losetup --read-only --find --show "$(published held)/scanner")
    on n1 systemctl stop scanner
    await stranded n1 held NotReleasable "loop device $loop has volume pv-data-held-0 in use"
    namespace_with held
    on n1 losetup --detach "$loop"
    await stranded n1 held NotReleasable 'namespace file /run/hidden/held has volume pv-data-held-0'
    still_serves held
}

@test "so is one that runs no container, whose volume Kubernetes would detach once it was deleted" {
    await stranded n1 idle NotReleasable 'none of its containers runs'
    untouched idle-0
}

@test "so is one whose label is only true" {
    await stranded n1 only-true NotOptedIn
    await_event DeletionHeld only-true-0 'is not "stateful"'
    untouched only-true-0
}

@test "a pod does not start elsewhere while its release fails, and says why" {
    await stranded n1 failing ReleaseFailed 'staged.lab failed NodeUnstageVolume .*status 32 Output: the array is <busy> [(]'
    await stranded n1 hanging ReleaseFailed 'NodeUnpublishVolume has not ended'
    await stranded n1 lying ReleaseFailed 'driver staged.lab reports success, .* still mounted, at .*globalmount'
    await stranded n1 lazy ReleaseFailed 'superblock is still there'
    await stranded n1 wedged ReleaseFailed 'outlive SIGKILL'
    for name in failing hanging lying lazy wedged; do
        pod_is $name-0 '.spec.nodeName == "n1" and .metadata.deletionTimestamp != null'
        holds /api/v1/nodes/n1 "any(.status.volumesInUse[]; endswith(\"^data-$name-0\"))"
    done
    [[ $(calls data-wedged-0) == 'n1 stage,n1 publish' ]]
    await_event VolumeReleaseFailed failing-0 # Events are rationed, so on a busy node it may tell of an earlier step
}

@test "a raw device is flushed, and writes that are lost fail the release" {
    await_event VolumeReleaseFailed lossy-0 'volume pv-data-lossy-0 of the driver staged.lab cannot be flushed'
}

@test "a volume that is still published is not unstaged, whatever the driver says" {
    await stranded n1 unpublished ReleaseFailed 'still mounted, at .*/mount'
    [[ $(calls data-unpublished-0) == 'n1 stage,n1 publish' ]]
}

@test "nodes lists the stranded pods with their next steps, and so does the metric" {
    await lists_failing
    await prints 'lifeboat_stranded_pods\{node="n1",reason="ReleaseFailed"\} 6' controller_metrics
}

@test "fenced is refused while the agent is alive" {
    run lifeboat fenced n1
    [[ $status == 1 && $output == *'its agent sends heartbeats'* ]]
}

@test "each moves once its cause is gone" {
    csi_mend data-failing-0 unstage
    csi_mend data-hanging-0 unpublish
    csi_mend data-lying-0 unstage
    csi_mend data-unpublished-0 unpublish
    unwedge n1
    on n1 systemctl stop copier opener hider
    on n1 umount /run/hidden/held
    for name in failing hanging lying unpublished copied held opened lazy wedged; do await ready_on app=$name n2; done
}

@test "the kubelet returns to a node that was not rebooted, and cleans up after itself" {
    holds /api/v1/nodes/n1 ".status.nodeInfo.bootID == \"$(boot_id n1)\""
    on n1 systemctl start kubelet
    await_recovery
    await no_stateful_marks
    for name in plain raw several failing hanging lying copied lazy wedged; do
        runs_once $name
        await left_no_trace $name data-$name-0
        await on n1 test ! -e "/var/lib/kubelet/pods/$(old_uid $name)"
    done
    for name in local zonal sharing; do still_serves $name; done
    never_two_writers
}

@test "the database's file system is clean" {
    kubectl -n olm delete statefulset db
    await prints 'n2 unstage$' calls data-db-0
    await is_clean data-db-0
}
