# What every Deployment shares. A pod keeps no state: its home is an empty folder.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      # A Service named tickmood-api would otherwise set TICKMOOD_API_* variables.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 20
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: tickmood
          envFrom:
            - secretRef: { name: tickmood }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: home, mountPath: /var/lib/tickmood }
            - { name: settings, mountPath: /var/lib/tickmood/tickmood.toml, subPath: tickmood.toml }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: home, emptyDir: {} }
        - { name: scratch, emptyDir: {} }
        - { name: settings, configMap: { name: tickmood } }
