{{/* What the operator's pods and the drain share. It ends inside the container, so that each can add to it. */}}
{{- define "understudy.pod" -}}
serviceAccountName: understudy
# The Service would otherwise set UNDERSTUDY_PORT to an address.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  {{- if and .Values.runAsUser (not (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
  runAsUser: {{ int .Values.runAsUser }}
  runAsGroup: {{ int .Values.runAsUser }}
  {{- end }}
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
volumes:
  - {name: tmp, emptyDir: {}}
  {{- range .Values.extraVolumes }}
  - {{ toJson . }}
  {{- end }}
containers:
  - name: understudy
    image: {{ include "understudy.image" . | quote }}
    imagePullPolicy: {{ .Values.image.pullPolicy }}
    terminationMessagePolicy: FallbackToLogsOnError
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    resources: {{- toYaml .Values.resources | nindent 6 }}
    volumeMounts:
      - {name: tmp, mountPath: /tmp}
      {{- range .Values.extraVolumeMounts }}
      - {{ toJson . }}
      {{- end }}
    env: {{- include "understudy.env" . | nindent 6 }}
{{- end }}

{{- define "understudy.env" -}}
{{- $v := .Values -}}
- {name: UNDERSTUDY_NAMESPACE, value: {{ quote .Release.Namespace }}}
- {name: UNDERSTUDY_HOST, value: 0.0.0.0}
- {name: UNDERSTUDY_POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
- {name: UNDERSTUDY_IMAGE, value: {{ include "understudy.image" . | quote }}}
- {name: UNDERSTUDY_IMAGE_PULL_SECRETS, value: {{ $v.imagePullSecrets | default list | toJson | quote }}}
- {name: UNDERSTUDY_WATCH_NAMESPACES, value: {{ $v.watchNamespaces | default list | toJson | quote }}}
- {name: UNDERSTUDY_EXCLUDE_NAMESPACES, value: {{ $v.excludeNamespaces | default list | toJson | quote }}}
- {name: UNDERSTUDY_OPERATIONS_ENABLED, value: {{ quote $v.operations.enabled }}}
- {name: UNDERSTUDY_SCRATCH__NAMESPACE, value: {{ quote $v.scratch.namespace }}}
- {name: UNDERSTUDY_SCRATCH__ASSUME_ISOLATED, value: {{ quote $v.scratch.assumeIsolated }}}
- {name: UNDERSTUDY_MAX_RECOVERIES, value: {{ int $v.maxRecoveries | quote }}}
- {name: UNDERSTUDY_MAX_OPEN_INCIDENTS, value: {{ int $v.maxOpenIncidents | quote }}}
- {name: UNDERSTUDY_LOG_LEVEL, value: {{ $v.logLevel }}}
{{- if $v.model.name }}
- {name: UNDERSTUDY_MODEL__NAME, value: {{ quote $v.model.name }}}
- {name: UNDERSTUDY_MODEL__PROVIDER, value: {{ $v.model.provider }}}
- {name: UNDERSTUDY_MODEL__TIMEOUT_SECONDS, value: {{ quote $v.model.timeoutSeconds }}}
{{- with $v.model.baseUrl }}
- {name: UNDERSTUDY_MODEL__BASE_URL, value: {{ quote . }}}
{{- end }}
{{- with $v.model.apiKeyFrom }}
- {name: UNDERSTUDY_MODEL__API_KEY, valueFrom: {secretKeyRef: {{ toJson . }}}}
{{- end }}
{{- end }}
{{- with $v.clusterName }}
- {name: UNDERSTUDY_CLUSTER_NAME, value: {{ quote . }}}
{{- end }}
{{- range $name, $receiver := $v.receivers }}
{{- range $key, $value := pick $receiver "type" "url" "default" "fallback" }}
- {name: UNDERSTUDY_RECEIVERS__{{ upper $name }}__{{ upper $key }}, value: {{ quote $value }}}
{{- end }}
{{- with $receiver.urlFrom }}
- {name: UNDERSTUDY_RECEIVERS__{{ upper $name }}__URL, valueFrom: {secretKeyRef: {{ toJson . }}}}
{{- end }}
{{- with $receiver.signingKeyFrom }}
- {name: UNDERSTUDY_RECEIVERS__{{ upper $name }}__SIGNING_KEY, valueFrom: {secretKeyRef: {{ toJson . }}}}
{{- end }}
{{- end }}
{{- range $v.extraEnv }}
- {{ toJson . }}
{{- end }}
{{- end }}
