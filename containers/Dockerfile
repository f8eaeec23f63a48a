ARG BASE=debian:trixie-slim
FROM ${BASE}

# crosslane gives these: the packages of packages.txt, and the QEMU programs to keep.
ARG PACKAGES
ARG EMULATORS
RUN apt-get update \
    && apt-get install --yes --no-install-recommends -o Dpkg::Options::=--force-unsafe-io ${PACKAGES:?} \
    && find /usr/bin -name 'qemu-*' $(printf '! -name %s ' ${EMULATORS:?}) -delete \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/*
