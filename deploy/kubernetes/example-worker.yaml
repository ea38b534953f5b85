# All that a worker needs is the node's directory and its group. It may start before the daemon.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: example-worker
  labels:
    app.kubernetes.io/name: example-worker
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: example-worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: example-worker
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsUser: 1000
        runAsGroup: 1000
        runAsNonRoot: true
        supplementalGroups: [17420]
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: worker
          image: shapecache
          command: [shapecache-example-worker]
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: shapecache
              mountPath: /run/shapecache
              readOnly: true
      volumes:
        - name: shapecache
          hostPath:
            path: /run/shapecache
            type: DirectoryOrCreate
