# From the project's root: docker build -f deploy/Dockerfile -t hutch .
# docs/deploy.md says how to run it, and how to take the programs from a tarball in place of building them.
ARG BASE=debian:13-slim

FROM $BASE AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates make
WORKDIR /source
COPY . .
RUN make && cmake --install build --component programs --strip --prefix /programs

FROM scratch AS programs
COPY --from=build /programs /

# The programs need no library. The base is there for the runtimes that your MCP servers need.
FROM $BASE
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates tini \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o 65532 -g 65532 -m 700 /var/lib/hutch
COPY --from=programs / /usr/local/
COPY deploy/kubernetes/config.json /etc/hutch/config.json

# Nothing is written anywhere else, so the root can be read-only.
VOLUME /var/lib/hutch
ENV HUTCH_CONFIG=/etc/hutch/config.json XDG_STATE_HOME=/var/lib XDG_CACHE_HOME=/var/lib/hutch/cache
USER 65532:65532
EXPOSE 8080
# Servers and jailed commands leave orphans, and hutch reaps only its own children.
ENTRYPOINT ["tini", "--", "hutch"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8080"]
