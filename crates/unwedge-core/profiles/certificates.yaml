# What issues certificates, and tells the API server to trust them.
apiVersion: unwedge/v1
kind: ProgramProfile
name: cert-manager
source: cert-manager/cert-manager pkg/apis/certmanager/v1 and cmd/controller/app/controller.go
match:
  images: [cert-manager-controller]
  signs: [{args: [--cluster-resource-namespace, --acme-http01-solver-image]}]
facts:
  - provides: [certificates]
  # It issues nothing unless it leads.
  - when: ${flags[?'leader-elect'].orValue('true') != 'false'}
    writesToProvide:
      - operation: UPDATE
        apiVersion: coordination.k8s.io/v1
        kind: Lease
        name: cert-manager-controller
        namespace: ${flags[?'leader-election-namespace'].orValue('kube-system')}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: cert-manager-cainjector
source: cert-manager/cert-manager pkg/apis/certmanager/v1
match:
  images: [cert-manager-cainjector, cainjector]
  signs: [{labels: {app.kubernetes.io/component: cainjector}}]
facts:
  - provides: [ca-injection]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: cert-manager-webhook
source: cert-manager/cert-manager pkg/server/tls/authority
match:
  images: [cert-manager-webhook]
  signs: [{args: [--dynamic-serving-ca-secret-name]}]
facts:
  - certificateSecret: ${flags[?'dynamic-serving-ca-secret-name'].orValue(null)}
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: cert-manager-certificates
source: cert-manager/cert-manager pkg/controller/certificates
match: {groups: [cert-manager.io, certmanager.k8s.io], kinds: [Certificate]}
operator: {program: cert-manager, namespace: cert-manager, name: cert-manager}
fields: {spec: {secretName: value, issuerRef: {kind name: name}, secretTemplate: {labels: whole}}}
onlyInEssentialNamespaces: true
reads:
  - {kinds: [Issuer, ClusterIssuer], fields: {spec: store}}
facts:
  - when: ${has(spec.secretName)}
    secrets:
      - name: ${spec.secretName}
        isCertificate: true
        store: {kind: "${spec.?issuerRef.?kind.orValue('Issuer')}", name: "${spec.?issuerRef.?name.orValue('')}"}
        labels: ["${spec.?secretTemplate.?labels.orValue({})}", {controller.cert-manager.io/fao: "true"}]
        # It marks the Certificate as being issued, stores the next key, and has a request signed.
        writes:
          - {operation: UPDATE, apiVersion: "${object.apiVersion}", kind: Certificate, name: "${name}", status: true}
          - {operation: CREATE, apiVersion: v1, kind: Secret}
          - {operation: CREATE, apiVersion: "${object.apiVersion}", kind: CertificateRequest}
          - {operation: UPDATE, apiVersion: "${object.apiVersion}", kind: CertificateRequest, status: true}
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: cert-manager-injection
source: cert-manager/cert-manager pkg/controller/cainjector
match:
  groups: [admissionregistration.k8s.io, apiextensions.k8s.io, apiregistration.k8s.io]
  kinds: [MutatingWebhookConfiguration, ValidatingWebhookConfiguration, CustomResourceDefinition, APIService]
  annotations: [cert-manager.io/inject-ca-from, cert-manager.io/inject-ca-from-secret, cert-manager.io/inject-apiserver-ca]
operator: {program: cert-manager-cainjector}
facts:
  - getsCa: true
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: service-ca-certificates
source: openshift/service-ca-operator pkg/controller/servingcert
match:
  groups: [""]
  kinds: [Service]
  annotations: [service.beta.openshift.io/serving-cert-secret-name, service.alpha.openshift.io/serving-cert-secret-name]
operator: {namespace: openshift-service-ca, name: service-ca}
variables:
  asked: ${object.metadata.annotations}
facts:
  - secrets:
      - name: >-
          ${asked[?'service.beta.openshift.io/serving-cert-secret-name']
          .or(asked[?'service.alpha.openshift.io/serving-cert-secret-name']).value()}
        isCertificate: true
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: service-ca-injection
source: openshift/service-ca-operator pkg/controller/cabundleinjector
match:
  groups: [admissionregistration.k8s.io, apiextensions.k8s.io, apiregistration.k8s.io]
  kinds: [MutatingWebhookConfiguration, ValidatingWebhookConfiguration, CustomResourceDefinition, APIService]
  annotations: [service.beta.openshift.io/inject-cabundle]
operator: {namespace: openshift-service-ca, name: service-ca}
facts:
  - getsCa: ${object.metadata.annotations['service.beta.openshift.io/inject-cabundle'] == 'true'}
---
# Many charts run it as two hooks.
apiVersion: unwedge/v1
kind: ProgramProfile
name: kube-webhook-certgen
source: kubernetes/ingress-nginx images/kube-webhook-certgen
match:
  job: true
  images: [kube-webhook-certgen]
  signs: [{args: [create, --host, --secret-name]}, {args: [patch, --webhook-name, --secret-name]}]
bystander: true
facts:
  - when: "${'create' in args}"
    certificateSecret: ${flags[?'secret-name'].orValue(null)}
  - when: "${'patch' in args}"
    injectsCaInto: ["${flags[?'webhook-name'].orValue(null)}"]
