# Required: an image of your own whose entrypoint is the unwedge binary.
image: ""
imagePullSecrets: []

# Required: the webhook configurations, as YAML text. It may use template actions, such as
# {{ .Release.Namespace }}. The Jobs may write these configurations and no others.
manifest: ""

# The integrations to switch on. With null, the program's own settings decide, or else all are on.
enable: null
# Labels for the configurations.
webhookLabels: {}
# Namespaces that every webhook skips.
ignoredNamespaces: []
# Also skips the release's namespace. Otherwise a pod webhook whose backend is down can refuse the very
# Job that is to remove it.
ignoreReleaseNamespace: true
# aks, eks, gke, k3s, kubeadm or openshift; detected if empty.
platform: ""
# How long to wait for the backend. Keep it below Helm's own --timeout.
timeout: 4m
# More flags for `unwedge register`, such as --prune.
extraArgs: []

# Set runAsUser to null on OpenShift, which assigns one.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  seccompProfile: {type: RuntimeDefault}
resources:
  requests: {cpu: 50m, memory: 64Mi}
nodeSelector: {}
tolerations: []
