apiVersion: apps/v1
kind: Deployment
metadata:
  name: hutch
spec:
  # The autoscaler sets `replicas`.
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # More than the pause below, http.queueTimeoutMs and caps.timeoutMs together.
      terminationGracePeriodSeconds: 100
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: hutch }
      containers:
        - name: hutch
          image: hutch
          ports:
            - { name: http, containerPort: 8080 }
          # Each key is named, so that a pod without the shared store does not start.
          env:
            - name: HUTCH_STORE
              valueFrom: { secretKeyRef: { name: hutch, key: store } }
            - name: HUTCH_AGENT_TOKEN
              valueFrom: { secretKeyRef: { name: hutch, key: agent-token } }
            - name: HUTCH_APPROVER_TOKEN
              valueFrom: { secretKeyRef: { name: hutch, key: approver-token } }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          resources:
            # No CPU limit: guests that spin would use it up, and the probes would be throttled too.
            requests: { cpu: "1", memory: 512Mi }
            # By the sizing rule of docs/deploy.md.
            limits: { memory: 2Gi }
          readinessProbe:
            httpGet: { path: '/readyz?exclude=store', port: http }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          lifecycle:
            # Waits until every proxy has learnt that this pod is stopping.
            preStop:
              exec: { command: [sleep, "5"] }
          volumeMounts:
            - { name: config, mountPath: /etc/hutch, readOnly: true }
            - { name: state, mountPath: /var/lib/hutch }
      volumes:
        - name: config
          configMap: { name: hutch-config }
        - name: state
          emptyDir: { sizeLimit: 256Mi }
