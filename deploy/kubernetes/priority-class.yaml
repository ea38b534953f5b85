# Above ordinary pods, so that a full node makes room for its daemon and evicts it last.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: shapecache
value: 1000000
description: The shapecache daemon, which all workers of a node share.
