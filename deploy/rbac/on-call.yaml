# What a person needs for the runbook besides unwedge-reader. It is bound to nobody.
# Whoever may patch a webhook configuration can switch admission off: treat the holder as a cluster administrator.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unwedge-on-call
rules:
  # All of unwedge-rescuer and unwedge-events.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, patch]
  - apiGroups: [apps]
    resources: [daemonsets/status, deployments/status, replicasets/status, statefulsets/status]
    verbs: [patch]
  - {apiGroups: [batch], resources: [jobs/status], verbs: [patch]}
  - apiGroups: [""]
    resources: [namespaces/status, nodes/status, replicationcontrollers/status, services/status]
    verbs: [patch]
  - {apiGroups: [""], resources: [events], verbs: [create]}
  # What the guard never does: loosen a policy, and delete an orphan.
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
    verbs: [get, patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [delete]
