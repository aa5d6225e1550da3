---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report, namespace: gate-system}
spec:
  schedule: "@yearly"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: main, image: "example.com/report:1"}]
