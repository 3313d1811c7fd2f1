# The keys that 42b15f3 did not have.
cordonedStopTimeout: 30s
statefulAfter: 30s
reconnectCatalogOperator: true
makeBeforeBreak: false
probeNodes: true
divertTraffic: true
repairNodes: true
protect:
- namespace: shop
- matchExpressions: [{key: tier, operator: In, values: [web, api]}]
