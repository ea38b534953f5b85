apiVersion: 1
providers:
  - name: shapecache
    type: file
    options:
      path: /etc/shapecache
