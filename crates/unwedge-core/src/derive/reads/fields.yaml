# What each reader reads. Custom kinds that have a resource profile are listed there, under `fields`.
#
# A key may name several fields, and `*` stands for all others. The shape of a list is that of each item. `cut.rs` says
# what each word in the place of a shape means. A reader may list:
#   kinds:        fields, by API group and kind
#   pod:          fields of every pod template, and `container` for those of its containers
#   settings:     flags, variables and keys of a ConfigMap, of any workload; profiles add those that they name
#   annotations:  of any object; profiles add those that they name. A name that ends in `/` stands for all under it.
shapes:
  - &metadata
    name generateName namespace resourceVersion deletionTimestamp: value
    finalizers: name
    labels ownerReferences: whole
    annotations: annotations
  - &rule {operations apiGroups apiVersions resources resourceNames scope: value}
  - &condition {name expression: value}
  - &client {service: {name namespace port: value, path: api-path}, url: address}
  - &match
    matchPolicy: value
    namespaceSelector objectSelector: whole
    resourceRules excludeResourceRules: *rule
  - &claim {metadata: *metadata, spec: {storageClassName volumeAttributesClassName volumeName accessModes: value, resources: whole}}
  - &reference {name key optional: value}
  - &security
    runAsNonRoot runAsUser: value
    seccompProfile appArmorProfile: {type: value}
    seLinuxOptions: {type user role: value}
    windowsOptions: {hostProcess: value}
  - &action {httpGet tcpSocket: {host: name}}
  - &kyverno-resources {kinds operations: value, namespaceSelector: whole, '*': presence}
  - &kyverno-filter {resources: *kyverno-resources, '*': presence}
  - &kyverno-generated {kind: value, cloneList: {kinds: value}}

# Of every object.
common: {apiVersion kind: value, metadata: *metadata}

# Within the objects that a profile reads, these fields have this shape wherever they stand.
inSettings:
  labels webhookLabels namespaceSelector objectSelector affinity tolerations: whole
  annotations webhookAnnotations: annotations
  rules: *rule
  matchConditions: *condition
  client: *client

# A live cluster is asked for all objects of each built-in kind below, but for these.
live:
  onlyInEssentialNamespaces: [ConfigMap, Secret, ServiceAccount]
  # It shows which webhooks each program has registered, and its EndpointSlices tell what answers.
  never: [ClusterRole, ClusterRoleBinding, Role, RoleBinding, Endpoints]
  # These can hold credentials, so even in memory only the listed fields are kept.
  cutDown: [Node, PersistentVolume, StorageClass]

readers:
  # The objects as such, before any claim: gates, what answers them, and what a pod needs in order to start.
  model:
    annotations:
      - unwedge/accept
      - unwedge/journal
      - unwedge/no-auto-rescue
      - admissions.enforcer/disabled
      - kubectl.kubernetes.io/default-container
      - helm.sh/hook
      - helm.sh/hook-weight
      - helm.sh/resource-policy
      - argocd.argoproj.io/hook
      - argocd.argoproj.io/sync-wave
      - argocd.argoproj.io/sync-options
    container:
      name restartPolicy: value
      image: image
      command args: arguments
      env: variable
      envFrom: {prefix: value, configMapRef secretRef: *reference}
      ports: {name containerPort hostPort protocol: value, hostIP: name}
    pod:
      metadata: *metadata
      spec:
        serviceAccountName serviceAccount automountServiceAccountToken priorityClassName: value
        hostNetwork restartPolicy activeDeadlineSeconds nodeName: value
        affinity topologySpreadConstraints: whole
        containers initContainers: container
        volumes:
          name: value
          configMap: *reference
          secret: {secretName optional: value}
          projected:
            sources:
              configMap secret: *reference
              clusterTrustBundle podCertificate: {name signerName optional: value}
              '*': presence
          azureFile: {secretName: value}
          cephfs flexVolume iscsi rbd scaleIO storageos: {secretRef: {name: value}}
          '*': presence
    kinds:
      '':
        Pod: pod
        ReplicationController: &workload
          spec:
            replicas paused podManagementPolicy serviceName suspend managedBy: value
            ordinals: {start: value}
            selector strategy updateStrategy: whole
            template: pod
            volumeClaimTemplates: *claim
          status: {desiredNumberScheduled: value}
        ConfigMap: {data: config}
        Namespace Secret Endpoints: {}
        Service:
          spec:
            type externalName publishNotReadyAddresses: value
            clusterIP clusterIPs externalIPs loadBalancerIP: name
            selector: whole
            ports: {name port targetPort nodePort protocol: value}
        ServiceAccount: {automountServiceAccountToken: value}
      apps: {DaemonSet Deployment ReplicaSet StatefulSet: *workload}
      batch: {Job: *workload}
      discovery.k8s.io: {EndpointSlice: {}}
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
      policy:
        PodDisruptionBudget: {spec: {minAvailable maxUnavailable unhealthyPodEvictionPolicy: value, selector: whole}}

  programs:
    annotations: [pod-policies.kyverno.io/autogen-controllers]
    kinds:
      rbac.authorization.k8s.io:
        ClusterRole Role: {rules: {apiGroups resources resourceNames verbs: name}, aggregationRule: whole}
        ClusterRoleBinding RoleBinding: {roleRef: {kind name: name}, subjects: {kind name namespace: name}}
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

  network-plugins:
    container: {volumeMounts: {name readOnly mountPath: value}}
    pod: {spec: {tolerations: whole, volumes: {hostPath: {path: value}}}}

  autoscalers:
    kinds:
      autoscaling:
        HorizontalPodAutoscaler: {spec: {minReplicas maxReplicas: value, scaleTargetRef: {apiVersion kind name: value}}}

  ingresses:
    annotations: [kubernetes.io/ingress.class, ingressclass.kubernetes.io/is-default-class]
    kinds:
      networking.k8s.io:
        IngressClass: {spec: {controller: name}}
        Ingress:
          spec:
            ingressClassName: name
            rules: {host: name, http: {paths: {path: route-path, pathType: name, backend: {serviceName: name, service: {name: name}}}}}

  # It also reads scripts, wherever they are. A snapshot holds its claims in their place.
  waits:
    container: {readinessProbe startupProbe: presence}

  # Of a command and of a path, only the words stay by which a profile tells what a probe asks.
  probes:
    container:
      readinessProbe startupProbe: &handler
        exec: {command: only etcdctl|healthcheck}
        httpGet tcpSocket: {host: name, port: value, path: 'only ^/(health|readyz)$'}
        grpc: presence
      lifecycle: {postStart: *handler}

  schedulers:
    settings: [scheduler-name]
    pod: {spec: {schedulerName: value}}

  outsiders:
    pod:
      spec:
        schedulingGates: {name: value}
        readinessGates: {conditionType: value}
        resourceClaims: {name resourceClaimName resourceClaimTemplateName: value, source: whole}

  plugin-policies:
    kinds:
      cilium.io:
        CiliumNetworkPolicy CiliumClusterwideNetworkPolicy:
          spec specs:
            endpointSelector enableDefaultDeny: whole
            ingressDeny: presence
            ingress:
              fromEntities: value
              fromEndpoints: whole
              fromCIDR: name
              fromCIDRSet fromGroups fromNodes: presence
              toPorts: {ports: whole}
      projectcalico.org crd.projectcalico.org crd.antrea.io policy.networking.k8s.io:
        NetworkPolicy GlobalNetworkPolicy ClusterNetworkPolicy AdminNetworkPolicy:
          spec: {selector: name, subject appliedTo: whole, ingress: {action: value}}

  declared: {annotations: [unwedge/needs]}

  driver-names: {settings: [provisioner, provisioner-name, PROVISIONER_NAME]}

  cloud-controllers: {settings: [cloud-provider]}

  volumes:
    annotations:
      - storageclass.kubernetes.io/is-default-class
      - storageclass.beta.kubernetes.io/is-default-class
      - volume.beta.kubernetes.io/storage-class
    pod:
      spec:
        volumes:
          persistentVolumeClaim: {claimName: value}
          ephemeral: {volumeClaimTemplate: *claim}
          csi: {driver: value, volumeAttributes: named-by-profiles, nodePublishSecretRef: {name: value}}
          nfs: {server: address}
    kinds:
      '':
        PersistentVolumeClaim: *claim
        PersistentVolume:
          spec:
            storageClassName accessModes: value
            claimRef: {namespace name: value}
            nodeAffinity: whole
            csi: {driver: value}
            nfs: {server: address}
            awsElasticBlockStore azureDisk azureFile cinder gcePersistentDisk portworxVolume vsphereVolume fc iscsi: presence
      storage.k8s.io:
        StorageClass: {provisioner: value, allowedTopologies: whole}
        CSIDriver: {spec: {attachRequired: value}}

  images:
    container: {imagePullPolicy: value}
    pod: {spec: {imagePullSecrets: {name: value}, volumes: {image: {reference: image, pullPolicy: value}}}}
    kinds: {'': {ServiceAccount: {imagePullSecrets: {name: value}}}}

  api-access:
    settings: [master, k8s-api-server, k8s-api-server-urls, kubeconfig, kubeconfig-file, KUBERNETES_SERVICE_HOST]

  awaited:
    pod: {spec: {dnsPolicy: value, dnsConfig: {nameservers: name}, hostAliases: {hostnames: name}}}

  node-pools:
    kinds: {'': {Node: {spec: {taints: whole, unschedulable podCIDR: value}, status: {allocatable capacity addresses: whole}}}}

  placement:
    pod: {spec: {nodeSelector affinity tolerations: whole}}

  refusals:
    annotations:
      - container.apparmor.security.beta.kubernetes.io/
      - container.seccomp.security.alpha.kubernetes.io/
      - seccomp.security.alpha.kubernetes.io/pod
      - kubernetes.io/enforce-mountable-secrets
    container:
      resources: whole
      securityContext: {<<: *security, privileged allowPrivilegeEscalation procMount: value, capabilities: {add drop: value}}
      livenessProbe readinessProbe startupProbe: *action
      lifecycle: {postStart preStop: *action}
    pod:
      spec:
        hostPID hostIPC hostUsers runtimeClassName priority preemptionPolicy: value
        resources overhead: whole
        os: {name: value}
        securityContext: {<<: *security, sysctls: {name: value}}
    kinds:
      '':
        Service: {spec: {allocateLoadBalancerNodePorts: value}}
        ServiceAccount: {secrets: {name: value}}
        ResourceQuota: {spec: {hard scopes scopeSelector: whole}}
        LimitRange: {spec: {limits: whole}}
      scheduling.k8s.io:
        PriorityClass: {value globalDefault preemptionPolicy: value}
      storage.k8s.io:
        StorageClass: {allowVolumeExpansion: value}
      node.k8s.io:
        RuntimeClass: {overhead scheduling: whole}

  finalizers:
    kinds: {'': {Namespace: {spec: {finalizers: name}}}}

  barriers:
    kinds:
      networking.k8s.io:
        NetworkPolicy:
          spec:
            policyTypes: value
            podSelector: whole
            ingress: {ports: whole, from: {namespaceSelector podSelector: whole, ipBlock: {cidr except: name}}}
