# From [CatalogSourceList, PodList] to a line "NAMESPACE UNPOLLED POD" for each pod that should exist and does not.
# UNPOLLED is the catalog's name, or "-" if it has spec.updateStrategy.registryPoll.
#
# spec.grpcPodConfig              nodeSelector, tolerations, affinity and priorityClassName, as in OLM
# spec.updateStrategy             if it is {}, keeps an update pod too; OLM's lives only for the length of a poll
# spec.standIn.oldStyle           as before v0.21: controller is false, and there is no safe-to-evict annotation
# spec.standIn.pod                merged into each pod

def pod($labels):
  (.spec.standIn.oldStyle // false) as $old
  | {
      apiVersion: "v1",
      kind: "Pod",
      metadata: {
        generateName: "\(.metadata.name)-",
        labels: ($labels + if $old then {} else {"olm.managed": "true"} end),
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
    } * (.spec.standIn.pod // {});

.[1].items as $pods
| .[0].items[]
| select(.metadata.deletionTimestamp | not)
| .metadata as $catalog
| ({"olm.catalogSource": $catalog.name},
   (select(.spec.updateStrategy == {}) | {"olm.catalogSource": "", "catalogsource.operators.coreos.com/update": $catalog.name})
  ) as $labels
| select(any($pods[].metadata; .namespace == $catalog.namespace and .labels + $labels == .labels) | not)
| "\($catalog.namespace) \(if .spec.updateStrategy.registryPoll then "-" else $catalog.name end) \(pod($labels) | tojson)"
