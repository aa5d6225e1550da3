# For tests: a secret in every place where people put one. Each holds the same word, or the same number.
{apiVersion: v1, kind: Namespace, metadata: {name: tools, annotations: {contact: hush, helm.sh/token: hush}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: tools, annotations: {argocd.argoproj.io/token: hush}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations: {vault.hashicorp.com/service: 'https://me:hush@vault.example.com/hush', note: hush, hook: 'https://example.com/hush'}
    spec:
      containers:
        - name: main
          image: example.com/web:1
          workingDir: /hush
          command: [sh, -c, 'curl https://me:hush@example.com']
          args: [--master, 'me:hush@api.example.com', '--controllers=all --token=hush', '--kubeconfig=a?hush']
          env: [{name: PIN, value: '739154'}, {name: KUBERNETES_SERVICE_HOST, value: 'https://me:hu/hush@api'}]
          readinessProbe: {httpGet: {port: 80, path: '/ready?token=hush'}}
          livenessProbe: {exec: {command: [check, hush]}}
          startupProbe: {grpc: {port: 80, service: hush}}
          lifecycle: {postStart: {httpGet: {port: 80, path: /hush}}}
          volumeMounts: [{name: code, mountPath: /code, subPath: hush}]
      volumes:
        - {name: code, gitRepo: {repository: 'https://me:hush@git.example.com/a.git'}}
        - {name: flex, flexVolume: {driver: example.com/cifs, options: {password: hush}}}
        - {name: disk, azureDisk: {diskName: a, diskURI: 'https://a.example.com/a.vhd?sig=hush'}}
        - {name: share, nfs: {server: nfs.example.com, path: /hush}}
        - {name: inline, csi: {driver: example.com, volumeAttributes: {password: hush}}}
        - {name: token, projected: {sources: [{serviceAccountToken: {path: a, audience: hush}}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kyverno, namespace: tools}
spec:
  selector: {matchLabels: {app: kyverno}}
  template:
    metadata: {labels: {app: kyverno}}
    spec: {containers: [{name: main, image: 'example.com/kyverno/kyverno:v1.14.0', args: [--webhookTimeout=10]}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kyverno, namespace: tools}
data: {token: hush, webhooks: '{"namespaceSelector": {"matchLabels": {"a": "b"}}, "note": "hush"}', webhookAnnotations: '{"a": "hush"}'}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: secrets}
spec:
  rules:
    - name: copy
      match: {any: [{resources: {kinds: [Namespace], annotations: {token: hush}}}]}
      context: [{name: a, apiCall: {service: {url: 'https://example.com', headers: [{key: Authorization, value: hush}]}}}]
      generate: {kind: Secret, name: a, data: {data: {password: hush, webhooks: hush, pin: 739154}}}
    - name: add
      match: {any: [{resources: {kinds: [Service]}}]}
      mutate: {patchesJson6902: '[{op: add, path: /a, value: hush}]'}
      verifyImages: [{attestors: [{entries: [{keys: {publicKeys: hush}}]}]}]
      validate: {message: hush}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cert-manager, namespace: tools}
spec:
  selector: {matchLabels: {app: cert-manager}}
  template:
    metadata: {labels: {app: cert-manager}}
    spec: {containers: [{name: main, image: 'example.com/jetstack/cert-manager-controller:v1.17.0'}]}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: web, namespace: tools}
spec:
  secretName: web
  issuerRef: {name: own}
  keystores: {jks: {create: true, password: hush}}
  secretTemplate: {annotations: {a: hush}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: tools}
spec:
  rules:
    - host: example.com
      http: {paths: [{path: /hook/hush, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web, namespace: tools}
spec:
  rules:
    - matches: [{path: {value: /hush}, headers: [{name: token, value: hush}]}]
      filters: [{requestHeaderModifier: {set: [{name: Authorization, value: hush}]}}]
      backendRefs: [{name: web}]
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: web, namespace: tools}
spec: {routes: [{match: 'Host(`example.com`) && PathPrefix(`/hush`) && Header(`Token`, `hush`)', services: [{name: web}]}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: calls}
webhooks:
  - {name: a.example.com, clientConfig: {url: 'https://example.com/hush'}, sideEffects: None, admissionReviewVersions: [v1]}
  - name: b.example.com
    clientConfig: {service: {namespace: tools, name: web, path: /hush}}
    sideEffects: None
    admissionReviewVersions: [v1]
---
# It names fields that are not listed, and whose values are secret all the same.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: probes}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
  validations:
    - expression: >-
        object.metadata.labels.?app.orValue('') != 'web' ||
        object.spec.containers.all(it, has(it.livenessProbe.exec.command) && has(it.readinessProbe.httpGet.path))
      message: hush
    - expression: "object.metadata.?annotations.hook.hasValue() || true"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: probes}
spec: {policyName: probes, validationActions: [Deny]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: vault, namespace: tools}
spec:
  selector: {matchLabels: {app: vault}}
  template:
    metadata: {labels: {app: vault}}
    spec:
      initContainers:
        - name: wait
          image: example.com/client:1
          command: [sh, -c, 'until psql "postgres://me:a@hush#1@db/a" && cqlsh --key hush db; do sleep 1; done']
      containers:
        - name: main
          image: example.com/hashicorp/vault:1.20.0
          args: [server]
          env: [{name: VAULT_LOCAL_CONFIG, value: '{"storage":{"s3":{"secret_key":"hush"}}}'}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: unrelated, namespace: tools}, data: {name: hush, data: hush, file: 'server: hush'}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: client, namespace: tools}
spec:
  selector: {matchLabels: {app: client}}
  template:
    metadata: {labels: {app: client}}
    spec:
      containers:
        - {name: main, image: example.com/client:1, command: [nc, db, "1"], envFrom: [{configMapRef: {name: unrelated}}]}
