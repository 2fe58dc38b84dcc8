apiVersion: batch/v1
kind: CronJob
metadata:
  name: marts
  annotations:
    understudy.dev/depends-on: cronjob/orders
spec:
  schedule: {{ .Values.schedule | quote }}
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        metadata:
          labels: {app: marts}
        spec:
          restartPolicy: Never
          containers:
            - name: dbt
              image: {{ .Values.images.marts }}
              workingDir: /app
              command: [dbt, build]
              envFrom:
                - secretRef: {name: warehouse-login}
              env:
                {{- include "sales.database" . | nindent 16 }}
                - {name: DBT_SEND_ANONYMOUS_USAGE_STATS, value: "false"}
