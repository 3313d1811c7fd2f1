# The same files as the image of `./dev package`, for those who build with podman, buildah or docker.
ARG BUILDER=debian:12
FROM ${BUILDER} AS build
WORKDIR /src
COPY scripts/packages/build.txt /tmp/
RUN apt-get update && grep -v '^#' /tmp/build.txt | xargs apt-get install -y --no-install-recommends patchelf busybox-static
COPY . .
RUN cmake -S . -B /build -G Ninja && cmake --build /build && packaging/rootfs /build/lifeboat /rootfs

FROM scratch
COPY --from=build /rootfs /
ENV PATH=/opt/lifeboat/bin:/bin
USER 65532:65532
ENTRYPOINT ["/opt/lifeboat/bin/lifeboat"]
