"""What the runner sees beside a kernel's output, and what it refuses to blame on a kernel."""

import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import numpy as np
import psutil
import pytest

from crosslane.audit.judge import judge
from crosslane.formats.blocks import FORMATS
from crosslane.guest.session import Guest
from crosslane.guest.sites import Emulator
from crosslane.ops.call import Call, Ending, Output, Tensor
from crosslane.results.findings import find_findings
from crosslane.subjects.build import build_runner
from crosslane.subjects.kinds.ggml import Ggml
from crosslane.subjects.kinds.library import BundledLibrary
from crosslane.support.errors import GuestError
from fetched_targets import slow_if_fetched
from ggml_faults import X86
from support import ROOT, copy_ggml, copy_library, crosslane, edit, run_test

pytestmark = pytest.mark.xdist_group("watch")

# What planted_state.c changes in a dot product, a quantizer, a gemm and a worker.
DAMAGE = {
    "x86-avx2": ("rbx", "the direction flag", "r15", "flush-to-zero"),
    "arm-i8mm": ("x19", "d8, d15", "x28", "flush-to-zero"),
    "riscv-vl256": ("s1", "fs11, tp", "s11", "the rounding mode"),
    "ppc-power9": ("r14", "f31, v20, cr2", "r28", "flush-to-zero"),
    "s390x-vxe": ("r7", "f8, f15", "r9", "the exception masks"),
    "loong-lasx": ("s1", "fs7, tp", "s8", "the exception masks"),
    "armv7-neon": ("r9", "d8, d15", "r11", "flush-to-zero"),
}
# The subject's own mprotect takes the place of the C library's. It acts as QEMU does on a host with
# pages of 64 KiB: the most generous protection in a page holds for all of it.
MERGING_MPROTECT = """
#include <stdint.h>
long syscall(long, ...);
int mprotect(void *start, size_t size, int access) {
    uintptr_t from = (uintptr_t)start, to = from + size, low = 65535;
    from = (access ? from : from + low) & ~low;
    to = (access ? to + low : to) & ~low;
    return from < to ? (int)syscall(10, from, to - from, access) : 0;
}
"""


def zeros(name, kind, rows, blocks):
    return Tensor.of(name, kind, np.zeros((rows, blocks * FORMATS[kind].size), np.uint8))


def dequantize(kind, blocks=1):
    source = zeros("source", kind, 1, blocks)
    return Call("dequantize", kind, (source,), Output.of("f32", 1, source.elements))


def dot(kind):
    inputs = zeros("weights", kind, 1, 2), zeros("activations", "q8_0", 1, 2)
    return Call("vec_dot", kind, inputs, Output.of("f32", 1, 1))


def product(kind, op="mul_mat", threads=1):
    weights = zeros("weights", kind, 64, 2)
    inputs = weights, Tensor.floats("activations", np.ones((8, weights.elements)))
    return Call(op, kind, inputs, Output.of("f32", 8, 64), threads=threads)


def failure(guest, call):
    outcome = judge(call, guest.call(call))
    return outcome.symptom, outcome.detail


def launch_of(engine, matrix, folder, name, load=BundledLibrary.load, compiler="gcc"):
    target = matrix.targets[name]
    runner = build_runner(engine, load(folder), target, matrix.compilers[compiler])
    return Emulator(engine).launch(runner.path, target)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    library = copy_library(tmp_path_factory.mktemp("state"))
    shutil.copy(ROOT / "tests/data/planted_state.c", library / "kernels")
    last = "cl_installed_kernels = &tables[usable_tiers - 1];"
    plant = "void cl_plant(cl_kernels *); cl_plant(&tables[usable_tiers - 1]);"
    edit(library / "kernels/dispatch.c", last, plant + last)
    return library


@pytest.fixture(scope="class")
def guest(engine, matrix, planted, name):
    with Guest(launch_of(engine, matrix, planted, name)) as guest:
        yield guest


@pytest.mark.parametrize("name", slow_if_fetched(DAMAGE), scope="class")
class TestOnEveryArchitecture:
    def test_a_clobber_names_the_kernel_and_the_register(self, guest, name):
        in_dot, in_quantizer, in_gemm, _ = DAMAGE[name]
        has_panels = name in ("x86-avx2", "arm-i8mm", "riscv-vl256")
        gemm = "tiled_panel" if name == "x86-avx2" else "gemm"
        for call, kernel, register in [
            (dot("q4_0"), "dot", in_dot),
            (product("q4_0", threads=3), "dot", in_dot),
            (product("q4_K"), "quantizer", in_quantizer),
            (product("q8_0", "mul_mat_repack"), gemm, in_gemm),
            *[(product("iq4_xs"), "panel", in_gemm)] * has_panels,
        ]:
            detail = f"clobbers_in_a_{kernel} does not restore {register}"
            assert failure(guest, call) == ("clobbered-register", detail)

    def test_a_changed_mode_fails_its_own_call_and_no_other(self, guest, name):
        values = Tensor.floats("source", np.random.default_rng(0).normal(size=(1, 256)))
        innocent = Call("silu", "f32", (values,), Output.of("f32", 1, 256))
        before = guest.call(innocent)
        for call, detail in [
            (dequantize("q4_0"), "leaves_rounding does not restore the rounding mode"),
            (product("iq4_nl", threads=3), f"a_workers_mode does not restore {DAMAGE[name][3]}"),
        ]:
            symptom, said = failure(guest, call)
            assert symptom == "float-mode-changed"
            assert said.endswith(detail)
            assert guest.call(innocent).output == before.output != b""

    @pytest.mark.parametrize("guard", ["end", "start"])
    def test_unset_memory_is_nan_or_huge(self, guest, guard):
        stack, heap = (
            np.frombuffer(guest.call(replace(dequantize(kind), guard=guard)).output, "<f4")
            for kind in ("q4_K", "q5_K")
        )
        unset = np.concatenate([stack[:2], heap[:4]])
        assert (np.isnan(unset) if guard == "end" else unset > 1e38).all()
        assert (unset.view("<i4") > 2**30).all()
        assert heap[4] == 0  # from calloc

    def test_a_shared_buffer_is_named_every_time(self, guest):
        shared = dot("mxfp4"), product("mxfp4", threads=3), dequantize("q6_K")
        for call, variable in 2 * list(zip(shared, ["staging", "staging", "kept"], strict=True)):
            symptom, detail = failure(guest, call)
            assert symptom == "shared-static-write"
            assert f"the static {variable}," in detail

    def test_a_stray_access_is_placed_to_the_byte(self, guest):
        call = dequantize("q8_0", 2)
        short = replace(call.inputs[0], data=call.inputs[0].data[:, :34])
        read = guest.call(replace(call, inputs=(short,)))
        assert (read.ending, read.fault_extent) == (Ending.BAD_READ, 34)
        assert 34 <= read.fault_offset < 68
        small = replace(call.output, row_bytes=call.output.row_bytes - 4)
        written = guest.call(replace(call, output=small))
        assert (written.ending, written.fault_offset) == (Ending.BAD_WRITE, 252)

    def test_tables_locks_atomics_and_the_pool_raise_no_alarm(self, guest):
        for call in 2 * [dequantize("iq4_xs"), product("q8_0", threads=4)]:
            assert failure(guest, call)[0] is None


@pytest.mark.slow
def test_clang_and_lld_build_a_runner_that_sees_the_same(engine, matrix, planted):
    with Guest(launch_of(engine, matrix, planted, "x86-avx2", compiler="clang")) as guest:
        assert failure(guest, dot("q4_0"))[0] == "clobbered-register"
        assert "staging" in failure(guest, dot("mxfp4"))[1]
        for call in dequantize("iq4_xs"), product("q8_0", threads=4):
            assert failure(guest, call)[0] is None


def test_a_shared_buffer_is_one_finding_and_its_bundle_fails_again(planted, tmp_path):
    chosen = "mxfp4 and (vec_dot and exact or threads)"
    _, results = run_test(tmp_path, "x86-avx2", "--kernels", planted, "-k", chosen, expect=1)
    (finding,) = find_findings(results)
    assert (finding.kernel, finding.also_fails) == ("vec_dot/mxfp4", ["mul_mat/mxfp4"])
    assert "staging" in crosslane("repro", tmp_path, "--engine", "rootfs", expect=1).stdout


def test_ggmls_kernels_are_watched_inside_a_graph(engine, matrix, llama_cpp, tmp_path):
    ggml = copy_ggml(llama_cpp, tmp_path)
    harms = {
        "q4_0": ('__asm__ volatile("xor %r12d, %r12d");', "q4_0_q8_0 does not restore r12"),
        "q8_0": ("_mm_setcsr(_mm_getcsr() | 0x40);", "does not restore denormals-are-zero"),
        "iq4_nl": ("static volatile int staging; staging = 0;", "the static staging,"),
        "mxfp4": ("float x, *volatile p = &x; *s = *p;", "values are wrong"),
    }
    for kind, (harm, _) in harms.items():
        start = f"void ggml_vec_dot_{kind}_q8_0("
        parameters = (
            "int n, float *s, size_t a, const void *x_, size_t b, const void *y, size_t c, int r"
        )
        edit(ggml / X86, start, f"__attribute__((noipa)) static void right_{kind}(")
        with (ggml / X86).open("a") as source:
            source.write(
                f"{start}{parameters}) {{ right_{kind}(n, s, a, x_, b, y, c, r); {harm} }}\n"
            )
    with Guest(launch_of(engine, matrix, ggml, "x86-avx2", Ggml.load)) as guest:
        for kind, (_, words) in harms.items():
            for call in dot(kind), replace(product(kind, threads=2), path="plain"):
                assert words in failure(guest, call)[1]
        assert failure(guest, product("q4_K", threads=2))[0] is None


class TestOutsideEvents:
    SLOW = dequantize("iq4_nl", 3)

    @pytest.fixture
    def guest(self, engine, matrix, planted):
        with Guest(launch_of(engine, matrix, planted, "x86-avx2")) as guest:
            guest.call(dot("q8_0"))  # the server has started
            yield guest

    def emulators(self, guest):
        """The supervisor and the server."""
        first = psutil.Process(guest._process._child.pid)
        return [one for one in (first, *first.children(True)) if "qemu" in one.name()][-2:]

    @pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGABRT])
    @pytest.mark.parametrize("victims", [[0], [1], [1, 0]])
    def test_a_kill_between_or_during_calls_blames_no_kernel(self, guest, victims, number):
        def kill():
            processes = self.emulators(guest)
            for victim in victims:
                with suppress(psutil.NoSuchProcess):
                    processes[victim].send_signal(number)

        call = replace(self.SLOW, inputs=(replace(self.SLOW.inputs[0], resident=True),))
        kill()
        assert guest.call(call).ending is Ending.DONE
        with ThreadPoolExecutor() as pool:
            reply = pool.submit(guest.call, call)
            time.sleep(0.1)
            kill()
            assert reply.result().ending is Ending.DONE

    def test_a_stop_longer_than_the_limit_is_no_hang(self, guest):
        with ThreadPoolExecutor() as pool:
            reply = pool.submit(guest.call, self.SLOW, cpu_seconds=0.15)
            time.sleep(0.1)
            processes = self.emulators(guest)
            for process in processes:
                process.suspend()
            time.sleep(3.5)
            for process in processes:
                process.resume()
            assert reply.result().ending is Ending.DONE

    def test_a_kernel_that_dies_or_waits_for_ever_is_still_blamed(self, guest):
        assert failure(guest, dequantize("iq4_nl", 1)) == ("crash", "signal 9")
        assert guest.call(dequantize("iq4_nl", 2), cpu_seconds=0.05).ending is Ending.TIMEOUT
        assert guest.starts == 1

    def test_threads_that_end_a_call_together_always_give_one_symptom(self, guest):
        assert {failure(guest, dequantize("iq4_nl", 4))[0] for _ in range(300)} == {"abort"}


def with_mprotect(engine, matrix, folder, code):
    library = copy_library(folder)
    with (library / "kernels/dispatch.c").open("a") as source:
        source.write(code)
    return Guest(launch_of(engine, matrix, library, "x86-avx2"))


def test_guards_hold_on_a_host_with_large_pages(engine, matrix, tmp_path):
    call = dequantize("q8_0", 2)
    with with_mprotect(engine, matrix, tmp_path, MERGING_MPROTECT) as guest:
        assert failure(guest, call)[0] is None
        short = replace(call.inputs[0], data=call.inputs[0].data[:, :-2])
        assert failure(guest, replace(call, inputs=(short,)))[1] == "reads past the source"
        small = replace(call.output, row_bytes=call.output.row_bytes - 4)
        assert guest.call(replace(call, output=small)).ending is Ending.BAD_WRITE


def test_a_runner_whose_guards_leak_does_not_start(engine, matrix, tmp_path):
    one_page_more = MERGING_MPROTECT.replace("to + low :", "to + low + 1 :")
    leaky = with_mprotect(engine, matrix, tmp_path, one_page_more)
    with pytest.raises(GuestError, match="guard pages do not hold"), leaky:
        pass
