apiVersion: v1
kind: Namespace
metadata:
  name: tickmood
  labels:
    pod-security.kubernetes.io/enforce: restricted
