# An agent inside the application's pod, where a hostPath is not allowed. It needs Kubernetes 1.29. Each pod then
# leases its own blocks and worker IDs, so size the blocks and the pool for the number of pods.
apiVersion: v1
kind: Pod
metadata: {name: idlease-sidecar-example}
spec:
  restartPolicy: Never
  enableServiceLinks: false
  securityContext: {runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}
  initContainers:
    - name: agent
      restartPolicy: Always # It starts before the application, and stops after it.
      image: &image idlease:0.2.0
      command:
        - idlease-agent
        - --preload=orders
        - --token-file=/run/secrets/idlease/agent.token
        - --tls-ca=/run/secrets/idlease/ca.crt
        - --metrics-listen=:9420
      envFrom: [{configMapRef: {name: idlease}}]
      ports: [{name: metrics, containerPort: 9420}]
      startupProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 1, failureThreshold: 60}
      volumeMounts:
        - {name: sockets, mountPath: /run/idlease}
        - {name: secrets, mountPath: /run/secrets/idlease, readOnly: true}
  containers:
    - name: application
      image: *image
      command: [idlease, next, orders]
      volumeMounts: [{name: sockets, mountPath: /run/idlease}]
  volumes:
    - {name: sockets, emptyDir: {}}
    - name: secrets
      projected:
        sources:
          - secret: {name: idlease, items: [{key: agent.token, path: agent.token}]}
          - secret: {name: idlease-tls, items: [{key: ca.crt, path: ca.crt}]}
