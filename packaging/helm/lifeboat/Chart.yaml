apiVersion: v2
name: lifeboat
description: A kubelet watchdog that moves pods off a lost node within seconds
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.25.0-0"
