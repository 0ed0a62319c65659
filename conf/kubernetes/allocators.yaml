# docs/deploying.md says which secrets these need. Set your ZooKeeper's address here, and your image below.
apiVersion: v1
kind: ConfigMap
metadata: {name: idlease}
data:
  IDLEASE_ZOOKEEPER: zk-0.zk:2281,zk-1.zk:2281,zk-2.zk:2281/idlease
  # Where a mesh encrypts the link to ZooKeeper, replace these three with IDLEASE_BEHIND_MESH: "true".
  IDLEASE_ZOOKEEPER_TLS_CA: /run/secrets/tls/ca.crt
  IDLEASE_ZOOKEEPER_TLS_CERT: /run/secrets/tls/tls.crt
  IDLEASE_ZOOKEEPER_TLS_KEY: /run/secrets/tls/tls.key
  IDLEASE_ALLOCATOR: https://idlease-0.idlease:7420,https://idlease-1.idlease:7420
  IDLEASE_LOG_FORMAT: json
---
apiVersion: v1
kind: Service
metadata: {name: idlease}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # `idlease recover` must reach allocators that are not leasing.
  selector: {app: idlease-allocator}
  ports: [{name: api, port: 7420}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: idlease}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: idlease-allocator}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: idlease}
spec:
  serviceName: idlease
  replicas: 2
  podManagementPolicy: Parallel # One may need the other's witness before it is ready.
  selector: {matchLabels: {app: idlease-allocator}}
  template:
    metadata: {labels: {app: idlease-allocator}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Without the policy, each start would open the state's files to the group.
      securityContext: {runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch}
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: idlease-allocator}}}
      initContainers:
        - name: init
          image: &image idlease:0.2.0
          # Only the first pod may create the cluster, and it never does so twice from one volume.
          command: [sh, -c, '[ "$(hostname)" != idlease-0 ] || exec idlease-allocator init --if-needed --state-dir /var/lib/idlease --secrets-from /run/secrets/idlease']
          envFrom: &config [{configMapRef: {name: idlease}}]
          securityContext: &confined {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: &mounts
            - {name: state, mountPath: /var/lib/idlease}
            - {name: secrets, mountPath: /run/secrets/idlease, readOnly: true}
            - {name: tls, mountPath: /run/secrets/tls, readOnly: true}
      containers:
        - name: allocator
          image: *image
          command:
            - idlease-allocator
            - --state-dir=/var/lib/idlease
            - --zookeeper-auth-file=/run/secrets/idlease/zookeeper.auth
            - --listen=:7420
            - --metrics-listen=:9421
            - --tls-cert=/run/secrets/tls/tls.crt
            - --tls-key=/run/secrets/tls/tls.key
          envFrom: *config
          ports: [{name: api, containerPort: 7420}, {name: metrics, containerPort: 9421}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 2}
          resources: {requests: {cpu: 100m, memory: 64Mi}}
          securityContext: *confined
          volumeMounts: *mounts
      volumes:
        - {name: secrets, secret: {secretName: idlease}}
        - {name: tls, secret: {secretName: idlease-tls}}
  volumeClaimTemplates: # The witness lives here. Never restore these volumes from a snapshot.
    - metadata: {name: state}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
