# shellcheck shell=bash
# Shared by ./dev and its parts, which all run in the root of the checkout.

export LIFEBOAT_CACHE=${LIFEBOAT_CACHE:-/var/cache/lifeboat-dev}
export LIFEBOAT_RUN=${LIFEBOAT_RUN:-$EPOCHREALTIME} # the same in a command and in all that it starts
export PATH=$PATH:/usr/sbin:/sbin

say() { echo "dev: $*" >&2; }

die() {
    say "$@"
    exit 1
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        command -v sudo >/dev/null || die "$1 needs root, and there is no sudo"
        sudo -E env "PATH=$PATH" "$@"
    fi
}

# lock_cache: waits until no other script is filling the cache, and keeps them out until this one ends.
lock_cache() {
    local lock
    [[ -d $LIFEBOAT_CACHE ]] || as_root mkdir -p "$LIFEBOAT_CACHE"
    exec {lock}<"$LIFEBOAT_CACHE"
    flock "$lock"
}

# with_lab CMD: runs CMD as root, once Kubernetes is there and the machine is known to be able to run the lab.
with_lab() {
    LAB_K8S=${LAB_K8S:-$(as_root scripts/install-kubernetes 1.34.3)} || return
    export LAB_K8S
    as_root tests/lab/lab check && as_root "$@"
}

# machine_of ARCH: the kernel's name for an architecture that Debian and OCI call amd64 or arm64.
machine_of() {
    case $1 in
    amd64) echo x86_64 ;;
    arm64) echo aarch64 ;;
    *) die "\"$1\" is neither amd64 nor arm64" ;;
    esac
}
