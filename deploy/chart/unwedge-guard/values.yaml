image:
  # No image is published: build the Containerfile, and push it where your nodes can pull it.
  repository: localhost/unwedge
  # The chart's appVersion, if empty.
  tag: ""
  pullSecrets: []

rescue:
  # Also grants the right to patch webhook configurations.
  enabled: false
  after: 2m
  timeout: 15m
  # Namespaces that a cut may reach besides the backend's and the platform's, such as the network plugin's.
  allowNamespaces: []

# Lets the guard start while the network plugin is down. /metrics and /report are then open on the node's address.
hostNetwork: true
port: 9683

# The API server's own address. Set it so that the guard does not depend on kube-proxy.
apiServer:
  host: ""
  port: 443

replicas: 1
priorityClassName: system-cluster-critical
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists}
  - {key: node.kubernetes.io/network-unavailable, operator: Exists}
  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
  - {key: CriticalAddonsOnly, operator: Exists}
resources:
  requests: {cpu: 20m, memory: 64Mi}
  limits: {memory: 512Mi}
podAnnotations: {}
extraArgs: []
# More rules for the reading role, such as for the kind of a policy's parameter.
extraRules: []
