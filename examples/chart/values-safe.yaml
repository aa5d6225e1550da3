# For a release in the namespace gate.
skipNamespaces: [gate]
