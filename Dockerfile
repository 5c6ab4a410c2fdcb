# Alpine's Rust targets musl, so the binary is static.
FROM rust:1.95-alpine AS build
RUN apk add --no-cache musl-dev
WORKDIR /src
COPY . .
RUN cargo install --locked --path . --root /out

FROM scratch
LABEL org.opencontainers.image.title="syncguard" \
      org.opencontainers.image.description="An admission webhook that stops Argo CD from dropping changes and from syncing in loops" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY LICENSE /LICENSE
COPY --from=build /out/bin/syncguard /syncguard
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["/syncguard"]
