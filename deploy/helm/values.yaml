# Built from deploy/docker/Dockerfile.
image: ""

# A Secret whose key `token` is the server's own token.
tokenSecret: ""

# A kubernetes.io/tls Secret, or else allowPlaintext.
tlsSecret: ""
allowPlaintext: false
publicHost: ""

# A Secret whose key `url` is a PostgreSQL URL. Without it, one server runs on RocksDB.
postgresqlSecret: ""
replicas: 1
diskSize: 100Gi

# Further flags: ["--trace-budget=200GiB"]
flags: []
resources:
  requests: {cpu: "1", memory: 2Gi}
