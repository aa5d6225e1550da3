# What an installer's wait covers, besides workloads.
#
# The two lists are the kinds for which Argo CD 3.4.3 has a check, in `resource_customizations` and in
# `gitops-engine/pkg/health`. A test asks the real program what it makes of an object of each that has no status.

# Such an object is not healthy, so the wait is for its controller.
reconciled:
  "*.cnrm.cloud.google.com": ["*"]
  acid.zalan.do: [postgresql]
  addons.cluster.x-k8s.io: [ClusterResourceSet]
  apps.3scale.net: [APIManager]
  apps.kruise.io: [AdvancedCronJob, BroadcastJob, CloneSet, DaemonSet, StatefulSet]
  apps.openshift.io: [DeploymentConfig]
  argoproj.io: [AnalysisRun, ApplicationSet, EventBus, Experiment, Rollout, Workflow]
  astra.netapp.io: [AppVault, Application, Backup, ExecHook, ExecHooksRun, ResourceBackup, ResticVolumeBackup,
    Snapshot]
  batch: [CronJob]
  beat.k8s.elastic.co: [Beat]
  bitnami.com: [SealedSecret]
  camel.apache.org: [Integration]
  capabilities.3scale.net: [ActiveDoc, Application, ApplicationAuth, Backend, CustomPolicyDefinition,
    DeveloperAccount, DeveloperUser, OpenAPI, Product, ProxyConfigPromote, Tenant]
  cassandra.rook.io: [Cluster]
  cdi.kubevirt.io: [DataVolume]
  ceph.rook.io: [CephCluster, CephObjectStore]
  cert-manager.io: [Certificate, ClusterIssuer, Issuer]
  certmanager.k8s.io: [Certificate, Issuer]
  clickhouse-keeper.altinity.com: [ClickHouseKeeperInstallation]
  clickhouse.altinity.com: [ClickHouseInstallation]
  cloudfront.aws.crossplane.io: [Distribution]
  cluster.x-k8s.io: [Cluster, Machine, MachineDeployment, MachineHealthCheck, MachinePool]
  controlplane.cluster.x-k8s.io: [AWSManagedControlPlane]
  coralogix.com: [Alert, RecordingRuleGroupSet]
  core.humio.com: [HumioAction, HumioAlert, HumioCluster, HumioIngestToken, HumioParser, HumioRepository, HumioView]
  core.spinkube.dev: [SpinApp]
  db.atlasgo.io: [AtlasMigration, AtlasSchema]
  elasticsearch.k8s.elastic.co: [Elasticsearch]
  extensions: [Ingress]
  external-secrets.io: [ClusterExternalSecret, ClusterSecretStore, ExternalSecret, PushSecret, SecretStore]
  flagger.app: [Canary]
  flink.apache.org: [FlinkDeployment]
  game.kruise.io: [GameServer, GameServerSet]
  gateway.networking.k8s.io: [GRPCRoute, Gateway, HTTPRoute]
  gateway.solo.io: [Gateway, MatchableHttpGateway, RouteOption, RouteTable, VirtualHostOption, VirtualService]
  gloo.solo.io: [Proxy, Settings, Upstream, UpstreamGroup]
  grafana-org-operator.kubitus-project.gitlab.io: ["*"]
  grafana.integreatly.org: [Grafana, GrafanaDashboard, GrafanaDatasource, GrafanaFolder]
  helm.toolkit.fluxcd.io: [HelmRelease]
  iam.aws.crossplane.io: [Policy, Role, RolePolicyAttachment]
  iammanager.keikoproj.io: [Iamrole]
  image.toolkit.fluxcd.io: [ImagePolicy, ImageRepository, ImageUpdateAutomation]
  install.istio.io: [IstioOperator]
  jaegertracing.io: [Jaeger]
  k8s.keycloak.org: [Keycloak]
  k8s.mariadb.com: [Backup, Database, Grant, MariaDB, SqlJob, User]
  kafka.banzaicloud.io: [KafkaCluster]
  kafka.strimzi.io: [Kafka, KafkaBridge, KafkaConnect, KafkaConnector, KafkaTopic, KafkaUser]
  karpenter.k8s.aws: [EC2NodeClass]
  karpenter.sh: [NodePool]
  keda.sh: [ScaledJob, ScaledObject]
  kiali.io: [Kiali]
  kubernetes-client.io: [ExternalSecret]
  kubevirt.io: [VirtualMachine, VirtualMachineInstance]
  kustomize.toolkit.fluxcd.io: [Kustomization]
  kyverno.io: [Policy]
  lifecycle.keptn.sh: [KeptnAppVersion, KeptnEvaluation, KeptnTask, KeptnWorkloadInstance, KeptnWorkloadVersion]
  logstash.k8s.elastic.co: [Logstash]
  mariadb.mmontes.io: [MariaDB]
  metrics.keptn.sh: [Analysis, KeptnMetric]
  minio.min.io: [Tenant]
  monitoring.coreos.com: [Prometheus]
  networking.gke.io: [ManagedCertificate]
  networking.k8s.io: [Ingress]
  nmstate.io: [NodeNetworkConfigurationPolicy]
  notification.toolkit.fluxcd.io: [Receiver]
  numaflow.numaproj.io: [InterStepBufferService, MonoVertex, Pipeline, Vertex]
  numaplane.numaproj.io: [ISBServiceRollout, MonoVertexRollout, NumaflowControllerRollout, PipelineRollout]
  objectbucket.io: [ObjectBucketClaim]
  ocs.openshift.io: [StorageCluster]
  onepassword.com: [OnePasswordItem]
  openfaas.com: [Function]
  opentelemetry.io: [OpenTelemetryCollector]
  operator.knative.dev: [KnativeEventing, KnativeServing]
  operator.openshift.io: [IngressController]
  operators.coreos.com: [Subscription]
  pkg.crossplane.io: [Provider]
  platform.confluent.io: [Connect, Connector, ControlCenter, Kafka, KsqlDB, SchemaRegistry, Zookeeper]
  policy: [PodDisruptionBudget]
  policy.open-cluster-management.io: [CertificatePolicy, ConfigurationPolicy, OperatorPolicy, Policy]
  postgresql.cnpg.io: [Cluster]
  proclaim.dogmatiq.io: [DNSSDServiceInstance]
  projectcontour.io: [ExtensionService, HTTPProxy]
  promoter.argoproj.io: [ArgoCDCommitStatus, ChangeTransferPolicy, CommitStatus, PromotionStrategy, PullRequest]
  psmdb.percona.com: [PerconaServerMongoDB]
  pxc.percona.com: [PerconaXtraDBCluster]
  rabbitmq.com: [Binding, Exchange, Permission, Policy, Queue, RabbitmqCluster, Shovel, User, Vhost]
  rds.aws.crossplane.io: [DBCluster, DBInstance]
  rollouts.kruise.io: [Rollout]
  route.openshift.io: [Route]
  route53.aws.crossplane.io: [ResourceRecordSet]
  s3.aws.crossplane.io: [Bucket]
  services.cloud.sap.com: [ServiceBinding, ServiceInstance]
  serving.knative.dev: [Service]
  serving.kserve.io: [InferenceService]
  snapshot.storage.k8s.io: [VolumeSnapshot, VolumeSnapshotContent]
  solr.apache.org: [SolrCloud]
  source.toolkit.fluxcd.io: [Bucket, GitRepository, HelmChart, HelmRepository, OCIRepository]
  sparkoperator.k8s.io: [SparkApplication]
  stacks.crossplane.io: [ClusterStackInstall]
  tower.ansible.com: [AnsibleJob]
  trident.netapp.io: [TridentBackendConfig, TridentOrchestrator]
  work.karmada.io: [ClusterResourceBinding, ResourceBinding]
  zookeeper.pravega.io: [ZookeeperCluster]

# Such an object passes or has no health, or Kubernetes itself writes its status.
checked:
  "": [PersistentVolumeClaim, Service]
  "*.crossplane.io": ["*"]
  "*.upbound.io": ["*"]
  apiextensions.k8s.io: [CustomResourceDefinition]
  apiregistration.k8s.io: [APIService]
  argoproj.io: [CronWorkflow]
  astra.netapp.io: [Schedule]
  autoscaling: [HorizontalPodAutoscaler]
  datadoghq.com: [DatadogMetric]
  spot.io: [SpotDeployment]

# kstatus, which Flux and Helm 4 go by, reads a custom resource's `Ready` condition. These groups have none.
withoutReadyCondition: [gateway.networking.k8s.io]

references:
  # cert-manager/cert-manager pkg/controller/certificaterequests and pkg/issuer/ca
  - group: cert-manager.io
    kinds: [Certificate]
    field: spec.issuerRef
    to: cert-manager.io/Issuer
    clusterWide: [ClusterIssuer]
    ready: [Issuer, ClusterIssuer]
  - {group: cert-manager.io, kinds: [Issuer], field: spec.ca.secretName, to: /Secret}
  # external-secrets/external-secrets pkg/controllers/externalsecret and pkg/controllers/pushsecret
  - group: external-secrets.io
    kinds: [ExternalSecret]
    field: spec.secretStoreRef
    to: external-secrets.io/SecretStore
    clusterWide: [ClusterSecretStore]
    ready: [SecretStore, ClusterSecretStore]
  - group: external-secrets.io
    kinds: [PushSecret]
    field: spec.secretStoreRefs
    to: external-secrets.io/SecretStore
    clusterWide: [ClusterSecretStore]
  # kubernetes-sigs/gateway-api apis/v1: the conditions Accepted and ResolvedRefs
  - {group: gateway.networking.k8s.io, kinds: [HTTPRoute, GRPCRoute], field: spec.rules.backendRefs, to: /Service}
  - {group: gateway.networking.k8s.io, kinds: [HTTPRoute, GRPCRoute], field: spec.parentRefs, to: gateway.networking.k8s.io/Gateway}
  - {group: gateway.networking.k8s.io, kinds: [Gateway], field: spec.listeners.tls.certificateRefs, to: /Secret}
  # kedacore/keda controllers/keda/scaledobject_controller.go
  - {group: keda.sh, kinds: [ScaledObject], field: spec.scaleTargetRef, to: apps/Deployment}

volumeAttributes:
  # kubernetes-sigs/secrets-store-csi-driver pkg/secrets-store/nodeserver.go
  - {name: secretProviderClass, to: secrets-store.csi.x-k8s.io/SecretProviderClass}
