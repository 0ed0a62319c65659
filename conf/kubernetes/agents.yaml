# An agent on each node. An application mounts the node's /run/idlease, and has 10001 among its supplementalGroups.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: idlease-agent}
description: Applications need their node's agent, so it is scheduled before them and evicted after them.
value: 1000000000 # The most that a class outside Kubernetes itself may have.
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: idlease-agent}
spec:
  selector: {matchLabels: {app: idlease-agent}}
  # The new pod starts beside the old one, and takes over its connections.
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  template:
    metadata: {labels: {app: idlease-agent}}
    spec:
      priorityClassName: idlease-agent
      # Wherever an application can run, whatever the node's taints.
      tolerations: [{operator: Exists}]
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsUser: 10001, runAsGroup: 10001}
      initContainers:
        - name: own-the-directory
          image: &image idlease:0.2.0
          command: [chown, "10001:10001", /run/idlease]
          securityContext: {runAsUser: 0, allowPrivilegeEscalation: false, capabilities: {drop: [ALL], add: [CHOWN]}}
          volumeMounts: [{name: sockets, mountPath: /run/idlease}]
      containers:
        - name: agent
          image: *image
          command:
            - idlease-agent
            - --takeover
            - --pod=$(POD)
            - --name=$(NODE)
            - --token-file=/run/secrets/idlease/agent.token
            - --tls-ca=/run/secrets/idlease/ca.crt
            - --metrics-listen=:9420
          envFrom: [{configMapRef: {name: idlease}}]
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          ports: [{name: metrics, containerPort: 9420}]
          # It listens only once it has taken over.
          startupProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 2}
          resources: {requests: {cpu: 50m, memory: 32Mi}}
          securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: sockets, mountPath: /run/idlease}
            - {name: secrets, mountPath: /run/secrets/idlease, readOnly: true}
      volumes:
        - {name: sockets, hostPath: {path: /run/idlease, type: DirectoryOrCreate}}
        - name: secrets
          projected:
            sources:
              - secret: {name: idlease, items: [{key: agent.token, path: agent.token}]}
              - secret: {name: idlease-tls, items: [{key: ca.crt, path: ca.crt}]}
