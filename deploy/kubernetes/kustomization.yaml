# Needs a Secret named hutch, and an image that you have built: see docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: { app.kubernetes.io/name: hutch }
    includeSelectors: true
resources:
  - deployment.yaml
  - service.yaml
  - autoscaler.yaml
  - disruption-budget.yaml
  - network-policy.yaml
# The name gets the content's hash, so a new config rolls the pods.
configMapGenerator:
  - name: hutch-config
    files: [config.json]
