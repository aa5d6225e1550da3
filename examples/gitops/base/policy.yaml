apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: fleet
  namespace: flux-system
spec:
  interval: 5m
  url: https://git.example.com/team/fleet.git
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: policy
  namespace: flux-system
spec:
  interval: 5m
  releaseName: policy
  targetNamespace: policy
  install:
    createNamespace: true
  chart:
    spec:
      chart: addons/policy
      sourceRef: {kind: GitRepository, name: fleet}
  values:
    skipNamespaces: [mesh]
