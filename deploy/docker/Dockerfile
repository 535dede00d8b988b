# From the root of the source: docker build -f deploy/docker/Dockerfile -t tunebank .
FROM debian:12-slim AS build
WORKDIR /source
COPY . .
RUN ./dev package

FROM debian:12-slim
COPY --from=build /source/build/tunebank_*.deb /tmp/
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates /tmp/tunebank_*.deb \
    && rm -rf /tmp/tunebank_*.deb /var/lib/apt/lists/* \
    && install -d -o 10001 -g 10001 -m 0700 /data
USER 10001:10001
# It does not start until it is given a certificate, or --allow-plaintext.
ENV TUNEBANK_DATA=/data \
    TUNEBANKD_GRPC=0.0.0.0:7410 \
    TUNEBANKD_REDIS=0.0.0.0:7411 \
    TUNEBANKD_HTTP=0.0.0.0:7412 \
    TUNEBANKD_LOG_FORMAT=json
VOLUME /data
EXPOSE 7410 7411 7412
ENTRYPOINT ["tunebankd"]
