# Where a source is, which tool renders it, and several sources.

- {row: path, source: {path: ./plain/}}
- {row: path is the root, source: {path: .}, files: {top.yaml: {object: top}}}
- {row: path is missing, source: {path: nowhere}, fails: does not exist}
- {row: path is absolute, source: {path: /plain}, fails: is absolute}
- {row: path is a file, source: {path: plain/a.yaml}, fails: not a directory}
- {row: path is not given, source: {}, fails: are required}
- {row: targetRevision is a branch, source: {path: plain, targetRevision: main}, afterTag: {plain/e.yaml: {object: e}}}
- {row: targetRevision is a tag, source: {path: plain, targetRevision: v1.0.0}, afterTag: {plain/e.yaml: {object: e}}}
- {row: name, sources: [{path: plain, name: first}]}
- {row: chart, source: {repoURL: THE_CHARTS, chart: chart, targetRevision: 1.0.0, helm: {valueFiles: [more/1.yaml]}}}
- {row: chart without a version, source: {repoURL: THE_CHARTS, chart: chart}, fails: targetRevision is required}
- {row: chart is empty, source: {chart: "", path: plain}}
- row: chart with a plugin
  source: {repoURL: THE_CHARTS, chart: chart, targetRevision: 1.0.0, plugin: {name: absent}}
  fails: could not find cmp-server
- row: plugin that is not there
  source: {path: plain, plugin: {name: absent, env: [{name: A, value: b}], parameters: [{name: c, string: d}]}}
  fails: could not find cmp-server
- {row: tagPrefix with a range, source: {path: plain, tagPrefix: a/, targetRevision: 1.*}, afterTag: {notes.txt: later}}
- {row: a misplaced field, source: {path: plain, recurse: true}}
- row: an unknown field
  source: {path: plain, directory: {recurse: true, disableExtensionFilter: true}}
  reported: later versions follow it

- row: tool for a chart beside a kustomization
  source: {path: chart}
  files: &both {chart/kustomization.yaml: {resources: [own.yaml]}, chart/own.yaml: {object: own}}
- {row: tool is named, source: {path: chart, helm: {releaseName: named}}, files: *both}
- {row: tool with empty options, source: {path: chart, helm: {valueFiles: []}}, files: *both}
- {row: tool with empty options among sources, sources: [{path: chart, helm: {valueFiles: []}}], files: *both}
- row: tool for a chart beside a capital Kustomization
  source: {path: chart}
  files: {chart/Kustomization: {resources: [own.yaml]}, chart/own.yaml: {object: own}}
- {row: tool is directory beside a kustomization, source: {path: overlay, directory: {include: "{web,more}.yaml"}}, files: {overlay/more.yaml: {object: more}}}
- {row: tool is directory with empty options, source: {path: overlay, directory: {recurse: false}}, files: {overlay/more.yaml: {object: more}}}
- {row: tool is Helm without a chart, source: {path: plain, helm: {releaseName: named}}, fails: Chart.yaml}
- {row: tool is kustomize without a kustomization, source: {path: plain, kustomize: {namePrefix: a-}}, fails: kustomization}
- {row: tool is named twice, source: {path: chart, helm: {releaseName: a}, directory: {recurse: true}}, fails: multiple application sources}
- {row: tool for a name that ends as a chart's, source: {path: plain}, files: {plain/HelmChart.yaml: {object: e}}, fails: Chart.yaml}

- row: overrides for all and for one
  source: {path: chart, helm: {releaseName: own, parameters: [{name: a, value: own}]}}
  files:
    chart/.argocd-source.yaml: {helm: {releaseName: all, parameters: [{name: b, value: all}]}}
    chart/.argocd-source-THE_APP.yaml: {helm: {releaseName: one}}
    chart/.argocd-source-other.yaml: {helm: {releaseName: other}}
- row: overrides remove with null
  source: {path: chart, helm: {valuesObject: {a: own, nested: {b: own}}}}
  files: {chart/.argocd-source.yaml: {helm: {valuesObject: {a: null}}}}
- row: overrides cannot move the source
  source: {path: chart, helm: {parameters: [{name: a, value: $ARGOCD_APP_SOURCE_PATH}]}}
  files: {chart/.argocd-source.yaml: {path: plain}}
- row: overrides name the tool
  source: {path: overlay}
  files: {overlay/.argocd-source.yaml: {kustomize: {images: ["web:2"]}}}
- row: overrides are broken
  source: {path: overlay}
  files: {overlay/.argocd-source.yaml: "kustomize: ["}
  fails: parsing source parameters

- {row: sources win over source, source: {path: overlay}, sources: [{path: plain}, {path: chart}]}
- row: sources repeat an object
  sources: [{path: plain}, {path: other}]
  files: {other/a.yaml: {object: a}}
- row: sources repeat an object of a chart that asks for kinds
  sources: [{path: chart}, {path: other}]
  files:
    other/seen.yaml: {object: seen}
    other/definition.yaml:
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: things.example.org}
      spec: {group: example.org, scope: Cluster, names: {kind: Thing, plural: things}, versions: [{name: v1, served: true, storage: true}]}
- row: ref lends from the root
  sources:
    - {path: chart, helm: {valueFiles: [$own/lent/THE_APP.yaml], fileParameters: [{name: b, path: $own/chart/note.txt}]}}
    - {ref: own}
  files: {lent/THE_APP.yaml: {a: lent}}
- {row: ref with a path, sources: [{path: chart, helm: {valueFiles: [$own/chart/more/1.yaml]}}, {ref: own, path: plain}]}
- {row: ref with an empty path, sources: [{path: chart}, {ref: own, path: ""}], files: {top.yaml: {object: top}}}
- {row: ref with a chart, sources: [{repoURL: THE_CHARTS, chart: chart, targetRevision: 1.0.0, ref: own}, {path: plain}]}
- row: ref at a tag
  sources:
    - {repoURL: THE_CHARTS, chart: chart, targetRevision: 1.0.0, helm: {valueFiles: [$own/chart/more/1.yaml]}}
    - {ref: own, targetRevision: v1.0.0}
  afterTag: {chart/more/1.yaml: {a: later}}
- {row: ref with a pattern, sources: [{path: chart, helm: {valueFiles: [$own/chart/more/*.yaml]}}, {ref: own}]}
- row: ref to a chart lends nothing
  sources: [{path: chart, helm: {valueFiles: [$own/more/1.yaml]}}, {repoURL: THE_CHARTS, chart: chart, targetRevision: 1.0.0, ref: own}]
  fails: Helm charts are not
- {row: ref is unknown, sources: [{path: chart, helm: {valueFiles: [$other/a.yaml]}}, {ref: own}], fails: source referenced}
- {row: ref is repeated, sources: [{path: chart}, {ref: own}, {ref: own}], fails: same `ref` key}
- {row: ref has a dot, sources: [{path: chart}, {ref: o.wn}], fails: special characters}
- row: ref is taken for any name that starts with a variable
  sources: [{path: chart, helm: {valueFiles: [$ARGOCD_APP_NAME.yaml]}}, {ref: own}]
  files: {chart/THE_APP.yaml: {a: named}}
  fails: source referenced

# No hydrator runs here, so the row commits what one would.
- row: sourceHydrator
  source: {path: plain}
  sourceHydrator:
    drySource: {repoURL: THE_REPOSITORY, targetRevision: HEAD, path: dry, kustomize: {namePrefix: wet-}}
    syncSource: {targetBranch: main, path: hydrated}
    hydrateTo: {targetBranch: next}
  files:
    dry/kustomization.yaml: {resources: [a.yaml]}
    dry/a.yaml: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
    hydrated/manifest.yaml: {apiVersion: v1, kind: ConfigMap, metadata: {name: wet-a}}
