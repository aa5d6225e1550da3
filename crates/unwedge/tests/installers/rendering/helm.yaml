# The fields under `helm`, and the build environment.

- {row: helm by default, source: {path: chart}}
- {row: helm.releaseName and namespace, source: {path: chart, helm: {releaseName: own, namespace: other}}}
- {row: helm.namespace is empty, source: {path: chart, helm: {releaseName: "", namespace: "", skipTests: true}}}
- {row: helm.values, source: {path: chart, helm: {valueFiles: [more/1.yaml], values: "a: text\nnested: {b: null}"}}}
- {row: helm.valuesObject wins over values, source: {path: chart, helm: {values: "b: text", valuesObject: {a: object}}}}
- {row: helm.values is no map, source: {path: chart, helm: {values: "- a"}}, fails: failed to parse}

- row: helm.valueFiles in order
  source: {path: chart, helm: {valueFiles: [more/2.yaml, ../up.yaml, /chart/more/1.yaml]}}
  files: {up.yaml: {up: true}}
- {row: helm.valueFiles repeat one, source: {path: chart, helm: {valueFiles: [more/1.yaml, more/2.yaml, ./more/1.yaml]}}}
- {row: helm.valueFiles with a variable, source: {path: chart, helm: {valueFiles: [$ARGOCD_APP_NAME.yaml]}}, files: {chart/THE_APP.yaml: {a: named}}}
- {row: helm.valueFiles lack one, source: {path: chart, helm: {valueFiles: [absent.yaml]}}, fails: no such file}
- {row: helm.valueFiles with a pattern, source: {path: chart, helm: {valueFiles: [more/*.yaml]}}}
- {row: helm.valueFiles with a deep pattern, source: {path: chart, helm: {valueFiles: ["more/**/*.yaml"]}}}
- {row: helm.valueFiles with a class and a choice, source: {path: chart, helm: {valueFiles: ["m?re/[^2].{yaml,yml}"]}}}
- {row: helm.valueFiles name what a pattern matches, source: {path: chart, helm: {valueFiles: [more/*.yaml, more/1.yaml]}}}
- {row: helm.valueFiles with a pattern that matches nothing, source: {path: chart, helm: {valueFiles: [absent/*.yaml]}}, fails: matched no files}
- row: helm.valueFiles with a pattern in a downloaded chart
  source: {repoURL: THE_CHARTS, chart: chart, targetRevision: 1.0.0, helm: {valueFiles: [more/*.yaml], ignoreMissingValueFiles: true}}
- row: helm.valueFiles at an address
  source: {path: chart, helm: {valueFiles: [THE_CHARTS/index.yaml]}}
  reported: values are not downloaded
- row: helm.ignoreMissingValueFiles
  source: {path: chart, helm: {valueFiles: [absent.yaml, absent/*.yaml, more/1.yaml], ignoreMissingValueFiles: true}}
- row: helm.ignoreMissingValueFiles with a pattern that matches
  source: {path: chart, helm: {valueFiles: [more/*.yaml], ignoreMissingValueFiles: true}}
- row: helm.ignoreMissingValueFiles outside the repository
  source: {path: chart, helm: {valueFiles: [../../absent.yaml], ignoreMissingValueFiles: true}}
  fails: outside repository root

- row: helm.parameters
  source:
    path: chart
    helm:
      valuesObject: {a: object}
      parameters:
        - {name: a, value: "1"}
        - {name: b, value: "true", forceString: true}
        - {name: b, value: "false"}
        - {name: c, value: 'x,y\,z'}
        - {name: d, value: "{x,y}"}
        - {name: 'e.f\.g', value: "007"}
        - {name: "list[1]", value: other}
        - {name: nested.b, value: "null"}
- {row: helm.parameters without a value, source: {path: chart, helm: {parameters: [{name: a}]}}}
- row: helm.parameters repeat a name
  source: {path: chart, helm: {parameters: [{name: "e[0]", value: "{x,y}"}, {name: "e[0]", value: z}, {name: a, value: x}, {name: a, value: z}]}}
- {row: helm.fileParameters, source: {path: chart, helm: {fileParameters: [{name: nested.b, path: note.txt}]}}}
- row: helm.fileParameters win over parameters
  source: {path: chart, helm: {parameters: [{name: a, value: set}], fileParameters: [{name: a, path: note.txt}]}}
- row: helm.fileParameters in a downloaded chart
  source: {repoURL: THE_CHARTS, chart: chart, targetRevision: 1.0.0, helm: {fileParameters: [{name: a, path: note.txt}]}}
  reported: only files of a checkout are read
- row: helm.fileParameters into a list
  source: {path: chart, helm: {fileParameters: [{name: "list[0]", path: note.txt}]}}
  reported: the list would have to be merged
- row: helm.fileParameters lack a file
  source: {path: chart, helm: {ignoreMissingValueFiles: true, fileParameters: [{name: a, path: absent.txt}]}}
  fails: no such file

- row: environment
  source:
    path: chart
    targetRevision: main
    helm:
      parameters:
        - {name: a, value: "$ARGOCD_APP_NAME ${ARGOCD_APP_NAMESPACE} $ARGOCD_APP_PROJECT_NAME"}
        - {name: b, value: "$ARGOCD_APP_SOURCE_PATH $ARGOCD_APP_SOURCE_REPO_URL $ARGOCD_APP_SOURCE_TARGET_REVISION"}
        - {name: c, value: "$$HOME $HOME. 5$"}
        - {name: e, value: $ARGOCD_APP_REVISION_SHORT_8, forceString: true}
      values: "d: $ARGOCD_APP_NAME"
- {row: environment has the cluster's version only for plugins, source: {path: chart, helm: {parameters: [{name: a, value: v$KUBE_VERSION}]}}}
- {row: environment with odd names, source: {path: chart, helm: {parameters: [{name: a, value: "$1a ${a:-b} $-c ${} $. ${d"}]}}}

- row: helm.kubeVersion
  source: {path: chart, helm: {kubeVersion: v1.30.5-eks}}
  files: {chart/templates/version.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Capabilities.KubeVersion.Version }}'}}"}
- {row: helm.kubeVersion is old, source: {path: chart, helm: {kubeVersion: "1.12"}}}
- {row: helm.kubeVersion is none, source: {path: chart, helm: {kubeVersion: latest}}, fails: could not parse}
- {row: helm.apiVersions, source: {path: chart, helm: {apiVersions: [example.com/v1]}}}
- {row: helm.skipCrds is not set, source: {path: chart}, files: &definitions {chart/crds/a.yaml: {object: a}}}
- {row: helm.skipCrds, source: {path: chart, helm: {skipCrds: true}}, files: *definitions}
- row: helm.skipTests is not set
  source: {path: chart}
  files: &tests {chart/templates/test.yaml: {apiVersion: v1, kind: ConfigMap, metadata: {name: test, annotations: {helm.sh/hook: test}}}}
- {row: helm.skipTests, source: {path: chart, helm: {skipTests: true}}, files: *tests}
- row: helm.skipSchemaValidation
  source: {path: chart, helm: {skipSchemaValidation: true}}
  files: &schema {chart/values.schema.json: '{"required": ["absent"]}'}
- row: helm.skipSchemaValidation is not set
  source: {path: chart}
  files: *schema
  fails: schema
  unnoticed: a schema could have Helm read any file or address, so none is ever checked
- {row: helm.version and passCredentials, source: {path: chart, helm: {version: v3, passCredentials: true}}}
- {row: helm.version is gone, source: {path: chart, helm: {version: v2}}, fails: not supported}
