# The daemon, the CLI, the client library, the ND4J agent and the example worker.
# See docs/deployment.md.
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS toolchain
COPY scripts/packages/build.txt /packages/
RUN apt-get update \
 && xargs -a /packages/build.txt -d '\n' apt-get satisfy -y --no-install-recommends dpkg-dev file \
 && rm -rf /var/lib/apt/lists/*

# The image is made of the same Debian packages that a host would install. The worker is built as a
# user's would be: against the installed library.
FROM toolchain AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/root/.cache/ccache \
    cmake --workflow --preset packages
RUN dpkg -i dist/libshapecache*.deb \
 && g++ -std=c++20 -O2 -s -o dist/shapecache-example-worker client/examples/worker.cc \
        $(pkg-config --cflags --libs shapecache)

FROM ${BASE_IMAGE} AS runtime
# Workers in other containers join the group by its number, so it is fixed. A new volume takes its
# owner and mode from the directory that it covers.
RUN groupadd --gid 17420 shapecache \
 && useradd --uid 17420 --gid 17420 --no-create-home --shell /usr/sbin/nologin shapecache \
 && install -d -o shapecache -g shapecache -m 0755 /run/shapecache /var/lib/shapecache
COPY --from=build /src/dist/shapecache_*.deb /src/dist/libshapecache0_*.deb \
     /src/dist/libshapecache-nd4j_*.deb /packages/
RUN apt-get update \
 && apt-get install -y --no-install-recommends /packages/*.deb \
 && rm -rf /packages /var/lib/apt/lists/*
COPY --from=build /src/dist/shapecache-example-worker /usr/local/bin/

USER 17420:17420
ENV SHAPECACHE_RUNTIME_DIR=/run/shapecache \
    SHAPECACHE_METRICS_LISTEN=0.0.0.0:17420
EXPOSE 17420
HEALTHCHECK --interval=5s --timeout=5s --start-period=10s CMD ["shapecache", "health"]
ENTRYPOINT ["shapecached"]
