# Pitcrew's image, for amd64 and arm64. From the repository's root: docker build -f deploy/Dockerfile -t pitcrew .
ARG DEBIAN=trixie

# On the older Debian, so that the same binary suits the release archive and the package.
FROM rust:1.95-slim-bookworm AS build
ARG TARGETARCH
WORKDIR /src
COPY . .
RUN --mount=type=cache,id=pitcrew-crates,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,id=pitcrew-target-${TARGETARCH},target=/src/target,sharing=locked \
    cargo build --profile packaged --locked --bin pitcrew && cp target/packaged/pitcrew /pitcrew

FROM debian:${DEBIAN}-slim
# The first line is what Pitcrew needs, the second is for replayed jobs, and the third is for investigations.
# Debian's archive keeps only the newest version of each package, so a pin would not last.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates git tini \
        build-essential pkg-config unzip xz-utils \
        bind9-dnsutils curl iproute2 jq kubernetes-client netcat-openbsd openssl postgresql-client procps redis-tools \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 pitcrew \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/pitcrew --no-create-home pitcrew \
    && install -d -m 700 -o pitcrew -g pitcrew /var/lib/pitcrew
COPY --from=build /pitcrew /usr/local/bin/pitcrew
COPY LICENSE-APACHE LICENSE-MIT /usr/share/doc/pitcrew/

USER 10001:10001
ENV HOST=0.0.0.0 PITCREW_DATA_DIR=/var/lib/pitcrew
# Toolchains and downloads are kept here. A named volume outlasts the container, and a new one takes this folder's owner.
VOLUME /var/lib/pitcrew
EXPOSE 3000
# A killed sandbox leaves orphans, which process 1 must reap. As its child, the worker uses the container's
# control group if it may write to it.
ENTRYPOINT ["tini", "--", "pitcrew"]
CMD ["serve"]
