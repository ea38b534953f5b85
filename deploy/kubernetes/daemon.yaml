# One daemon per node: shared memory ends at the host.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: shapecache
  labels:
    app.kubernetes.io/name: shapecache
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: shapecache
  # The old daemon must let go of the directory's lock before the new one can start: never surge.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  minReadySeconds: 10
  template:
    metadata:
      labels:
        app.kubernetes.io/name: shapecache
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "17420"
    spec:
      priorityClassName: shapecache
      # The daemon saves its keys when it stops.
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      # A Service named shapecache would otherwise set SHAPECACHE_* variables.
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      # Wherever a worker may run, as on tainted GPU nodes.
      tolerations:
        - operator: Exists
          effect: NoSchedule
      securityContext:
        runAsUser: 17420
        runAsGroup: 17420
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        # The kubelet makes the directories as root, and fsGroup does not apply to a hostPath.
        - name: own-directory
          image: shapecache
          command: [chown, "17420:17420", /run/shapecache, /var/lib/shapecache]
          securityContext:
            runAsUser: 0
            runAsNonRoot: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [CHOWN]
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 32Mi}
          volumeMounts:
            - name: sockets
              mountPath: /run/shapecache
            - name: state
              mountPath: /var/lib/shapecache
      containers:
        - name: daemon
          image: shapecache
          env:
            - name: SHAPECACHE_MEMORY_LIMIT
              value: 256MiB
            - name: SHAPECACHE_STATE_FILE
              value: /var/lib/shapecache/keys.jsonl.gz
          ports:
            - name: metrics
              containerPort: 17420
          # The limit has room for a second pool, during a resize or after a crash. There is no CPU
          # limit, since throttling would delay workers' misses.
          resources:
            requests: {cpu: 100m, memory: 384Mi}
            limits: {memory: 640Mi}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 10
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: sockets
              mountPath: /run/shapecache
            - name: state
              mountPath: /var/lib/shapecache
      volumes:
        - name: sockets
          hostPath:
            path: /run/shapecache
            type: DirectoryOrCreate
        - name: state
          hostPath:
            path: /var/lib/shapecache
            type: DirectoryOrCreate
