apiVersion: batch/v1
kind: CronJob
metadata:
  name: orders
spec:
  schedule: {{ .Values.schedule | quote }}
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        metadata:
          labels: {app: orders}
        spec:
          restartPolicy: Never
          containers:
            - name: dlt
              image: {{ .Values.images.orders }}
              command: [python, /app/orders.py]
              envFrom:
                - secretRef: {name: supplier-key}
                - secretRef: {name: warehouse-login}
              env:
                {{- include "sales.database" . | nindent 16 }}
                - {name: DESTINATION__POSTGRES__CREDENTIALS, value: "postgresql://$(PGUSER):$(PGPASSWORD)@$(PGHOST)/$(PGDATABASE)"}
                - {name: RUNTIME__DLTHUB_TELEMETRY, value: "false"}
