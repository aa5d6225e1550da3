# Stores whose members are ready only together.
apiVersion: unwedge/v1
kind: ProgramProfile
name: etcd
source: etcd-io/etcd server/etcdserver/api/etcdhttp/health.go and server/embed/serve.go, and bitnami/containers etcd healthcheck.sh
match: {images: [etcd, coreos-etcd, hardened-etcd]}
bystander: true
variables:
  members: ${flags[?'initial-cluster'].or(env.?ETCD_INITIAL_CLUSTER).orValue('')}
  metrics: ${flags[?'listen-metrics-urls'].or(env.?ETCD_LISTEN_METRICS_URLS).orValue('')}
  probes: ${[container.?readinessProbe.orValue({}), container.?startupProbe.orValue({})]}
facts:
  # The client port answers nothing before the first quorum. Only a separate port for metrics can say that a lone member lives.
  - when: >-
      ${members.contains('=') && probes.exists(probe,
        probe.?exec.?command.orValue([]).exists(word, word.contains('etcdctl') || word.contains('healthcheck'))
        || has(probe.grpc)
        || has(probe.httpGet) && (metrics == '' || probe.httpGet.?path.orValue('') in ['/health', '/readyz']))}
    quorum:
      members: ${members.split(',').filter(it, it.contains('=')).map(it, it.split('=')[1])}
