{{- if .Values.migration }}
apiVersion: batch/v1
kind: Job
metadata:
  name: migration
  annotations:
    helm.sh/hook: pre-upgrade
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {app: migration}
    spec:
      restartPolicy: Never
      containers:
        - name: psql
          image: {{ .Values.images.migration }}
          command: [psql, --command, {{ .Values.migration | quote }}]
          envFrom:
            - secretRef: {name: warehouse-login}
          env:
            {{- include "sales.database" . | nindent 12 }}
            - {name: PGOPTIONS, value: "-c lock_timeout=2s"}
{{- end }}
