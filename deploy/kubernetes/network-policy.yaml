# Add a rule for each remote MCP server, for a database outside this namespace, and for an ingress
# controller or a Prometheus in another.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: hutch
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: hutch }
  policyTypes: [Ingress, Egress]
  # Peers are chosen by expressions, since kustomize adds hutch's own label to any matchLabels.
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{ key: hutch-client, operator: In, values: ["true"] }]
      ports:
        - { port: http }
  egress:
    - to:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: kube-system }
      ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
    - to:
        - podSelector: {}
      ports:
        - { port: 5432 }
