# One server on RocksDB, which only this machine can reach.
# Its token: docker compose exec tunebank cat /data/token
name: tunebank
services:
  tunebank:
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
    command: [--allow-plaintext]
    ports:
      - 127.0.0.1:7410-7412:7410-7412
    volumes:
      - data:/data
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
volumes:
  data:
