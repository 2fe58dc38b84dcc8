# As installed, Understudy can only read workloads. Each list below takes namespaces that exist, or "*".

agent:
  # Where the agent may land fixes, and the operator may get Secrets by name.
  # "*" leaves out kube-system and the operator's own namespace, unless the list names them too.
  namespaces: []

guard:
  # Where people's operations (Delete, Patch, Scale, Suspend) may be carried out and restored.
  namespaces: []

operations:
  # The kill switch. When false, nothing new executes; reverts still do.
  enabled: true

# Watch only these namespaces, with a RoleBinding in each and no cluster-wide read of workloads. Empty: all.
watchNamespaces: []
# Namespaces to ignore, as names or globs.
excludeNamespaces: []

scratch:
  # The namespace that the chart creates for rehearsals. It is deleted on uninstall.
  namespace: understudy-scratch
  # Rehearse without first proving that the network plugin enforces NetworkPolicy.
  assumeIsolated: false
  # Its ResourceQuota. It counts requests: a quota on limits would force limits on copies that have none.
  quota:
    pods: 30
    requests.cpu: 8
    requests.memory: 32Gi
    persistentvolumeclaims: 0
    services: 0
  # Namespaces of your own that a policy may name in `rehearsal.namespace`.
  # The operator may create and delete Jobs, pods, ConfigMaps, Secrets and NetworkPolicies in them.
  extraNamespaces: []

# The model is optional, and is off while it has no name.
model:
  name: ""
  provider: openai # or anthropic; openai is any server with that API
  baseUrl: ""
  timeoutSeconds: 120
  # A key of a Secret in the operator's namespace, such as {name: model, key: api-key}.
  apiKeyFrom: {}

# Every notification carries this name, for receivers that hear from several clusters. Empty: it is left out.
clusterName: ""

# Who can be notified. A policy picks receivers by name.
receivers: {}
#  data-team:
#    type: slack                            # or webhook, alertmanager
#    urlFrom: {name: slack, key: url}       # a Secret in the operator's namespace
#    default: true                          # hears of workloads whose policy names no receiver
#  on-call:
#    type: webhook
#    url: https://hooks.example.com/understudy
#    signingKeyFrom: {name: hook, key: key}
#    fallback: true                         # also hears the third and later nudges

# The first two need the Prometheus operator's CRDs. Its selectors often want a label, such as {release: prometheus}.
monitoring:
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
  prometheusRule:
    enabled: false
    labels: {}
    # Names of alerts to leave out.
    disabled: []
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
    # Default: the operator's.
    namespace: ""

# Recoveries at once; the rest queue by severity.
maxRecoveries: 10
# Past this many open incidents, there is only a count and a warning.
maxOpenIncidents: 5000
logLevel: INFO

image:
  repository: understudy
  # Default: the chart's appVersion.
  tag: ""
  # Takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
# Names of Secrets in the operator's namespace.
imagePullSecrets: []

# One leads; the others keep a warm cache.
replicas: 2
resources:
  requests: {cpu: 50m, memory: 192Mi}
  limits: {memory: 1Gi}
# The image runs under any UID. On OpenShift this is left out, and the platform picks one.
runAsUser: 65532
priorityClassName: ""
nodeSelector: {}
tolerations: []
# Default: prefer different nodes.
affinity: {}
podLabels: {}
podAnnotations: {}
# For a proxy or a private certificate authority.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

drain:
  # Before an uninstall, settle the changes in flight, and clear scratch and Understudy's finalizers.
  enabled: true
  timeoutSeconds: 280

# Render the operator's Namespace too. For `helm template`; `helm install` takes --create-namespace.
createNamespace: false
