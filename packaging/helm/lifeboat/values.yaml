# Lifeboat always runs in the namespace lifeboat, whichever one holds the release.
# "auto" follows the cluster's version and APIs.

image:
  repository: localhost/lifeboat
  tag: ""    # the chart's appVersion
  digest: "" # sha256:...; it takes precedence, and is the way to have a rebuilt image pulled
  pullPolicy: IfNotPresent
  pullSecrets: [] # names of Secrets in the namespace lifeboat

controller:
  config: {} # docs/configuration.md. divertTraffic: true also grants the rights that it needs.
  replicas: 2
  resources: {}
  nodeSelector: {}
  tolerations: [] # in addition to the default ones

agent:
  enabled: true # false if the agents run as a service on each host
  config: {}    # docs/configuration.md
  hooksDir: /etc/lifeboat/hooks.d # on the host; where /etc is read-only, use /var/lib/lifeboat/hooks.d
  maxUnavailable: 1 # how many nodes a rollout of broken agents may leave without one
  resources: {}
  nodeSelector: {}

stateful: false # the rights and privileges of stateful failover; the agent pods become privileged
openshift: auto # a SecurityContextConstraints, and the agent's SELinux type
pre130: auto    # before Kubernetes 1.30: no admission policies and no FlowSchemas
oldKernel: auto # SYS_ADMIN in place of BPF and PERFMON, before Linux 5.11; auto means on OpenShift 4.12
networkPolicy: false

monitoring:
  enabled: auto    # a PodMonitor and the alerts, for the Prometheus Operator
  agents: false    # opens port 9478 on each node, without authentication, and scrapes it
  dashboard: false # a ConfigMap for Grafana's sidecar
  runbookURL: ""   # where you publish docs/monitoring.md

uninstall:
  # Whether `helm uninstall` restores a webhook that Lifeboat has opened although its workload is still down. That webhook
  # then blocks what it matches. With false, or if it would block the uninstall itself, `helm uninstall` fails, and Lifeboat runs on.
  closeWebhooks: true
