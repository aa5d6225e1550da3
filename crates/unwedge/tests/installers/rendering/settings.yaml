# The keys of argocd-cm. Rows share their settings where they can, since each change restarts the controller.

- row: kustomize.buildOptions do not enable Helm
  source: {path: .}
  files: &inflating
    kustomization.yaml: {helmGlobals: {chartHome: .}, helmCharts: [{name: chart, releaseName: own, namespace: shop}]}
  fails: --enable-helm
- row: kustomize.buildOptions do not lift the restriction
  source: {path: overlay}
  files: &above {overlay/kustomization.yaml: {resources: [../plain/a.yaml]}}
  fails: is not in or below
- row: kustomize.buildOptions enable Helm
  settings: &building
    kustomize.buildOptions: --enable-helm --load-restrictor LoadRestrictionsNone --enable-alpha-plugins --enable-exec
    kustomize.path.v5.0.0: kustomize
    kustomize.buildOptions.v5.0.0: --enable-helm
    application.resourceTrackingMethod: annotation
    application.instanceLabelKey: example.com/unused
    helm.valuesFileSchemes: https
  source: {path: .}
  files: *inflating
- {row: kustomize.buildOptions lift the restriction, settings: *building, source: {path: overlay}, files: *above}
- {row: kustomize.version, settings: *building, source: {path: overlay, kustomize: {version: v5.0.0}}}
- row: kustomize.kubeVersion and apiVersions
  settings: *building
  source: {path: ., kustomize: {kubeVersion: 1.30.0, apiVersions: [example.com/v1]}}
  files: *inflating
- row: helm.valuesFileSchemes
  settings: *building
  source: {path: chart, helm: {valueFiles: [THE_CHARTS/index.yaml]}}
  fails: is not allowed

- row: helm.enable
  settings: &disabled {helm.enable: "false", kustomize.enable: "false", jsonnet.enable: "false"}
  source: {path: chart, helm: {releaseName: own}}
  files: {chart/own.yaml: {object: own}}
- {row: kustomize.enable, settings: *disabled, source: {path: overlay}, files: {overlay/own.yaml: {object: own}}}
- {row: jsonnet.enable, settings: *disabled, source: {path: plain}, files: {plain/e.jsonnet: "{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: 'e'}}"}}

- row: resource.exclusions by default
  source: {path: plain}
  files: &kinds
    plain/lease.yaml: {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: a}}
    plain/account.yaml: {apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}
    plain/namespace.yaml: {apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {app.kubernetes.io/instance: own}}}
    plain/webhooks.yaml: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: a}}
    plain/definition.yaml:
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: things.example.org}
      spec: {group: example.org, scope: Cluster, names: {kind: Thing, plural: things}, versions: [{name: v1, served: true, storage: true}]}
- row: resource.exclusions
  settings: &excluding
    resource.exclusions: |
      - {apiGroups: ["admission*"], kinds: ["*"], clusters: ["https://kubernetes.*"]}
      - {apiGroups: [""], kinds: [ServiceAccount]}
      - {kinds: [ConfigMap], clusters: ["https://other.invalid"]}
    application.resourceTrackingMethod: label
    kustomize.buildOptions: --enable-managedby-label
  source: {path: plain}
  files: *kinds
- {row: application.resourceTrackingMethod, settings: *excluding, source: {path: chart}}
- {row: kustomize.buildOptions change the output, settings: *excluding, source: {path: overlay}, reported: the flag is not passed on}
- row: resource.inclusions
  settings: &including
    resource.inclusions: '[{apiGroups: ["", apps], kinds: [Namespace, Deployment]}]'
    application.resourceTrackingMethod: annotation+label
    application.instanceLabelKey: example.com/application
  source: {path: plain}
  files: *kinds
- {row: application.instanceLabelKey, settings: *including, source: {path: overlay}}
