# A Debian base for hosts that can pull no image. rootfs.tar holds packages that
# mmdebstrap only unpacked, which needs no root; they are configured here.
FROM scratch
ARG BUILDER=manual
LABEL outrider.scaffolding=${BUILDER}
ADD rootfs.tar /
COPY configure.sh /
RUN ["/bin/bash", "/configure.sh"]
