# The fields under `kustomize`.

- {row: kustomize by default, source: {path: overlay}}
- row: kustomize.namePrefix, nameSuffix and namespace
  source: {path: overlay, kustomize: {namePrefix: a-, nameSuffix: -z, namespace: other}}
  files: &named {overlay/kustomization.yaml: {resources: [web.yaml], namePrefix: own-, nameSuffix: -own, namespace: own}}
- {row: kustomize.namespace is empty, source: {path: overlay, kustomize: {namePrefix: "", nameSuffix: -z, namespace: ""}}, files: *named}

- {row: kustomize.images, source: {path: overlay, kustomize: {images: ["web=host:5000/$ARGOCD_APP_NAME", "proxy:2@sha256:abc"]}}}
- row: kustomize.images replace an entry
  source: {path: overlay, kustomize: {images: ["web:3"]}}
  files: &images {overlay/kustomization.yaml: {resources: [web.yaml], images: [{name: web, newName: own, newTag: "2"}, {name: proxy, newName: other, newTag: "2"}]}}
- {row: kustomize.images keep a part, source: {path: overlay, kustomize: {images: ["web=*:3", "proxy=new:*"]}}, files: *images}
- {row: kustomize.images are sorted, source: {path: overlay, kustomize: {images: ["own:9"]}}, files: *images}
- {row: kustomize.images repeat a name, source: {path: overlay, kustomize: {images: ["web=other:2", "web:3"]}}}
- {row: kustomize.images change nothing, source: {path: overlay, kustomize: {images: [web]}}, fails: invalid format}
- row: kustomize.replicas
  source: {path: overlay, kustomize: {replicas: [{name: web, count: "3"}]}}
  files: {overlay/kustomization.yaml: {resources: [web.yaml], replicas: [{name: web, count: 2}]}}
- {row: kustomize.replicas of zero, source: {path: overlay, kustomize: {replicas: [{name: web, count: 0}]}}}
- {row: kustomize.replicas are no number, source: {path: overlay, kustomize: {replicas: [{name: web, count: many}]}}, fails: expected integer}

- {row: kustomize.commonLabels, source: {path: overlay, kustomize: {commonLabels: {a: $ARGOCD_APP_NAME}}}}
- row: kustomize.commonLabels meet the kustomization's
  source: {path: overlay, kustomize: {commonLabels: {a: new}}}
  files: &common {overlay/kustomization.yaml: {resources: [web.yaml], commonLabels: {a: own, b: own}, commonAnnotations: {a: own, b: own}}}
  fails: already in kustomization
- {row: kustomize.forceCommonLabels, source: {path: overlay, kustomize: {commonLabels: {a: new}, forceCommonLabels: true}}, files: *common}
- {row: kustomize.labelWithoutSelector, source: {path: overlay, kustomize: {commonLabels: {a: new, c: new}, labelWithoutSelector: true}}, files: *common}
- row: kustomize.labelWithoutSelector meets the kustomization's
  source: {path: overlay, kustomize: {commonLabels: {a: new}, labelWithoutSelector: true}}
  files: &labels {overlay/kustomization.yaml: {resources: [web.yaml], labels: [{pairs: {a: own, b: own}}]}}
  fails: already in kustomization
- row: kustomize.labelWithoutSelector by force
  source: {path: overlay, kustomize: {commonLabels: {a: new}, labelWithoutSelector: true, forceCommonLabels: true}}
  files: *labels
- row: kustomize.labelIncludeTemplates
  source: {path: overlay, kustomize: {commonLabels: {a: new}, labelWithoutSelector: true, labelIncludeTemplates: true}}
  files: *labels
- row: kustomize.labelIncludeTemplates alone
  source: {path: overlay, kustomize: {commonLabels: {a: new}, labelIncludeTemplates: true}}
  fails: without-selector
- {row: kustomize.commonAnnotations, source: {path: overlay, kustomize: {commonAnnotations: {c: "$ARGOCD_APP_NAME: b"}}}, files: *common}
- {row: kustomize.commonAnnotationsEnvsubst, source: {path: overlay, kustomize: {commonAnnotations: {c: $ARGOCD_APP_NAME}, commonAnnotationsEnvsubst: true}}}
- {row: kustomize.commonAnnotations meet the kustomization's, source: {path: overlay, kustomize: {commonAnnotations: {a: new}}}, files: *common, fails: already in kustomization}
- {row: kustomize.forceCommonAnnotations, source: {path: overlay, kustomize: {commonAnnotations: {a: new}, forceCommonAnnotations: true}}, files: *common}

- row: kustomize.patches
  source:
    path: overlay
    kustomize:
      patches:
        - {target: {group: apps, version: v1, kind: Deployment, name: web}, patch: "- {op: add, path: /spec/replicas, value: 4}"}
        - {target: {labelSelector: a=b}, patch: "- {op: add, path: /spec/replicas, value: 5}"}
        - {target: {kind: Deployment}, patch: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: new}}", options: {allowNameChange: true}}
- row: kustomize.patches from a file
  source: {path: overlay, kustomize: {patches: [{path: patch.yaml}]}}
  files: {overlay/patch.yaml: &patch {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 4}}}
- row: kustomize.patches from a file above
  source: {path: overlay, kustomize: {patches: [{path: ../patch.yaml}]}}
  files: {patch.yaml: *patch}
  fails: is not in or below
- row: kustomize.components
  source: {path: overlay, kustomize: {components: [../first]}}
  files:
    first/kustomization.yaml: &first {apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, replicas: [{name: web, count: 2}]}
- row: kustomize.components repeat one
  source: {path: overlay, kustomize: {components: [../first]}}
  files:
    overlay/kustomization.yaml: {resources: [web.yaml], components: [../first, ../second]}
    first/kustomization.yaml: *first
    second/kustomization.yaml: {apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, replicas: [{name: web, count: 3}]}
- {row: kustomize.components lack one, source: {path: overlay, kustomize: {components: [../absent]}}, fails: absent}
- row: kustomize.ignoreMissingComponents
  source: {path: overlay, kustomize: {components: [../absent, ../first], ignoreMissingComponents: true}}
  files: {first/kustomization.yaml: *first}
- {row: kustomize.version is not registered, source: {path: overlay, kustomize: {version: v5.0.0}}, fails: not registered}
