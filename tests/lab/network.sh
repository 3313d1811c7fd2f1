# shellcheck shell=bash
# One bridge in a network namespace of its own, with no link to the outside. A second one, void, stays down, and so
# drops all that its ports send or receive.

hub_network() {
    ip netns add "$LAB_NAME.hub"
    net ip -batch - <<END
link set lo up
link add br0 address 02:00:0a:4d:00:01 type bridge
addr add $LAB_API/24 dev br0
link set br0 up
link add void type bridge
END
    ip netns exec "$LAB_NAME.hub" sysctl -qw net.ipv4.ip_forward=1 # for a node's answers to another node's pods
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
    # The first two chains stand in for kube-proxy, for the one Service that pods need. The rest is the unplugger's.
    ip netns exec "$LAB_NAME.$1" nft -f - <<END
table ip lab {
  chain pods { type nat hook prerouting priority -100; ip daddr 10.96.0.1 tcp dport 443 dnat to $LAB_API:6443; }
  chain host { type nat hook output priority -100; ip daddr 10.96.0.1 tcp dport 443 dnat to $LAB_API:6443; }
  set unplugged { type ifname; }
  chain from_pod { type filter hook prerouting priority -300; iifname @unplugged drop; }
  chain to_pod { type filter hook postrouting priority 0; oifname @unplugged drop; }
}
END
}

# Routes between the nodes' pods, and kube-proxy on each node. It leaves the kernel's conntrack settings alone.
services() {
    local node other
    cp "$LAB_DIR/admin.kubeconfig" "$LAB_DIR/shared/kube-proxy.kubeconfig"
    for node in $(nodes); do
        for other in $(nodes); do
            [[ $node == "$other" ]] || ip -n "$LAB_NAME.$node" route replace "10.78.${other#n}.0/24" via "10.77.0.1${other#n}"
        done
        on "$node" tee /etc/systemd/system/kube-proxy.service >/dev/null <<END
[Service]
ExecStart=/opt/k8s/bin/kube-proxy --kubeconfig /lab/kube-proxy.kubeconfig --proxy-mode nftables --oom-score-adj 0 \\
    --conntrack-max-per-core 0 --conntrack-tcp-timeout-close-wait 0 --conntrack-tcp-timeout-established 0
Restart=always
[Install]
WantedBy=multi-user.target
END
        on "$node" systemctl -q enable --now kube-proxy
    done
    for node in $(nodes); do wait_for "kube-proxy on $node" on "$node" nft list table ip kube-proxy; done
}

remove_networks() {
    local path
    for path in "/run/netns/$LAB_NAME".{hub,[nc][1-9]}; do
        [[ ! -e $path ]] || ip netns del "${path##*/}"
    done
}
