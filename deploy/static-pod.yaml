# Copy to /etc/kubernetes/manifests on a control-plane node. The kubelet starts it without the API server's
# approval, so no webhook can keep it down. Build the image from the Containerfile, and load it onto that node.
apiVersion: v1
kind: Pod
metadata:
  name: unwedge-guard
  namespace: kube-system
  labels:
    app.kubernetes.io/name: unwedge-guard
    unwedge/guard: "true"
spec:
  hostNetwork: true
  dnsPolicy: Default
  priorityClassName: system-node-critical
  automountServiceAccountToken: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: guard
      image: localhost/unwedge:0.3.0
      args:
        - guard
        - --kubeconfig=/etc/unwedge/kubeconfig
        - --state-dir=/var/lib/unwedge
        - --rescue # Remove this line to watch only.
      resources:
        requests: {cpu: 20m, memory: 64Mi}
        limits: {memory: 512Mi}
      livenessProbe:
        httpGet: {host: 127.0.0.1, port: 9683, path: /healthz}
        timeoutSeconds: 10
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: kubeconfig, mountPath: /etc/unwedge/kubeconfig, readOnly: true}
        - {name: state, mountPath: /var/lib/unwedge}
  terminationGracePeriodSeconds: 90
  volumes:
    # It has to be readable by user 65532.
    - {name: kubeconfig, hostPath: {path: /etc/unwedge/kubeconfig, type: File}}
    - {name: state, emptyDir: {}}
