# The server with Python, Node and the built-in templates. deploy/compose.yaml starts it.

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package fumehood \
    && install -D target/release/fumehood /built/fumehood

FROM node:20-bookworm-slim

# Sandboxes see this system read-only, so these are also the programs that their code finds.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        ca-certificates curl git procps python3 python3-pip python3-venv tzdata unzip zip \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/fumehood --shell /usr/sbin/nologin fumehood \
    && install -d -o fumehood -g fumehood /var/lib/fumehood /var/cache/fumehood /var/cache/fumehood/packages

COPY --from=build /built/fumehood /usr/local/bin/fumehood

ENV FUMEHOOD_LISTEN=0.0.0.0:7878 \
    FUMEHOOD_PYTHON=/usr/bin/python3 \
    FUMEHOOD_DATA_DIR=/var/lib/fumehood/data \
    FUMEHOOD_CACHE_DIR=/var/cache/fumehood
USER 10001:10001

# The template brings the Python packages, the npm packages and the fonts.
RUN fumehood template build --locked \
    && find /var/lib/fumehood -mindepth 1 -delete

EXPOSE 7878
HEALTHCHECK --interval=10s --start-period=30s CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:7878/readyz"]
ENTRYPOINT ["fumehood"]
CMD ["serve"]
