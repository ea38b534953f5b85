# Each stage is a test that starts from a bare Debian. clean_debian.sh builds them.
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS bare
RUN apt-get update && useradd --create-home user
WORKDIR /home/user

# The packages run a daemon and a replay as an ordinary user, with no flag.
FROM bare AS programs
COPY dist /dist
RUN apt-get install -y --no-install-recommends /dist/shapecache_*.deb \
      /dist/libshapecache-nd4j_*.deb \
 && id shapecache \
 && dpkg --listfiles shapecache | grep -Ec 'man1/.|completions/.' | grep -x 6
COPY shapecache/tests/data/traces/bert_base.* ./
USER user
RUN set -e; shapecached --metrics-listen off & \
    shapecache health --wait 60; \
    shapecache replay bert_base.keys.jsonl.gz --workers 4; \
    shapecache stats --json | grep '"entries":551'; \
    shapecache run -- printenv JAVA_TOOL_OPTIONS | grep libshapecache-nd4j.so; \
    kill $!; wait $!

# A worker builds against the packages, and from git, where there is neither gRPC nor Boost.
FROM bare AS consumer
COPY dist /dist
RUN apt-get install -y --no-install-recommends /dist/libshapecache*.deb \
      cmake g++ git libxxhash-dev ninja-build \
 && ! dpkg-query -W | grep -E 'grpc|protobuf|boost'
COPY --chown=user shapecache shapecache
USER user
RUN cp -r shapecache/tests/deploy/consumer . \
 && cmake -S consumer -B found -G Ninja \
 && cmake -S consumer -B fetched -G Ninja -DSHAPECACHE_GIT_URL="file://$PWD/shapecache" \
 && for build in found fetched; do \
      cmake --build $build \
      && $build/shared_worker | grep '128 rows' && $build/static_worker | grep '128 rows' || exit; \
    done

# Neither of the README's two commands lacks an install step. One runs through sudo, one as root.
FROM bare AS demo
RUN apt-get install -y --no-install-recommends sudo \
 && rm -rf /var/lib/apt/lists/* \
 && echo 'user ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
COPY --chown=user shapecache /shapecache
USER user
RUN /shapecache/dev demo

FROM ${BASE_IMAGE} AS test
COPY shapecache /shapecache
RUN /shapecache/dev test
