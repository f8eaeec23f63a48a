"""Counts against those worked out from a listing."""

import pytest

from crosslane.arch import ARCHITECTURES
from crosslane.ops.products import product_case
from crosslane.subjects import default_subject
from crosslane.subjects.build import build_runner
from crosslane.toolchain.engines.base import finish
from crosslane.tools.cost.counting import count_figures
from crosslane.trace.binary import Binary
from crosslane.trace.blocks import parse_listing
from crosslane.trace.log import LogReader
from crosslane.trace.profile import Profile
from crosslane.trace.tracer import BEGIN, END, Tracer, covering, log_options
from fetched_targets import IN_EVERY_RUN, slow_if_fetched

# Each listing goes on to the end marker and exits. The comments give the class and, on RISC-V,
# the weight, of the instructions that run between the markers.
X86 = """
kernel:
    mov $10, %ecx                       # scalar
    nop                                 # padding
1:  vmovdqu -64(%rsp), %ymm0            # load
    vpaddd -64(%rsp), %ymm0, %ymm0      # vector
    vpaddd %xmm0, %xmm0, %xmm1          # vector
    vaddss %xmm1, %xmm1, %xmm1          # scalar
    vmovdqu %ymm0, -64(%rsp)            # store
    dec %ecx                            # scalar
    jnz 1b                              # branch
    ret                                 # branch
"""
ARM = """
kernel:
    mov x1, #10                         // scalar
1:  ldr q0, [sp, #-32]                  // load
    ldrsh w2, [sp, #-16]                // load
    smmla v1.4s, v0.16b, v0.16b         // vector
    sdot v2.4s, v0.16b, v0.4b[1]        // vector
    fadd s3, s3, s3                     // scalar
    stp q1, q2, [sp, #-32]              // store
    subs x1, x1, #1                     // scalar
    b.ne 1b                             // branch
    ret                                 // branch
"""
RISCV = """
kernel:
    li a1, 10                           # scalar
    addi a2, sp, -1024                  # scalar
    vsetvli t0, zero, e8, mf2, ta, ma   # scalar
1:  vadd.vv v8, v8, v8                  # vector, 1 at mf2 in the first turn, and then 8 at m8
    vsetvli t0, zero, e16, m2, ta, ma   # scalar
    vle8.v v1, (a2)                     # load, 1
    vle32.v v4, (a2)                    # load, 4
    vwmul.vv v16, v2, v2                # vector, 4
    vwredsum.vs v1, v2, v1              # vector, 2
    vmv.x.s t1, v1                      # vector, 1
    vs2r.v v2, (a2)                     # store, 2
    lw t1, 0(a2)                        # load
    li t2, 0xd3                         # scalar
    vsetvl t0, zero, t2                 # scalar; e32, m8, from a register
    addi a1, a1, -1                     # scalar
    bnez a1, 1b                         # branch
    ret                                 # branch
"""
POWER = """
kernel:
    li 4, 10                            # scalar
    mtctr 4                             # scalar
1:  lxv 32, -32(1)                      # load
    plxv 33, -48(1)                     # load, with a prefix
    lwzx 5, 0, 1                        # load
    xvf32gerpp 0, 32, 33                # vector
    vmsumubm 2, 0, 1, 2                 # vector
    xxspltiw 35, 7                      # vector, with a prefix
    xvaddsp 36, 32, 33                  # vector
    xsaddsp 8, 8, 8                     # scalar
    fcfids 9, 8                         # scalar
    paddi 5, 5, 100000                  # scalar, with a prefix
    stxv 32, -32(1)                     # store
    bdnz 1b                             # branch
    blr                                 # branch
"""
Z = """
kernel:
    lghi %r1, 10                        # scalar
1:  vl %v0, 0(%r15), 3                  # load
    lg %r2, 8(%r15)                     # load
    la %r3, 8(%r15)                     # scalar
    vfmasb %v1, %v0, %v0, %v1           # vector
    vmeb %v2, %v0, %v0                  # vector
    wfadb %f4, %f4, %f4                 # scalar
    vst %v0, 0(%r15), 3                 # store
    nopr %r7                            # padding
    aghi %r1, -1                        # scalar
    cgijne %r1, 0, 1b                   # branch
    br %r14                             # branch
"""
LOONG = """
kernel:
    li.w $t0, 10                        # scalar
1:  xvld $xr0, $sp, -64                 # load
    ld.w $t1, $sp, -8                   # load
    xvadd.w $xr1, $xr0, $xr0            # vector
    vldi $vr2, 0                        # vector
    fadd.s $f3, $f3, $f3                # scalar
    bstrpick.d $t1, $t1, 7, 0           # scalar
    vst $vr2, $sp, -64                  # store
    nop                                 # padding
    addi.d $t0, $t0, -1                 # scalar
    bnez $t0, 1b                        # branch
    ret                                 # branch
"""
THUMB = """
kernel:
    movs r1, #10                        @ scalar
    push {r4, lr}                       @ store
1:  vld1.8 {q0}, [sp]                   @ load
    ldr.w r2, [sp, #4]                  @ load
    vmull.s8 q1, d0, d1                 @ vector
    vpadd.f32 d4, d2, d3                @ vector
    vadd.f64 d5, d5, d5                 @ scalar
    vadd.f32 s12, s12, s12              @ scalar
    bic r2, r2, #3                      @ scalar
    vstr s0, [sp, #-8]                  @ store
    subs r1, #1                         @ scalar
    bne 1b                              @ branch
    pop {r4, pc}                        @ branch
"""
CALL = {"x86_64": "call", "riscv64": "jal", "s390x": "brasl %r14,"}
RETURN = {"ppc64le": "blr", "s390x": "br %r14", "armv7": "bx lr"}
EXIT = {
    "x86_64": "mov $60, %eax; xor %edi, %edi; syscall",
    "aarch64": "mov x8, #93; mov x0, #0; svc 0",
    "riscv64": "li a7, 93; li a0, 0; ecall",
    "ppc64le": "li 0, 1; li 3, 0; sc",
    "s390x": "lghi %r2, 0; svc 1",
    "loongarch64": "li.w $a7, 93; li.w $a0, 0; syscall 0",
    "armv7": "movs r7, #1; movs r0, #0; svc 0",
}
PREAMBLE = {"ppc64le": ".abiversion 2\n", "armv7": ".syntax unified\n.thumb\n"}


def figures(vector, scalar, load, store, branch, extra_weight=0):
    kinds = {"vector": vector, "scalar": scalar, "load": load, "store": store, "branch": branch}
    total = sum(kinds.values())
    return {"instructions": total, "weighted": total + extra_weight, **kinds}


def assemble(engine, target, listing, path):
    engine.provide(target.arch)
    arch = target.arch.name
    call, back = CALL.get(arch, "bl"), RETURN.get(arch, "ret")
    calls = "".join(f"{call} {name}\n" for name in ("kernel", BEGIN, "kernel", END, "kernel"))
    bodies = {"_start": calls + EXIT[arch], BEGIN: back, END: back}
    bodies["kernel"] = listing.replace("kernel:", "")
    source = (
        PREAMBLE.get(arch, "")
        + ".globl _start\n"
        + "".join(
            f".type {name}, %function\n{name}:\n{body}\n.size {name}, .-{name}\n"
            for name, body in bodies.items()
        )
    )
    command = [target.arch.tool("gcc"), *target.flags, "-nostdlib", "-static", "-xassembler", "-"]
    built = engine.check(["sh", "-c", '"$@" && cat a.out', "sh", *command], stdin=source.encode())
    path.write_bytes(built.stdout)
    path.chmod(0o755)


LOOPS = {
    "x86-avx2": (X86, figures(20, 21, 10, 10, 11), {"vector": 40, "256-bit": 30}),
    "arm-i8mm": (ARM, figures(20, 21, 20, 10, 11), {"vector": 40, "smmla": 10, "sdot": 10}),
    "riscv-vl256": (RISCV, figures(40, 43, 30, 10, 11, 9 * 7 + 10 * 8), {"vector": 70}),
    "ppc-power10": (POWER, figures(40, 32, 30, 10, 11), {"vector": 70, "xvger": 10}),
    "s390x-vxe": (Z, figures(20, 31, 20, 10, 11), {"vector": 40}),
    "loong-lasx": (LOONG, figures(20, 31, 20, 10, 11), {"vector": 40, "256-bit": 20}),
    "armv7-neon": (THUMB, figures(20, 41, 20, 11, 11), {"vector": 30}),
}


@pytest.mark.parametrize("name", slow_if_fetched(LOOPS, but=IN_EVERY_RUN))
def test_a_loop_counts_as_its_listing_says(tmp_path, engine, matrix, name):
    listing, expected, marks = LOOPS[name]
    target, program = matrix.targets[name], tmp_path / "loop"
    assemble(engine, target, listing, program)
    binary = Binary(program)
    options = log_options(binary, lambda function: function.name != "kernel")
    command = [target.arch.qemu, "-cpu", target.cpu, *options, engine.stage(program)]
    log = finish(engine.sandbox(command)).stderr.encode()

    markers = binary.addresses[BEGIN], binary.addresses[END]
    reader = LogReader(target.arch, *markers, lambda: Profile(binary, find_loops=True))
    (profile,) = reader.profiles(log[at : at + 77] for at in range(0, len(log), 77))
    assert count_figures(profile.by_name()["kernel"]) == count_figures(profile.total) == expected
    assert profile.total.marks == marks
    in_loops = sum(n * len(b.instructions) for loop, n in profile.loops.items() for b in loop)
    assert in_loops == expected["instructions"]


@pytest.fixture(scope="module")
def riscv(engine, matrix):
    target = matrix.targets["riscv-vl256"]
    return target, build_runner(engine, default_subject(), target, matrix.compiler("gcc")).path


def test_two_runs_agree_and_hold_the_library_but_not_the_runner(engine, riscv):
    def trace(*workloads):
        with Tracer(engine, *riscv) as tracer:
            types = tracer.guest.description.types
            cases = [product_case("mul_mat_repack", types[t], "shapes", *s) for t, *s in workloads]
            return [tracer.trace(case.build(0, None))[1] for case in cases][-1]

    decode, prefill = ("q6_K", 512, 32, 1), ("q4_K", 256, 32, 4)
    first, second = trace(decode), trace(prefill, decode)
    assert first.by_name() == second.by_name()
    assert {"cl_mul_mat", "memset"} <= first.by_name().keys()
    assert not any(one.in_runner or "clock" in one.name for one in first.functions)
    assert not any("pack_q6_K" in name for name in first.by_name()), "repacking is set-up"


def test_coverage_has_the_kernel_that_ran_and_no_other(engine, riscv):
    with covering(engine, *riscv) as (guest, addresses):
        dot = product_case("vec_dot", guest.description.types["q6_K"], "random", 4096)
        kernel = guest.call(dot.build(0, None)).kernel
    binary = Binary(riscv[1])
    assert binary.addresses[kernel] in addresses
    assert binary.addresses["cl_dot_q6_K_generic"] not in addresses


def test_a_listing_may_end_within_a_byte_where_a_guest_was_killed():
    lines = [b"0x00401000:  48 89 f8                 movq     %rdi, %rax", b"0x00401003:  c5f"]
    assert next(parse_listing(lines, ARCHITECTURES["x86_64"])).mnemonic == "movq"
