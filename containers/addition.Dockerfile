# More packages, in a folder of their own. Without KEPT, the makers' archive of a source package.
ARG BASE
FROM ${BASE}

ARG SOURCE
ARG PACKAGE
ARG KEPT
ARG FOLDER
ARG ARCHITECTURE
RUN cd "$(mktemp -d)" && chmod 777 . && echo "${SOURCE:?}" > list && mkdir none \
    && apt="apt-get -o Dir::Etc::SourceList=$PWD/list -o Dir::Etc::SourceParts=$PWD/none" \
    && apt="$apt ${ARCHITECTURE:+-o APT::Architecture=$ARCHITECTURE -o APT::Architectures::=$ARCHITECTURE}" \
    && mkdir -p "${FOLDER:?}" \
    && if [ -n "${KEPT}" ]; then \
        $apt update && $apt download ${PACKAGE:?} \
        && for archive in ./*.deb; do \
            dpkg-deb --fsys-tarfile "$archive" | tar -x -C "${FOLDER}" "./${KEPT}" \
            && dpkg-deb --field "$archive" Version >> "${FOLDER}/version" || exit; \
        done; \
    else \
        apt-get update && apt-get install --yes --no-install-recommends xz-utils \
        && $apt update && $apt source --download-only "${PACKAGE:?}" && mkdir "${FOLDER}/source" \
        && tar --strip-components=1 -xof ./*.orig.tar.?z -C "${FOLDER}/source" \
        && ls ./*.orig.tar.?z | sed 's/.*_//; s/\.orig.*//' > "${FOLDER}/version"; \
    fi \
    && rm -rf "$PWD" /var/lib/apt/lists/*
