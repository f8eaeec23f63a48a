"""The library on Apple silicon, as far as a Linux host can try it."""

import platform
import uuid

import pytest

from crosslane.kernels import _build
from crosslane.support.paths import native_dir
from crosslane.toolchain.mirror import send

SYSCTL = b"int sysctlbyname(const char *, void *, size_t *, void *, size_t);"
# Only what macOS has too, so a call of anything else does not compile.
HEADERS = {
    "sdk/sys/sysctl.h": SYSCTL,
    "sdk/string.h": b"""#include <stddef.h>
        void *memcpy(void *, const void *, size_t), *memset(void *, int, size_t);
        int strcmp(const char *, const char *);""",
    "sdk/stdlib.h": b"""#include <stddef.h>
        void *malloc(size_t), *aligned_alloc(size_t, size_t), free(void *);""",
    "sdk/signal.h": b"""#pragma once
        typedef unsigned sigset_t;
        enum { SIG_BLOCK = 1, SIG_SETMASK = 3, SIGILL, SIGTRAP, SIGFPE = 8, SIGBUS = 10, SIGSEGV };
        int sigfillset(sigset_t *), sigdelset(sigset_t *, int);
        int pthread_sigmask(int, const sigset_t *, sigset_t *);""",
    "sdk/pthread.h": b"""#pragma once
        typedef struct thread *pthread_t;
        typedef struct { long opaque[8]; } pthread_mutex_t, pthread_cond_t, pthread_once_t;
        #define PTHREAD_MUTEX_INITIALIZER {{1}}
        #define PTHREAD_COND_INITIALIZER {{1}}
        #define PTHREAD_ONCE_INIT {{1}}
        int pthread_mutex_lock(pthread_mutex_t *), pthread_mutex_unlock(pthread_mutex_t *),
            pthread_cond_init(pthread_cond_t *, const void *),
            pthread_cond_signal(pthread_cond_t *), pthread_cond_broadcast(pthread_cond_t *),
            pthread_cond_wait(pthread_cond_t *, pthread_mutex_t *),
            pthread_create(pthread_t *, const void *, void *(*)(void *), void *),
            pthread_join(pthread_t, void **), pthread_once(pthread_once_t *, void (*)(void)),
            pthread_atfork(void (*)(void), void (*)(void), void (*)(void));""",
}
PROBE = b"""
#include <stdio.h>
#include <string.h>
#undef __linux__
#define __APPLE__ 1
#include "kernels/cpu.c"

static const char *answers; // '0', '1', or '-' for a name that the system does not know

int sysctlbyname(const char *name, void *value, size_t *size, void *update, size_t update_size) {
    const char answer = !strcmp(name, "hw.optional.arm.FEAT_DotProd") ? answers[0]
                        : !strcmp(name, "hw.optional.arm.FEAT_I8MM")  ? answers[1] : '-';
    if (answer == '-' || *size != sizeof(int) || update || update_size)
        return -1;
    *(int *)value = answer == '1';
    return 0;
}

int main(int count, char **arguments) {
    while ((answers = *++arguments))
        printf("%d%d ", !!(cl_cpu_features() & CL_CPU_DOTPROD),
               !!(cl_cpu_features() & CL_CPU_I8MM));
}
"""


@pytest.fixture
def folder(engine):
    path = engine.work / f"test-{uuid.uuid4().hex}"
    send(engine, path, {**_build.read_sources(native_dir()), **HEADERS, "probe.c": PROBE})
    yield path
    engine.check(["rm", "-rf", str(path)])


def test_features_come_from_sysctl(engine, folder):
    probe = f"{folder}/probe"
    engine.check(["aarch64-linux-gnu-gcc", "-static", f"-I{folder}/sdk", f"{probe}.c", "-o", probe])
    assert engine.check(["qemu-aarch64", probe, "11", "10", "00", "--"]).text == "11 10 00 00 "


@pytest.mark.slow
def test_every_arm_tier_compiles_and_links_for_macos(engine, folder, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    clang = ["clang-19", "--target=arm64-apple-macos12", "-nostdlibinc", f"-isystem{folder}/sdk"]
    link = ["-fuse-ld=lld", "-nostdlib", "-undefined", "dynamic_lookup"]
    compiler = _build._Compiler(type(engine)(llvm=True), clang, link)
    monkeypatch.setattr(_build, "_choose_compiler", lambda: compiler)
    with _build.locked("kernels"):
        send(engine, folder, {"library.so": _build._build(_build.read_sources(native_dir()))})
    symbols = engine.check(["llvm-nm-19", f"{folder}/library.so"]).text
    for expected in ("T _cl_install_i8mm", "T _cl_install_dotprod", "U _sysctlbyname"):
        assert expected in symbols
    assert "U _cl_" not in symbols
