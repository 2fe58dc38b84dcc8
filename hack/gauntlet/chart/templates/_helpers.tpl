{{/* The variables of libpq. The application name shows in PostgreSQL's log which namespace a login came from. */}}
{{- define "sales.database" -}}
- {name: PGHOST, value: {{ .Values.database.host | quote }}}
- {name: PGUSER, value: {{ .Values.database.name | quote }}}
- {name: PGDATABASE, value: {{ .Values.database.name | quote }}}
- {name: PGAPPNAME, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
{{- end }}
