# One image holds the allocator, the agent and the command. conf/kubernetes runs it.
FROM debian:12-slim AS build
# Debian 12's compiler and CMake are too old, so these come from conda-forge. The libraries are Debian's.
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates \
    && micromamba create --yes --prefix /opt/tools --channel conda-forge gxx_impl_linux-64=16 cmake=4.4 \
    && printf '#!/bin/sh\nexec /opt/tools/bin/x86_64-conda-linux-gnu-g++ --sysroot=/ "$@"\n' >/usr/local/bin/c++ \
    && chmod +x /usr/local/bin/c++ && ln -s /opt/tools/bin/cmake /opt/tools/bin/cpack /usr/local/bin/ \
    && mkdir /opt/runtime && cp /opt/tools/lib/libstdc++.so.6 /opt/runtime/
ENV LD_LIBRARY_PATH=/opt/runtime
COPY . /source
RUN /source/scripts/package deb

FROM debian:12-slim
# A copy, since only BuildKit can mount another stage.
COPY --from=build /source/build/packages/idlease*.deb /packages/
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates /packages/*.deb && rm -rf /packages /var/lib/apt/lists/* \
    && install -d -o 10001 -g 10001 /run/idlease && chown 10001:10001 /var/lib/idlease
USER 10001:10001
CMD ["idlease", "--help"]
