apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingest
spec:
  # One only: it keeps the clock and holds the sources' connections.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: tickmood, role: ingest }
  template:
    metadata:
      labels: { app: tickmood, role: ingest }
    spec:
      containers:
        - name: tickmood
          image: tickmood
          args: [run, ingest]
          resources:
            requests: { cpu: 500m, memory: 512Mi }
          startupProbe:
            exec: { command: [test, -e, /var/lib/tickmood/heartbeat] }
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            exec: { command: [sh, -c, "find /var/lib/tickmood/heartbeat -mmin -2 | grep -q ."] }
            periodSeconds: 30
            timeoutSeconds: 5
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: score
spec:
  # The autoscaler below sets the replicas.
  selector:
    matchLabels: { app: tickmood, role: score }
  template:
    metadata:
      labels: { app: tickmood, role: score }
    spec:
      containers:
        - name: tickmood
          image: tickmood
          args: [run, score]
          resources:
            requests: { cpu: "1", memory: 1Gi }
          startupProbe:
            exec: { command: [test, -e, /var/lib/tickmood/heartbeat] }
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            exec: { command: [sh, -c, "find /var/lib/tickmood/heartbeat -mmin -2 | grep -q ."] }
            periodSeconds: 30
            timeoutSeconds: 5
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: score
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: score }
  minReplicas: 2
  maxReplicas: 16 # bus.partitions; a scorer beyond that would get no partition
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: record
spec:
  replicas: 1
  selector:
    matchLabels: { app: tickmood, role: record }
  template:
    metadata:
      labels: { app: tickmood, role: record }
    spec:
      containers:
        - name: tickmood
          image: tickmood
          args: [run, record]
          resources:
            requests: { cpu: 500m, memory: 512Mi }
          startupProbe:
            exec: { command: [test, -e, /var/lib/tickmood/heartbeat] }
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            exec: { command: [sh, -c, "find /var/lib/tickmood/heartbeat -mmin -2 | grep -q ."] }
            periodSeconds: 30
            timeoutSeconds: 5
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: predict
spec:
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: tickmood, role: predict }
  template:
    metadata:
      labels: { app: tickmood, role: predict }
    spec:
      containers:
        - name: tickmood
          image: tickmood
          args: [run, predict]
          resources:
            requests: { cpu: "1", memory: 2Gi }
          startupProbe:
            exec: { command: [test, -e, /var/lib/tickmood/heartbeat] }
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            exec: { command: [sh, -c, "find /var/lib/tickmood/heartbeat -mmin -2 | grep -q ."] }
            periodSeconds: 30
            timeoutSeconds: 5
