//! A cluster of any size, in which every webhook covers every tenant's pods.

use std::fmt::Write;

fn namespace(text: &mut String, name: &str, role: &str) {
    let _ = write!(
        text,
        "---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: {name}\n  labels:\n    role: {role}\n"
    );
}

fn deployment(text: &mut String, namespace: &str, name: &str) {
    let _ = write!(
        text,
        "---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {name}
  namespace: {namespace}
spec:
  replicas: 2
  selector:
    matchLabels:
      app: {name}
  template:
    metadata:
      labels:
        app: {name}
        tier: web
    spec:
      containers:
      - name: main
        image: example.com/{name}:1
        envFrom:
        - configMapRef:
            name: {name}
            optional: true
        resources:
          requests:
            cpu: 100m
"
    );
}

fn webhook(text: &mut String, name: &str, skipped_role: &str) {
    let _ = write!(
        text,
        "---
apiVersion: v1
kind: Service
metadata: {{name: {name}, namespace: {name}}}
spec: {{selector: {{app: {name}}}, ports: [{{port: 443}}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{name: {name}}}
webhooks:
- name: {name}.example.com
  clientConfig: {{service: {{name: {name}, namespace: {name}}}}}
  rules: [{{operations: [CREATE, UPDATE], apiGroups: [''], apiVersions: [v1], resources: [pods]}}]
  namespaceSelector: {{matchExpressions: [{{key: role, operator: NotIn, values: [{skipped_role}]}}]}}
  matchConditions:
  - {{name: system, expression: \"request.namespace != 'kube-system' && !request.userInfo.username.endsWith(':{name}')\"}}
  - {{name: tier, expression: \"'tier' in object.metadata.labels && object.metadata.labels['tier'] != '{name}'\"}}
"
    );
}

/// The first `deadlocks` webhooks do not skip the namespace of their own backend.
pub fn cluster(namespaces: usize, workloads: usize, webhooks: usize, deadlocks: usize) -> String {
    let mut text = String::new();
    (0..namespaces).for_each(|n| namespace(&mut text, &format!("team-{n}"), "tenant"));
    (0..workloads)
        .for_each(|n| deployment(&mut text, &format!("team-{}", n % namespaces), &format!("app-{n}")));
    for n in 0..webhooks {
        let name = format!("gate-{n}");
        namespace(&mut text, &name, "backend");
        deployment(&mut text, &name, &name);
        webhook(&mut text, &name, if n < deadlocks { "other" } else { "backend" });
    }
    text
}
