# From the project's root: docker build -f deploy/Dockerfile -t hutch .
# docs/deploy.md says how to run it.
FROM mambaorg/micromamba:2 AS micromamba

FROM debian:12-slim AS build
COPY --from=micromamba /bin/micromamba /usr/local/bin/
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates make
WORKDIR /source
COPY . .
RUN make && DESTDIR=/staged cmake --install build --strip --prefix /usr/local

FROM debian:12-slim
# MCP servers that run on stdio need their own runtime: add it in an image of yours.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates \
    libcurl4 libjson-c5 libmicrohttpd12 libnettle8 libpq5 libseccomp2 libsqlite3-0 libstemmer0d \
    libunistring2 libuv1 tini \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o 65532 -g 65532 -m 700 /var/lib/hutch
COPY --from=build /staged/usr/local/bin/hutch /usr/local/bin/
COPY --from=build /staged/usr/local/libexec/hutch /usr/local/libexec/hutch
COPY --from=build /staged/usr/local/share/doc/hutch /usr/local/share/doc/hutch
COPY deploy/kubernetes/config.json /etc/hutch/config.json

# Nothing is written anywhere else, so the root can be read-only.
VOLUME /var/lib/hutch
ENV HUTCH_CONFIG=/etc/hutch/config.json XDG_STATE_HOME=/var/lib XDG_CACHE_HOME=/var/lib/hutch/cache
USER 65532:65532
EXPOSE 8080
# Servers and jailed commands leave orphans, and hutch reaps only its own children.
ENTRYPOINT ["tini", "--", "hutch"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8080"]
