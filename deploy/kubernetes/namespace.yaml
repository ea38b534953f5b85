apiVersion: v1
kind: Namespace
metadata:
  name: shapecache
  labels:
    # No stricter Pod Security level admits a hostPath volume.
    pod-security.kubernetes.io/enforce: privileged
