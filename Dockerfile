# One image holds the allocator, the agent and the command. conf/kubernetes runs it.
FROM debian:12-slim AS build
COPY . /source
RUN /source/scripts/package

FROM debian:12-slim
# A copy, since only BuildKit can mount another stage.
COPY --from=build /source/build/packages/idlease*.deb /packages/
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates /packages/*.deb && rm -rf /packages /var/lib/apt/lists/* \
    && install -d -o 10001 -g 10001 /run/idlease && chown 10001:10001 /var/lib/idlease
USER 10001:10001
CMD ["idlease", "--help"]
