ARG BASE=debian:trixie-slim
FROM ${BASE}

# A regular expression for the groups of packages.txt to install.
ARG PACKAGE_GROUPS=core
COPY packages.txt /tmp/packages.txt
RUN apt-get update \
    && sed -nE "s/^(${PACKAGE_GROUPS}) //p" /tmp/packages.txt \
       | xargs apt-get install --yes --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
    && find /usr/bin -name 'qemu-*' ! -name qemu-x86_64 ! -name qemu-aarch64 ! -name qemu-riscv64 -delete \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/* /tmp/packages.txt
