# The fields that go into a snapshot. Whatever is not listed here stays out, unless an expression names it.
#
# A key may name several fields, and `*` stands for all others. The shape of a list is that of each item.
# `filter.rs` says what each word in the place of a shape does.
shapes:
  - &metadata
    name generateName namespace resourceVersion deletionTimestamp: value
    labels ownerReferences: whole
    annotations: annotations
  - &rule {operations apiGroups apiVersions resources resourceNames scope: value}
  - &condition {name expression: value}
  - &client {service: {name namespace port: value, path: api-path}, url: address}
  - &match
    matchPolicy: value
    namespaceSelector objectSelector: whole
    resourceRules excludeResourceRules: *rule
  - &claim {metadata: *metadata, spec: {storageClassName volumeName accessModes: value, resources: whole}}
  - &reference {name key optional: value}
  - &container
    name image imagePullPolicy restartPolicy: value
    command args: arguments
    env: variable
    envFrom: {prefix: value, configMapRef secretRef: *reference}
    ports: {name containerPort hostPort protocol: value}
    resources: whole
    readinessProbe startupProbe: presence
    volumeMounts: {name readOnly mountPath: value}
    securityContext:
      privileged allowPrivilegeEscalation runAsNonRoot runAsUser: value
      capabilities: {add drop: value}
      seccompProfile appArmorProfile: {type: value}
  - &pod
    metadata: *metadata
    spec:
      serviceAccountName serviceAccount automountServiceAccountToken priorityClassName: value
      hostNetwork hostPID hostIPC restartPolicy activeDeadlineSeconds dnsPolicy nodeName: value
      nodeSelector affinity tolerations topologySpreadConstraints resources: whole
      os imagePullSecrets: {name: value}
      dnsConfig: {nameservers: value}
      hostAliases: {hostnames: value}
      securityContext: {runAsNonRoot runAsUser: value, seccompProfile appArmorProfile: {type: value}}
      containers initContainers: *container
      volumes:
        name: value
        configMap: *reference
        secret: {secretName optional: value}
        projected: {sources: {configMap secret: *reference, '*': presence}}
        hostPath: {path: value}
        persistentVolumeClaim: {claimName: value}
        ephemeral: {volumeClaimTemplate: *claim}
        csi: {driver: value, volumeAttributes: {secretProviderClass: value}}
        nfs: {server: address}
        '*': presence
  - &nodes {labels requirements taints startupTaints: whole}
  - &kyverno-resources {kinds operations: value, namespaceSelector: whole, '*': presence}
  - &kyverno-filter {resources: *kyverno-resources, '*': presence}
  - &kyverno-generated {kind: value, cloneList: {kinds: value}}

# Of every object.
common: {apiVersion kind: value, metadata: *metadata}

# Within the objects that a profile reads, these fields have this shape wherever they stand.
settings:
  labels webhookLabels namespaceSelector objectSelector affinity tolerations: whole
  annotations webhookAnnotations: annotations
  rules: *rule
  matchConditions: *condition
  client: *client

# By API group and kind.
kinds:
  '':
    Pod: *pod
    ReplicationController: &workload
      spec:
        replicas paused: value
        selector strategy updateStrategy: whole
        template: *pod
        volumeClaimTemplates: *claim
      status: {desiredNumberScheduled: value}
    ConfigMap: {data: config}
    Namespace Secret: {}
    Node: {spec: {taints: whole}}
    Service:
      spec:
        type clusterIP clusterIPs externalIPs loadBalancerIP externalName publishNotReadyAddresses: value
        selector: whole
        ports: {name port targetPort nodePort protocol: value}
    ServiceAccount: {automountServiceAccountToken: value, imagePullSecrets: {name: value}}
    PersistentVolumeClaim: *claim
    PersistentVolume:
      spec: {storageClassName: value, claimRef: {namespace name: value}, csi: {driver: value}, nfs: {server: address}}
    ResourceQuota: {spec: {hard scopes scopeSelector: whole}}
    LimitRange: {spec: {limits: whole}}
  apps: {DaemonSet Deployment ReplicaSet StatefulSet: *workload}
  batch: {Job: *workload}
  admissionregistration.k8s.io:
    MutatingWebhookConfiguration ValidatingWebhookConfiguration:
      webhooks:
        name failurePolicy matchPolicy sideEffects timeoutSeconds admissionReviewVersions reinvocationPolicy: value
        namespaceSelector objectSelector: whole
        clientConfig: *client
        rules: *rule
        matchConditions: *condition
    MutatingAdmissionPolicy ValidatingAdmissionPolicy:
      spec:
        failurePolicy reinvocationPolicy: value
        paramKind: {apiVersion kind: value}
        matchConstraints: *match
        matchConditions variables validations: *condition
        auditAnnotations: {key valueExpression: value}
    MutatingAdmissionPolicyBinding ValidatingAdmissionPolicyBinding:
      spec:
        policyName validationActions: value
        matchResources: *match
        paramRef: {name namespace parameterNotFoundAction: value, selector: whole}
  apiextensions.k8s.io:
    CustomResourceDefinition:
      spec:
        group scope version: value
        names: {kind plural: value}
        versions: {name served storage: value, additionalPrinterColumns: presence}
        conversion: {strategy: value, webhook: {clientConfig: *client}, webhookClientConfig: *client}
  apiregistration.k8s.io:
    APIService: {spec: {group version: value, service: {name namespace port: value}}}
  autoscaling:
    HorizontalPodAutoscaler: {spec: {minReplicas maxReplicas: value, scaleTargetRef: {apiVersion kind name: value}}}
  policy:
    PodDisruptionBudget: {spec: {minAvailable maxUnavailable: value, selector: whole}}
  scheduling.k8s.io:
    PriorityClass: {value: value}
  storage.k8s.io:
    StorageClass: {provisioner: value}
    CSIDriver: {spec: {attachRequired: value}}
  networking.k8s.io:
    NetworkPolicy: {spec: {policyTypes: value, podSelector ingress egress: whole}}
    IngressClass: {spec: {controller: value}}
    Ingress:
      spec:
        ingressClassName: value
        rules: {host: value, http: {paths: {path: route-path, backend: {serviceName: value, service: {name: value}}}}}
  gateway.networking.k8s.io:
    HTTPRoute:
      spec:
        hostnames: value
        parentRefs: {name namespace: value}
        rules: {matches: {path: {value: route-path}}, backendRefs: {name namespace: value}}
  traefik.io:
    IngressRoute: {spec: {routes: {match: traefik-rule, services: {name: value}}}}
  cert-manager.io: &cert-manager
    Certificate: {spec: {secretName: value, issuerRef: {group kind name: value}, secretTemplate: {labels: whole}}}
    Issuer ClusterIssuer: {spec: store}
  certmanager.k8s.io: *cert-manager
  external-secrets.io:
    SecretStore ClusterSecretStore: {spec: store}
    ExternalSecret: {spec: {secretStoreRef: {kind name: value}, target: {name creationPolicy: value}}}
  secrets.hashicorp.com:
    VaultConnection: {spec: store}
    VaultStaticSecret VaultDynamicSecret VaultPKISecret: {spec: {destination: {name: value}}}
  secrets-store.csi.x-k8s.io:
    SecretProviderClass: {spec: {parameters: {vaultAddress: address}}}
  bitnami.com: {SealedSecret: {}}
  onepassword.com: {OnePasswordItem: {}}
  karpenter.sh:
    NodePool: {spec: {template: {metadata: {labels: whole}, spec: *nodes}}}
    Provisioner: {spec: *nodes}
  kyverno.io:
    ClusterPolicy Policy:
      spec:
        admission failurePolicy webhookTimeoutSeconds: value
        webhookConfiguration: {failurePolicy timeoutSeconds: value, matchConditions: *condition}
        rules:
          name: value
          match exclude: {resources: *kyverno-resources, any all: *kyverno-filter}
          validate: presence
          mutate: {targets patchesJson6902: presence, foreach: {patchesJson6902: presence}}
          verifyImages: {required verifyDigest: value}
          generate: {<<: *kyverno-generated, foreach: *kyverno-generated}
  policies.kyverno.io:
    '*':
      spec:
        failurePolicy: value
        matchConstraints: *match
        matchConditions: *condition
        webhookConfiguration: {timeoutSeconds: value}
        evaluation: {admission synchronize: {enabled: value}}
        validationConfigurations: {mutateDigest: value}
        autogen: {validatingAdmissionPolicy: {enabled: value}, podControllers: {controllers: value}}
