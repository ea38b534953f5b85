apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: shapecache
resources:
  - namespace.yaml
  - priority-class.yaml
  - daemon.yaml
  - example-worker.yaml

# Set newName to where you pushed the image.
images:
  - name: shapecache
    newName: shapecache
    newTag: 0.1.0
