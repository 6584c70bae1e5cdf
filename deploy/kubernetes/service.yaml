apiVersion: v1
kind: Service
metadata:
  name: hutch
spec:
  ports:
    - { name: http, port: 80, targetPort: http }
