{{- $scratch := prepend .Values.scratch.extraNamespaces .Values.scratch.namespace }}
{{- $watched := list "*" }}
{{- with .Values.watchNamespaces }}
{{- $watched = concat . (list $.Release.Namespace) $scratch }}
{{- end }}
# The ServiceAccount, wherever it watches: it reads workloads, and writes only what is its own.
{{ include "understudy.clusterRole" (list . "understudy-operator") }}
rules:
  {{- range $group, $plurals := .Files.Get "files/workloads.yaml" | fromYaml }}
  - apiGroups: [{{ quote $group }}]
    resources: [{{ join ", " $plurals }}]
    verbs: [get, list, watch]
  {{- end }}
  - apiGroups: [""]
    resources: [pods, configmaps, services, events]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [resourcequotas, limitranges, persistentvolumeclaims, serviceaccounts]
    verbs: [get, list]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create]
  # Its store. The admission policy understudy-limits keeps it from the revisions of StatefulSets and DaemonSets.
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [get, list, watch, create, patch, update, delete]
  - apiGroups: [understudy.dev]
    resources: [incidents, reversibleoperations]
    verbs: [get, list, watch, create, patch, update, delete]
  - apiGroups: [understudy.dev]
    resources: [recoverypolicies]
    verbs: [get, list, watch]
  # `expect` saves a new window. None is ever edited.
  - apiGroups: [understudy.dev]
    resources: [maintenancewindows]
    verbs: [get, list, watch, create]
  - apiGroups: [understudy.dev]
    resources: [incidents/status, reversibleoperations/status, recoverypolicies/status, maintenancewindows/status]
    verbs: [get, patch, update]
{{- include "understudy.bind" (dict "root" . "role" "understudy-operator" "namespaces" $watched) }}
---
# The ServiceAccount, for what belongs to no namespace.
{{ include "understudy.clusterRole" (list . "understudy-cluster") }}
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, list, watch]
  # These two users have no rights until agent.namespaces or guard.namespaces gives them some.
  - apiGroups: [""]
    resources: [users]
    resourceNames: ["understudy:agent", "understudy:guard"]
    verbs: [impersonate]
  - apiGroups: [authentication.k8s.io]
    resources: [userextras/understudy.dev/incident, userextras/understudy.dev/operation]
    verbs: [impersonate]
{{- include "understudy.bind" (dict "root" . "role" "understudy-cluster" "namespaces" (list "")) }}
---
# The ServiceAccount, in its own namespace: the leader's Lease, the model's notes and the record of admission.
{{ include "understudy.clusterRole" (list . "understudy-home") }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, patch, update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, patch, update, delete]
{{- include "understudy.bind" (dict "root" . "role" "understudy-home" "namespaces" (list .Release.Namespace)) }}
{{- with .Values.imagePullSecrets }}
---
# The isolation canary runs the operator's image in scratch, so it needs copies of these.
{{ include "understudy.clusterRole" (list $ "understudy-pull-secrets") }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: {{ toJson . }}
    verbs: [get]
{{- include "understudy.bind" (dict "root" $ "role" "understudy-pull-secrets" "namespaces" (list $.Release.Namespace)) }}
{{- end }}
---
# The ServiceAccount, where rehearsals run.
{{ include "understudy.clusterRole" (list . "understudy-scratch") }}
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, create, delete, deletecollection]
  - apiGroups: [""]
    resources: [pods, configmaps, secrets]
    verbs: [get, list, create, delete, deletecollection]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, create, delete, deletecollection]
{{- include "understudy.bind" (dict "root" . "role" "understudy-scratch" "namespaces" $scratch) }}
