# Replaces ../../agent/agent.yaml.
cgroupRoot: /host/cgroup
metricsAddress: ":9478"
