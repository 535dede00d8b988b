apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    app.kubernetes.io/name: tunebank
    app.kubernetes.io/instance: {{ .Release.Name }}
  ports:
    - {name: grpc, port: 7410}
    - {name: redis, port: 7411}
    - {name: web, port: 7412}
