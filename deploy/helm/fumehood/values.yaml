# docs/kubernetes.md explains these. The chart takes no secret as a value, only names of Secrets.

image:
  # Required: where you pushed the image that the Dockerfile builds.
  repository: ""
  # The chart's appVersion by default. It may end in @sha256:…
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

keys:
  # Required: a Secret with the administrator's key and, optionally, one that can only run code.
  secret: ""
  adminKey: admin-key
  runKey: run-key
  # Encrypts stored secrets. Many replicas need it; without it, one keeps a key on its volume.
  encryptionKey: encryption-key

# The text of fumehood.toml. What the values below set takes precedence over it.
config: ""
# The address by which browsers reach the server, for signed links and sign-in links.
publicUrl: ""
# Runs that one replica executes at once. Each can take 1.5 GiB under the default limits.
concurrency: 4
resources:
  requests:
    cpu: "2"
    memory: 8Gi
  limits:
    memory: 8Gi

# The volume of the one-replica form. It outlives the release.
persistence:
  size: 50Gi
  # Empty for the cluster's default class.
  storageClass: ""
  existingClaim: ""

# Naming a Secret here selects the many-replica form, which also needs s3.
database:
  secret: ""
  urlKey: url
s3:
  bucket: ""
  endpoint: ""
  region: ""
  prefix: ""
  secret: ""
  accessKeyIdKey: access-key-id
  secretAccessKeyKey: secret-access-key
  # storage.s3.options, such as disable_bulk_delete: true.
  options: {}

replicas: 1
replica:
  leaseSeconds: 15
  saveSeconds: 60
  # Room for each workspace of one replica, twice. A pod that uses more is evicted.
  scratchSize: 50Gi

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  # A percentage of resources.requests.cpu.
  cpuUtilization: 70
  extraMetrics: []
  # Slow, because each session of a replica that goes away loses its variables.
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 900
      policies:
        - type: Pods
          value: 1
          periodSeconds: 300

# Only in the many-replica form.
disruptionBudget:
  enabled: true
  maxUnavailable: 1

shutdown:
  # For runs under way to finish.
  runSeconds: 20
  # For saving workspaces after that, in the many-replica form.
  handoverSeconds: 60

service:
  type: ClusterIP
  port: 7878
  annotations: {}

networkPolicy:
  enabled: true
  # Who may call the API. By default, the pods of this namespace.
  clients:
    - podSelector: {}
  dns:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: kube-system
      podSelector:
        matchLabels:
          k8s-app: kube-dns
  # Ports 80 and 443 of public addresses: for package indexes, allowed domains and hosted models.
  internet: false
  # More egress rules: for PostgreSQL, S3, a model, a mirror or a host tool.
  egress: []

seccomp:
  # A DaemonSet puts the profile on each node. With false, that is up to you.
  install: true
  kubeletRoot: /var/lib/kubelet
  # With install false: where you put it, relative to the kubelet's seccomp folder.
  localhostProfile: ""

appArmor:
  # The runtime's default profile refuses every mount. Localhost takes a profile of your own, and
  # an empty type suits nodes without AppArmor. Ubuntu 24.04 needs Localhost, with the profile
  # fumehood-container from deploy/apparmor/fumehood loaded on each node.
  type: Unconfined
  localhostProfile: ""
seLinuxOptions: {}

runtimeClassName: ""
serviceAccountName: ""
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
podLabels: {}
podAnnotations: {}

extraEnv: []
extraVolumes: []
extraVolumeMounts: []
