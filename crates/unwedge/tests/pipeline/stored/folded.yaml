# Release 0.2.0 wrote baseline-0.2.0.json for this. It folded the budgets into one finding, and the stages into another.
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a, namespace: shop}, spec: {minAvailable: 1, selector: {matchLabels: {app: a}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: shop}, spec: {template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b, namespace: shop}, spec: {minAvailable: 1, selector: {matchLabels: {app: b}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: b, namespace: shop}, spec: {template: {metadata: {labels: {app: b}}, spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: c, namespace: shop}, spec: {minAvailable: 1, selector: {matchLabels: {app: c}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: c, namespace: shop}, spec: {template: {metadata: {labels: {app: c}}, spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: d, namespace: shop}, spec: {minAvailable: 1, selector: {matchLabels: {app: d}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: d, namespace: shop}, spec: {template: {metadata: {labels: {app: d}}, spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: e, namespace: shop}, spec: {minAvailable: 1, selector: {matchLabels: {app: e}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: e, namespace: shop}, spec: {template: {metadata: {labels: {app: e}}, spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: f, namespace: shop}, spec: {minAvailable: 1, selector: {matchLabels: {app: f}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: f, namespace: shop}, spec: {template: {metadata: {labels: {app: f}}, spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: g, namespace: shop}, spec: {minAvailable: 1, selector: {matchLabels: {app: g}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: g, namespace: shop}, spec: {template: {metadata: {labels: {app: g}}, spec: {containers: [{name: a, image: a}]}}}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: one, namespace: gate}
spec: {sourceRef: {kind: GitRepository, name: flux-system}, path: ./app, dependsOn: [{name: no-one}]}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: two, namespace: gate}
spec: {sourceRef: {kind: GitRepository, name: flux-system}, path: ./app, dependsOn: [{name: no-two}]}
