# shellcheck shell=bash
# One bridge in a network namespace of its own, with no link to the outside.

hub_network() {
    ip netns add "$LAB_NAME.hub"
    net ip -batch - <<END
link set lo up
link add br0 address 02:00:0a:4d:00:01 type bridge
addr add $LAB_API/24 dev br0
link set br0 up
END
}

link_to_hub() { # NAME ADDRESS: the link is called NAME on the hub, and eth0 at the other end
    ip netns add "$LAB_NAME.$1"
    net ip link add "$1" type veth peer name eth0 netns "$LAB_NAME.$1"
    net ip link set "$1" master br0 up
    ip -n "$LAB_NAME.$1" -batch - <<END
link set lo up
link set eth0 up
addr add $2/24 dev eth0
route add default via $LAB_API
END
}

node_network() { # NODE
    local n=${1#n}
    link_to_hub "$1" "10.77.0.1$n"
    net ip route add "10.78.$n.0/24" via "10.77.0.1$n"
    ip netns exec "$LAB_NAME.$1" sysctl -qw net.ipv4.ip_forward=1
    # Stands in for kube-proxy, for the one Service that pods need.
    ip netns exec "$LAB_NAME.$1" nft -f - <<END
table ip lab {
  chain pods { type nat hook prerouting priority -100; ip daddr 10.96.0.1 tcp dport 443 dnat to $LAB_API:6443; }
  chain host { type nat hook output priority -100; ip daddr 10.96.0.1 tcp dport 443 dnat to $LAB_API:6443; }
}
END
}

remove_networks() {
    local path
    for path in "/run/netns/$LAB_NAME".{hub,[nc][1-9]}; do
        [[ ! -e $path ]] || ip netns del "${path##*/}"
    done
}
