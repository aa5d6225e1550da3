# The fields under `directory`, and which files count.

- {row: directory.recurse, source: {path: plain, directory: {recurse: true}}, files: {plain/.hidden/e.yaml: {object: e}}}
- {row: directory.include, source: {path: plain, directory: {recurse: true, include: "*.yaml"}}}
- {row: directory.exclude, source: {path: plain, directory: {recurse: true, include: "{*.yaml,?.json}", exclude: deep/**}}}
- {row: directory.exclude with a negated class, source: {path: plain, directory: {exclude: "[!a].*"}}}
- {row: directory.exclude with a comma outside braces, source: {path: plain, directory: {exclude: "a.yaml,b.yml"}}}
- {row: directory.exclude with an escape, source: {path: plain, directory: {exclude: 'a\.yaml'}}}
- {row: directory with other extensions, source: {path: plain}, files: {plain/e.YAML: {object: e}, plain/f.txt: {object: f}}}
- row: directory with the marker
  source: {path: plain}
  files:
    plain/e.yaml: "# +argocd:skip-file-rendering\n{apiVersion: v1, kind: ConfigMap, metadata: {name: e}}"
    plain/f.jsonnet: "// +argocd:skip-file-rendering\nerror 'skipped'"
- {row: directory with a link, source: {path: plain}, files: {plain/e.yaml: {link: deep/d.yaml}, plain/f: {link: ../overlay}}}
- row: directory with a link to nothing
  source: {path: plain}
  files: {plain/e.yaml: {link: absent.yaml}}
  reported: its target may be in a submodule that is not checked out
- {row: directory with files that are no manifests, source: {path: plain}, files: {plain/values.yaml: {a: b}, plain/empty.yaml: "", plain/list.yaml: [a]}}
- {row: directory with broken YAML that is no manifest, source: {path: plain}, files: {plain/notes.yaml: "a: ["}}
- {row: directory with a broken manifest, source: {path: plain}, files: {plain/e.yaml: "apiVersion: v1\nkind: A\nmetadata: ["}, fails: Failed to unmarshal}
- row: directory with a document that is no object
  source: {path: plain}
  files: {plain/e.yaml: "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: e}\n---\na: b\n"}
  fails: Failed to unmarshal
- row: directory with values that hold an object
  source: {path: plain}
  files: {plain/values.yaml: {extra: [{apiVersion: v1, kind: ConfigMap, metadata: {name: e}}]}}
  fails: Failed to unmarshal
- {row: directory with JSON that is no manifest, source: {path: plain}, files: {plain/config.json: '{"a": "b"}'}, fails: Kind}
- {row: directory with a JSON list, source: {path: plain}, files: {plain/list.json: "[1]"}, fails: Failed to unmarshal}
- row: directory with lists
  source: {path: plain}
  files:
    plain/e.yaml: {apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: e}}]}
    plain/f.yaml: {apiVersion: v1, kind: ConfigMapList, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: f}}]}
    plain/g.yaml: "apiVersion: v1\nkind: ConfigMapList\nitems: null\n"
- row: directory with items in a kind that is no list
  source: {path: plain}
  files: {plain/e.yaml: {apiVersion: example.com/v1, kind: Bundle, metadata: {name: e}, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: e}}]}}
  reported: only a kind that ends in List is unpacked
- {row: directory with an empty JSON file, source: {path: plain}, files: {plain/e.json: ""}, fails: Failed to unmarshal}
- row: directory with comments between documents
  source: {path: plain}
  files: {plain/e.yaml: "# one\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: e}\n---\n# two\n---\n"}
- row: directory with an empty map between documents
  source: {path: plain}
  files: {plain/e.yaml: "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: e}\n---\n{}\n"}
  fails: Failed to unmarshal
- row: directory repeats an object
  source: {path: plain}
  files: {plain/z.yaml: {object: a}, plain/z.jsonnet: "{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: 'b'}}"}

- row: directory.jsonnet.extVars and tlas
  source:
    path: plain
    directory:
      jsonnet:
        extVars: [{name: a, value: "1+1"}, {name: b, value: "'x' + 'y'", code: true}]
        tlas: [{name: c, value: text}, {name: d, value: "['e', 'f']", code: true}]
  files:
    plain/e.jsonnet: &variables |
      function(c, d) [
        {apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: name}, data: {a: std.extVar('a'), b: std.extVar('b'), c: c}}
        for name in d
      ]
- row: directory.jsonnet with the environment
  source:
    path: plain
    directory:
      jsonnet:
        extVars: [{name: a, value: $ARGOCD_APP_NAME}, {name: b, value: $$b}]
        tlas: [{name: c, value: $ARGOCD_APP_NAMESPACE}, {name: d, value: "['$ARGOCD_APP_NAME']", code: true}]
  files: {plain/e.jsonnet: *variables}
- row: directory.jsonnet.libs
  source: {path: plain, directory: {jsonnet: {libs: [first, second]}}}
  files:
    plain/e.jsonnet: &importing "{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: import 'name.libsonnet'}}"
    first/name.libsonnet: "'first'"
    second/name.libsonnet: "'second'"
- row: directory.jsonnet.libs lack one
  source: {path: plain, directory: {jsonnet: {libs: [absent]}}}
  files: {plain/e.jsonnet: *importing, plain/name.libsonnet: "'own'"}
- row: directory.jsonnet imports from the source's folder
  source: {path: plain, directory: {recurse: true}}
  files: {plain/deep/e.jsonnet: *importing, plain/name.libsonnet: "'own'"}
- {row: directory.jsonnet fails, source: {path: plain}, files: {plain/e.jsonnet: "error 'no'"}, fails: Failed to evaluate}
