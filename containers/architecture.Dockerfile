# One more architecture, or more tools, on top of a toolchain image.
ARG BASE
FROM ${BASE}

# An image that is older than the architecture's record did not keep its QEMU.
ARG PACKAGES
ARG EMULATOR
RUN apt-get update \
    && apt-get install --yes --no-install-recommends -o Dpkg::Options::=--force-unsafe-io ${PACKAGES:?} \
    && if ! command -v ${EMULATOR:?}; then \
        cd /tmp && apt-get download qemu-user \
        && dpkg-deb --fsys-tarfile qemu-user_*.deb | tar -x -C / ./usr/bin/${EMULATOR} \
        && rm qemu-user_*.deb; \
    fi \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/*
