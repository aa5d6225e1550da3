apiVersion: unwedge/v1
kind: ProgramProfile
name: signer
source: an example
match: {images: [signer]}
facts:
  - needs: ["${'Secret/' + flags[?'key'].orValue('signing-key')}"]
  - when: ${version >= 1000000}
    registers:
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingWebhookConfiguration
        metadata: {name: signer}
        webhooks:
          - name: secrets.signer.example.com
            clientConfig:
              service: {name: signer, namespace: "${ns}"}
            admissionReviewVersions: [v1]
            sideEffects: None
            rules:
              - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [secrets]}
