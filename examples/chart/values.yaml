image: registry.example.com/gate:1.0
failurePolicy: Fail
# Conditions that a request must meet for the webhook to be called.
matchConditions: []
# Namespaces that the webhook leaves alone, besides kube-system.
skipNamespaces: []
