# The same files as the image of `./dev package`, for those who build with podman, buildah or docker.
ARG BUILDER=debian:12
FROM ${BUILDER} AS build
WORKDIR /src
COPY . .
RUN scripts/install-packages build package && arch=$(dpkg --print-architecture) && \
    packaging/slim/build "$arch" lifeboat && packaging/rootfs "$arch" /rootfs

FROM scratch
COPY --from=build /rootfs /
ENV PATH=/opt/lifeboat/bin:/bin
USER 65532:65532
ENTRYPOINT ["/opt/lifeboat/bin/lifeboat"]
