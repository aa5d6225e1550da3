# The files that the repository of every row starts with. A row in the tables beside this file has:
#
#   row        its title
#   source     or `sources` or `sourceHydrator`, as in an Application; `repoURL` is the row's repository by default
#   files      more files: a text, a YAML value, `{link: TARGET}`, or `{object: NAME}` for a ConfigMap that names its file
#   afterTag   files of a second commit; the first is then tagged v1.0.0
#   settings   the keys of argocd-cm
#   fails      words of the error with which Argo CD gives up; unwedge must then report the Application
#   reported   why unwedge reports an Application that Argo CD renders
#   unnoticed  why unwedge renders an Application on which Argo CD gives up
#
# THE_APP, THE_REPOSITORY and THE_CHARTS stand for the Application's name, and for the addresses of the repository
# and of a Helm repository that has `chart`.

chart/Chart.yaml: {apiVersion: v2, name: chart, version: 1.0.0}
chart/values.yaml: {a: default, nested: {b: default, c: default}, list: [one, two]}
chart/more/1.yaml: {a: first, first: true}
chart/more/2.yaml: {a: second, second: true}
chart/more/0/3.yaml: {a: deep, deep: true}
chart/note.txt: "one, two\nthree\n"
chart/templates/seen.yaml: |
  apiVersion: v1
  kind: ConfigMap
  metadata: {name: seen}
  data:
    release: {{ .Release.Namespace }}/{{ .Release.Name }}
    minor: {{ .Capabilities.KubeVersion.Minor | quote }}
    serves: {{ range list "apps/v1" "apps/v1/Deployment" "example.com/v1" }}{{ $.Capabilities.APIVersions.Has . }}-{{ end }}
    {{- range $key, $value := .Values }}
    value-{{ $key }}: {{ toJson $value | quote }}
    {{- end }}

overlay/kustomization.yaml: {resources: [web.yaml]}
overlay/web.yaml:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: web, image: "web:1"}, {name: proxy, image: "proxy:1"}]

plain/a.yaml: {object: a}
plain/b.yml: {object: b}
plain/c.json: {object: c}
plain/deep/d.yaml: {object: d}
