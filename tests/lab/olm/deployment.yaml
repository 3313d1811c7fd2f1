# The stand-in as a pod, labelled as OLM's catalog operator is. It borrows bash, curl, gojq and Python from its node.
apiVersion: apps/v1
kind: Deployment
metadata: {name: catalog-operator, namespace: olm}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: catalog-operator}}
  template:
    metadata: {labels: {app: catalog-operator}}
    spec:
      serviceAccountName: catalog-operator
      terminationGracePeriodSeconds: 2
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [NODE]}]}
      containers:
      - name: catalog-operator
        image: localhost/busybox:lab
        command: [/usr/bin/bash, /olm/stand-in, "https://10.96.0.1", /var/run/secrets/kubernetes.io/serviceaccount, /recreated]
        readinessProbe: {tcpSocket: {port: 8081}, periodSeconds: 1}
        env: [{name: PATH, value: "/usr/bin:/bin"}]
        volumeMounts:
        - {name: olm, mountPath: /olm, readOnly: true}
        - {name: usr, mountPath: /usr, readOnly: true}
        - {name: lib, mountPath: /lib, readOnly: true}
        - {name: lib64, mountPath: /lib64, readOnly: true}
      volumes:
      - {name: olm, hostPath: {path: /lab/olm}}
      - {name: usr, hostPath: {path: /usr}}
      - {name: lib, hostPath: {path: /lib}}
      - {name: lib64, hostPath: {path: /lib64}}
---
apiVersion: v1
kind: Service
metadata: {name: catalog-operator, namespace: olm}
spec:
  selector: {app: catalog-operator}
  ports: [{port: 80, targetPort: 8081}]
