# Untested on a cluster. The Secret holds guardian.toml and the files that it names:
#   kubectl create secret generic acs-guardian --from-file=/etc/acs-guardian
# Make the first admin's token before you apply this, and keep it out of that folder: see docs/rollout.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: acs-guardian
spec:
  replicas: 3
  selector:
    matchLabels: { app: acs-guardian }
  template:
    metadata:
      labels: { app: acs-guardian }
    spec:
      securityContext: { runAsNonRoot: true, fsGroup: 65532 }
      terminationGracePeriodSeconds: 20
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: acs-guardian }
      containers:
        - name: guardian
          image: acs-guardian:0.1.0
          ports:
            - { name: acs, containerPort: 8787 }
          resources:
            requests: { cpu: 500m, memory: 256Mi }
            limits: { memory: 2Gi }
          livenessProbe:
            httpGet: { path: /healthz, port: acs, scheme: HTTPS }
          readinessProbe:
            httpGet: { path: /readyz, port: acs, scheme: HTTPS }
            timeoutSeconds: 5
          lifecycle:
            # Lets the Service drop this pod before it stops listening.
            preStop:
              sleep: { seconds: 5 }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
          volumeMounts:
            - { name: config, mountPath: /etc/acs-guardian, readOnly: true }
      volumes:
        - name: config
          secret: { secretName: acs-guardian, defaultMode: 0440 }
---
apiVersion: v1
kind: Service
metadata:
  name: acs-guardian
spec:
  selector: { app: acs-guardian }
  ports:
    - { name: acs, port: 443, targetPort: acs }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: acs-guardian
spec:
  minAvailable: 2
  selector:
    matchLabels: { app: acs-guardian }
