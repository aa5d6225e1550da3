image: registry.example.com/policy:1.0
# Namespaces to leave alone, besides its own and kube-system.
skipNamespaces: []
