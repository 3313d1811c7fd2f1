# From [CatalogSourceList, PodList] to what OLM would do, one step on each line:
# "delete NAMESPACE POD_NAME", "create NAMESPACE POD_JSON" or "redial NAMESPACE CATALOG_NAME".
#
# As in OLM up to v0.28, a catalog is healthy while one pod has its Service's labels, its image and the right
# olm.pod-spec-hash. That pod's phase, node and deletionTimestamp do not count, and a second pod is left alone. If there is
# none, each pod with the label olm.catalogSource is deleted with 1 s of grace, and a new one is created without waiting.
#
# spec.updateStrategy.registryPoll  the operator keeps its connection, even a dead one, when it recreates the pod
# spec.grpcPodConfig                nodeSelector, tolerations, affinity and priorityClassName, as in OLM
# spec.updateStrategy               if it is {}, keeps an update pod too; OLM's lives only for the length of a poll
# spec.standIn.oldStyle             as before v0.21: controller is false, and there is no safe-to-evict annotation
# spec.standIn.pod                  merged into each pod. A change to the pod's spec changes the hash, and so replaces the pod.

def hash: reduce (tojson | explode[]) as $byte (0; (. * 31 + $byte) % 4294967291) | tostring;

# The labels that a catalog's Service selects.
def service_labels: {"olm.catalogSource": .metadata.name} + if .spec.standIn.oldStyle then {} else {"olm.managed": "true"} end;

def labelled($labels): select(.metadata.labels | . + $labels == .);

def pod($labels):
  (.spec.standIn.oldStyle // false) as $old
  | {
      apiVersion: "v1",
      kind: "Pod",
      metadata: {
        generateName: "\(.metadata.name)-",
        labels: (service_labels + $labels),
        annotations: (if $old then {} else {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"} end),
        ownerReferences: [{
          apiVersion: "operators.coreos.com/v1alpha1", kind: "CatalogSource",
          name: .metadata.name, uid: .metadata.uid, controller: ($old | not), blockOwnerDeletion: false
        }]
      },
      spec: ({
        containers: [{name: "registry-server", image: .spec.image}],
        nodeSelector: {"kubernetes.io/os": "linux"},
        automountServiceAccountToken: false
      } + .spec.grpcPodConfig)
    } * (.spec.standIn.pod // {})
  | .metadata.labels["olm.pod-spec-hash"] = (.spec | hash);

# One pod with the right labels, image and hash makes a catalog healthy. Its phase and its deletionTimestamp do not count.
def serving_steps($pods):
  pod({}) as $wanted
  | (service_labels + ($wanted.metadata.labels | {"olm.pod-spec-hash"})) as $labels
  | select(any($pods[] | labelled($labels); .spec.containers[0].image == $wanted.spec.containers[0].image) | not)
  | .metadata.name as $name
  | ($pods[] | labelled({"olm.catalogSource": $name}) | ["delete", .metadata.name]),
    ["create", ($wanted | tojson)],
    (select(.spec.updateStrategy.registryPoll | not) | ["redial", $name]);

def update_steps($pods):
  {"catalogsource.operators.coreos.com/update": .metadata.name} as $labels
  | select(.spec.updateStrategy == {} and ([$pods[] | labelled($labels)] == []))
  | ["create", (pod($labels + {"olm.catalogSource": ""}) | tojson)];

.[1].items as $all_pods
| .[0].items[]
| select(.metadata.deletionTimestamp | not)
| .metadata.namespace as $namespace
| [$all_pods[] | select(.metadata.namespace == $namespace)] as $pods
| serving_steps($pods), update_steps($pods)
| "\(.[0]) \($namespace) \(.[1])"
