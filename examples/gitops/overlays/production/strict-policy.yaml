# In production the mesh gets no exemption. Now each add-on must approve the other's pod.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: policy
  namespace: flux-system
spec:
  values:
    skipNamespaces: []
