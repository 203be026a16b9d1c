# A worker's image. `./dev package` makes the package, on the same release of Debian:
#   podman build --tag ratchet-worker --file Containerfile build
FROM docker.io/library/debian:12-slim

COPY ratchet_*.deb /tmp/
RUN apt-get update \
    && apt-get install --yes --no-install-recommends /tmp/ratchet_*.deb python3 \
    && rm -rf /tmp/ratchet_*.deb /var/lib/apt/lists/*

CMD ["ratchet", "worker"]
