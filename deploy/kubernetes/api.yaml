apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 1
  selector:
    matchLabels: { app: tickmood, role: api }
  template:
    metadata:
      labels: { app: tickmood, role: api }
    spec:
      containers:
        - name: tickmood
          image: tickmood
          args: [run, api]
          env:
            - { name: TICKMOOD_API__HOST, value: 0.0.0.0 }
          ports:
            - { name: http, containerPort: 8000 }
          resources:
            requests: { cpu: 500m, memory: 1Gi }
          startupProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /health, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /ready, port: http }
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata:
  name: tickmood-api
spec:
  selector: { app: tickmood, role: api }
  ports:
    - { name: http, port: 80, targetPort: http }
