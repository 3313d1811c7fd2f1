# The right to patch pods' status could give any pod another address, or open its readiness gates. This holds it to two
# writes: the end of a Job's pod, and the mark of `divertTraffic`. Needs Kubernetes 1.30.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: lifeboat-own-status}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/status]}
  matchConditions:
  - name: by-the-controller
    expression: request.userInfo.username == 'system:serviceaccount:lifeboat:lifeboat-controller'
  variables:
  - {name: new, expression: dyn(object)}
  - {name: old, expression: dyn(oldObject)}
  - name: ofJob
    expression: >-
      variables.old.metadata.?ownerReferences.orValue([]).exists(o, o.apiVersion == 'batch/v1' && o.kind == 'Job' && o.?controller.orValue(false))
  - name: endsJob
    expression: >-
      variables.ofJob && object.status.phase in ['Succeeded', 'Failed'] &&
      (object.status.phase == oldObject.status.phase || !(oldObject.status.phase in ['Succeeded', 'Failed']))
  - {name: lists, expression: "['containerStatuses', 'initContainerStatuses']"}
  # The fields that may differ. The API server keeps managedFields, and the rules below narrow the others.
  - name: open
    expression: >-
      {'metadata': ['managedFields', 'resourceVersion'], 'status': ['conditions'] + (variables.endsJob ? ['phase'] + variables.lists : [])}
  - {name: conditions, expression: "variables.new.status.?conditions.orValue([])"}
  - {name: oldConditions, expression: "variables.old.status.?conditions.orValue([])"}
  - {name: wasDiverted, expression: "variables.oldConditions.exists(c, c.type == 'Ready' && c.?reason.orValue('') == 'LifeboatNodeSilent')"}
  validations:
  - expression: >-
      variables.open.all(part, [variables.new[part], variables.old[part]].all(fields, fields.all(k,
      k in variables.open[part] || variables.new[part][?k] == variables.old[part][?k])))
    reason: Forbidden
    message: the controller may change only a pod's conditions, or end a Job's pod
  - expression: >-
      variables.oldConditions.all(old, variables.conditions.exists(c, c.type == old.type)) &&
      variables.conditions.all(c, c in variables.oldConditions || (variables.ofJob && c.type == 'DisruptionTarget') || (variables.endsJob ?
      c.type + '=' + c.status in ['Ready=False', 'ContainersReady=False'] :
      c.type == 'Ready' && (variables.wasDiverted || (c.status == 'False' && c.?reason.orValue('') == 'LifeboatNodeSilent'))))
    reason: Forbidden
    message: the controller may only set the conditions of a Job's end, or take a pod out of its Services and put that one back
  - expression: >-
      !variables.endsJob || variables.lists.all(list,
      variables.new.status[?list].orValue([]).map(s, s.name) == variables.old.status[?list].orValue([]).map(s, s.name) &&
      variables.new.status[?list].orValue([]).all(s, variables.old.status[list].exists(old, old.name == s.name && (s == old ||
      (has(s.state.terminated) && !has(old.state.terminated) &&
      [s, old].all(fields, fields.all(k, k in ['state', 'ready', 'started'] || s[?k] == old[?k])))))))
    reason: Forbidden
    message: the controller may only say that a container has ended
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: lifeboat-own-status}
spec:
  policyName: lifeboat-own-status
  validationActions: [Deny]
