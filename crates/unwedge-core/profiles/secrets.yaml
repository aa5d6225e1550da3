# Operators that make Secrets from what a store holds, and such stores.
apiVersion: unwedge/v1
kind: ProgramProfile
name: external-secrets
source: external-secrets/external-secrets cmd/controller
match:
  images: [external-secrets]
  signs: [{labels: {app.kubernetes.io/name: external-secrets}}]
facts:
  # The same image runs its webhook, and the controller of that webhook's certificate.
  - when: "${!('webhook' in args) && !('certcontroller' in args)}"
    provides: [secrets]
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: external-secrets-requests
source: external-secrets/external-secrets apis/externalsecrets/v1 and pkg/controllers/externalsecret
match: {groups: [external-secrets.io], kinds: [ExternalSecret, ClusterExternalSecret]}
operator: {program: external-secrets, provides: secrets, namespace: external-secrets, name: external-secrets}
fields:
  spec:
    <<: &wanted {secretStoreRef: {kind name: value}, target: {name creationPolicy: value}}
    externalSecretSpec: *wanted
    externalSecretName namespaces: value
    namespaceSelector namespaceSelectors: whole
reads:
  - {kinds: [SecretStore, ClusterSecretStore], fields: {spec: store}}
variables:
  wanted: ${spec.?externalSecretSpec.orValue(spec)}
facts:
  # With these policies it only adds to a Secret that something else makes.
  - when: "${!(wanted.?target.?creationPolicy.orValue('') in ['Merge', 'None'])}"
    namespaces: >-
      ${object.kind == 'ExternalSecret' ? null : {
        'names': spec.?namespaces.orValue([]),
        'selectors': spec.?namespaceSelectors.orValue([]) + [spec.?namespaceSelector.orValue(null)]
      }}
    secrets:
      - name: ${wanted.?target.?name.or(spec.?externalSecretName).orValue(name)}
        store:
          kind: ${wanted.?secretStoreRef.?kind.orValue('SecretStore')}
          name: ${wanted.?secretStoreRef.?name.orValue('')}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: sealed-secrets
source: bitnami-labs/sealed-secrets pkg/controller
match: {images: [sealed-secrets-controller]}
facts:
  - provides: [secrets]
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: sealed-secrets-requests
source: bitnami-labs/sealed-secrets pkg/apis/sealedsecrets/v1alpha1
match: {groups: [bitnami.com], kinds: [SealedSecret]}
operator: {program: sealed-secrets, namespace: kube-system, name: sealed-secrets-controller}
fields: {}
facts:
  - secrets: [{name: "${name}"}]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: sops-secrets-operator
source: isindir/sops-secrets-operator internal/controllers
match: {images: [sops-secrets-operator]}
facts:
  - provides: [secrets]
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: sops-secrets-requests
source: isindir/sops-secrets-operator api/v1alpha3
match: {groups: [isindir.github.com], kinds: [SopsSecret]}
operator: {program: sops-secrets-operator, namespace: sops, name: sops-secrets-operator}
fields: {spec: {secretTemplates: {name: value}}}
facts:
  - secrets: "${spec.?secretTemplates.orValue([]).filter(it, has(it.name)).map(it, {'name': it.name})}"
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: onepassword-operator
source: 1Password/onepassword-operator internal/controller
match: {images: [onepassword-operator]}
facts:
  - provides: [secrets]
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: onepassword-requests
source: 1Password/onepassword-operator internal/controller
match: {groups: [onepassword.com], kinds: [OnePasswordItem]}
operator: {program: onepassword-operator, namespace: onepassword, name: onepassword-connect-operator}
fields: {}
facts:
  - secrets: [{name: "${name}", address: "${env.?OP_CONNECT_HOST.orValue(null)}"}]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: vault-secrets-operator
source: hashicorp/vault-secrets-operator controllers
match: {images: [vault-secrets-operator]}
facts:
  - provides: [secrets]
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: vault-secrets-requests
source: hashicorp/vault-secrets-operator api/v1beta1
match: {groups: [secrets.hashicorp.com], kinds: [VaultStaticSecret, VaultDynamicSecret, VaultPKISecret]}
operator: {program: vault-secrets-operator, namespace: vault-secrets-operator-system, name: vault-secrets-operator-controller-manager}
fields: {spec: {destination: {name: value}}}
reads:
  - {kinds: [VaultConnection], fields: {spec: store}}
facts:
  - secrets: [{name: "${spec.?destination.?name.orValue(name)}", store: {kind: VaultConnection}}]
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: secret-provider-classes
source: kubernetes-sigs/secrets-store-csi-driver and hashicorp/vault-csi-provider internal/config
match: {groups: [secrets-store.csi.x-k8s.io], kinds: [SecretProviderClass]}
fields: {spec: {parameters: {vaultAddress: address}}}
facts:
  - when: ${spec.?parameters.?vaultAddress.hasValue()}
    fillsVolumes: {attribute: secretProviderClass, address: "${spec.parameters.vaultAddress}"}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: vault-injector
source: hashicorp/vault-k8s agent-inject/agent
match:
  images: [vault-k8s, openbao-k8s]
  signs: [{args: [agent-inject], env: [AGENT_INJECT_LISTEN]}]
variables:
  agent:
    image: ${env.?AGENT_INJECT_VAULT_IMAGE.orValue('hashicorp/vault')}
    resources:
      requests: {cpu: "${env.?AGENT_INJECT_CPU_REQUEST.orValue('250m')}", memory: "${env.?AGENT_INJECT_MEM_REQUEST.orValue('64Mi')}"}
      limits: {cpu: "${env.?AGENT_INJECT_CPU_LIMIT.orValue('500m')}", memory: "${env.?AGENT_INJECT_MEM_LIMIT.orValue('128Mi')}"}
    securityContext:
      {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, readOnlyRootFilesystem: true, runAsNonRoot: true, runAsUser: 100, runAsGroup: 1000}
facts:
  # The agent is an init container that waits for its secrets, and then a sidecar that renews them.
  - proxy:
      injected: true
      when: >-
        ${target.annotations[?'vault.hashicorp.com/agent-inject'].orValue('') == 'true'
        && target.annotations[?'vault.hashicorp.com/agent-pre-populate'].orValue('') != 'false'}
      initContainers: ["${merged(agent, {'name': 'vault-agent-init'})}"]
      containers:
        - >-
          ${target.annotations[?'vault.hashicorp.com/agent-pre-populate-only'].orValue('') == 'true' ? null
          : merged(agent, {'name': 'vault-agent'})}
      endsWithPod: ${target.annotations[?'vault.hashicorp.com/agent-enable-quit'].orValue('') == 'true'}
      needsServices: ["${target.annotations[?'vault.hashicorp.com/service'].or(env.?AGENT_INJECT_VAULT_ADDR).orValue(null)}"]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: vault
source: hashicorp/vault internalshared/configutil/kms.go, hashicorp/vault-helm and openbao/openbao-helm
match: {images: [hashicorp/vault, hashicorp/vault-enterprise, vault, openbao/openbao]}
bystander: true
reads:
  - {as: config, kind: ConfigMap, name: "${mounts.configMaps.filter(name, name.endsWith('config'))[?0].or(mounts.configMaps[?0]).orValue('')}"}
variables:
  files: >-
    ${config.?data.orValue({}).transformList(key, file, file) + [env.?VAULT_LOCAL_CONFIG.or(env.?BAO_LOCAL_CONFIG).orValue('')]}
  text: ${files.join('\n')}
  # The charts' defaults have a seal in a comment.
  lines: >-
    ${text.split('/*').transformList(at, part, at == 0 ? part : part.split('*/', 2)[?1].orValue(part))
    .join('').split('\n').filter(line, !line.trim().startsWith('#') && !line.trim().startsWith('//'))}
  showsConfig: ${lines.exists(line, line.contains('listener') || line.contains('storage'))}
  seals: ${lines.filter(line, (line.contains('seal ') || line.contains('"seal"')) && !line.contains('shamir'))}
  # A seal is disabled while Vault is moved off it.
  disabledSeals: ${lines.filter(line, line.contains('disabled') && line.contains('true'))}
  hasAutoUnseal: >-
    ${size(seals) > size(disabledSeals) || env.?VAULT_SEAL_TYPE.or(env.?BAO_SEAL_TYPE).orValue('shamir') != 'shamir'}
  # A second file may come from a Secret, and hold the seal.
  hasHiddenConfig: ${size(repeatedFlags.?config.orValue([])) > 1}
facts:
  - when: "${args.exists(word, word.contains('server')) && !('dev' in flags) && showsConfig && !hasAutoUnseal && !hasHiddenConfig}"
    needsPerson: unseals it
    needsPrograms: [{program: vault-unsealer, insteadOfPerson: true}]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: vault-unsealer
source: bank-vaults/bank-vaults, lrstanley/vault-unseal and pytoshka/vault-autounseal
match: {images: [bank-vaults/bank-vaults, banzaicloud/bank-vaults, vault-unseal, vault-autounseal, vault-unsealer]}
bystander: true
