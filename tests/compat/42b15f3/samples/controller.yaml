fastHeartbeat: 1.5s
slowHeartbeat: 60s
agentTimeout: 10s
leaseLateAfter: 12s
leaseTimeout: 14s
notReadyTimeout: 10s
terminatingTimeout: 10s
minHealthyPercent: 50
forgetDownAfter: 5m
deleteBurst: 20
deleteInterval: 100ms
replacementTimeout: 30s
replacementReadyTimeout: 3m
plannedShutdownTimeout: 20m
protectCatalogOperator: true
protect:
- namespace: shop
  matchLabels: {app: storefront}
markCatalogPods: true
detectLoops: true
loopThreshold: 3
loopWindow: 30m
dryRun: false
metricsAddress: ":9479"
