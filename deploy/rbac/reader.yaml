# All that `check`, `snapshot`, `explain --cluster` and `guard` need. It allows no write, and no access to Secrets.
# For `check` alone, `list` is enough. Add the kind of any policy's parameter that is not named here.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unwedge-reader
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - mutatingwebhookconfigurations
      - validatingwebhookconfigurations
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps, endpoints, namespaces, nodes, pods, replicationcontrollers, serviceaccounts, services]
    verbs: [list, watch]
  - {apiGroups: [""], resources: [limitranges, persistentvolumeclaims, persistentvolumes, resourcequotas], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [ingressclasses, ingresses, networkpolicies], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [csidrivers, storageclasses], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [daemonsets, deployments, replicasets, statefulsets], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list, watch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kube-controller-manager, kube-scheduler]
    verbs: [list, watch]
  # Listed only where the program that they configure is installed.
  - {apiGroups: [cert-manager.io, certmanager.k8s.io], resources: [certificates, clusterissuers, issuers], verbs: [list, watch]}
  - {apiGroups: [karpenter.sh], resources: [nodepools, provisioners], verbs: [list, watch]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [gatewayclasses, gateways, httproutes], verbs: [list, watch]}
  - {apiGroups: [traefik.io, traefik.containo.us], resources: [ingressroutes], verbs: [list, watch]}
  - {apiGroups: [route.openshift.io], resources: [routes], verbs: [list, watch]}
  - {apiGroups: [networking.istio.io], resources: [virtualservices], verbs: [list, watch]}
  - {apiGroups: [projectcontour.io], resources: [httpproxies], verbs: [list, watch]}
  - {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [list, watch]}
  - {apiGroups: [isindir.github.com], resources: [sopssecrets], verbs: [list, watch]}
  - apiGroups: [external-secrets.io]
    resources: [clusterexternalsecrets, clustersecretstores, externalsecrets, secretstores]
    verbs: [list, watch]
  - {apiGroups: [bitnami.com], resources: [sealedsecrets], verbs: [list, watch]}
  - {apiGroups: [onepassword.com], resources: [onepassworditems], verbs: [list, watch]}
  - apiGroups: [secrets.hashicorp.com]
    resources: [vaultconnections, vaultdynamicsecrets, vaultpkisecrets, vaultstaticsecrets]
    verbs: [list, watch]
  - {apiGroups: [secrets-store.csi.x-k8s.io], resources: [secretproviderclasses], verbs: [list, watch]}
  - {apiGroups: [capsule.clastix.io], resources: [capsuleconfigurations], verbs: [list, watch]}
  - {apiGroups: [kyverno.io], resources: [clusterpolicies, policies, policyexceptions], verbs: [list, watch]}
  - apiGroups: [policies.kyverno.io]
    resources:
      - generatingpolicies
      - imagevalidatingpolicies
      - mutatingpolicies
      - validatingpolicies
      - namespacedgeneratingpolicies
      - namespacedimagevalidatingpolicies
      - namespacedmutatingpolicies
      - namespacedvalidatingpolicies
      - policyexceptions
    verbs: [list, watch]
  - {apiGroups: [templates.gatekeeper.sh], resources: [constrainttemplates], verbs: [list, watch]}
  # Each template defines a kind of constraint, so their names are not known beforehand.
  - {apiGroups: [constraints.gatekeeper.sh], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [mutations.gatekeeper.sh], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [expansion.gatekeeper.sh], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [config.gatekeeper.sh], resources: [configs], verbs: [list, watch]}
  - apiGroups: [policies.kubewarden.io]
    resources: [admissionpolicies, admissionpolicygroups, clusteradmissionpolicies, clusteradmissionpolicygroups, policyservers]
    verbs: [list, watch]
  - {apiGroups: [kubevirt.io], resources: [kubevirts], verbs: [list, watch]}
  - {apiGroups: [operator.tigera.io], resources: [installations], verbs: [list, watch]}
  - {apiGroups: [sources.knative.dev], resources: [sinkbindings], verbs: [list, watch]}
  # Evidence of failing calls. Without these, it is left out.
  - {apiGroups: [""], resources: [events], verbs: [list, watch]}
  - {nonResourceURLs: [/metrics], verbs: [get]}
