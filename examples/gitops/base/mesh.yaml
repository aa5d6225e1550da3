apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: mesh
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/team/fleet.git
    path: addons/mesh
  destination:
    server: https://kubernetes.default.svc
    namespace: mesh
  syncPolicy:
    syncOptions: [CreateNamespace=true]
