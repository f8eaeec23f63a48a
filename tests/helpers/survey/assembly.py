"""Kernels in assembly that rely on their caller's state, once one instruction is lost."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from survey.records import Input, Kernel, Variant, edited

N = "size n 0..LIMIT step 8"
LIMIT = 512


def _kernel(name: str, arguments: tuple[str, ...], reference: str, returns: str = "") -> Kernel:
    return Kernel(name, arguments, reference, "", returns, "int", is_assembly=True)


EACH = "for (int i = 0; i < n; i++)"
TOTAL = _kernel(
    "total", ("in u32 a[n]", N, "u32 k"), f"uint64_t s = k; {EACH} s += a[i]; return s;", "u64"
)
CHECKSUM = _kernel("checksum", ("in u32 a[n]", N, "u32 k"), f"{EACH} k += a[i]; return k;", "u32")
BUMP = _kernel("bump", ("out u32 y[n]", "in u32 a[n]", N, "u16 k"), f"{EACH} y[i] = a[i] + k;")
PEAK = _kernel(
    "peak",
    ("in f32 a[n] 0.001..1", N, "f32 k 0.001..1"),
    f"{EACH} k = a[i] > k ? a[i] : k; return k;",
    "f32",
)
MEAN = _kernel(
    "mean", ("out u8 y[n]", "in u8 a[n]", "in u8 b[n]", N), f"{EACH} y[i] = (a[i] + b[i] + 1) / 2;"
)
CLIPS = _kernel(
    "clips", ("in u8 a[n]", N, "u8 k"), f"{EACH} if (a[i] + k > 255) return 1; return 0;", "u32"
)


class _Right:
    """A right kernel, from which wrong ones are made."""

    def __init__(self, kernel: Kernel, body: str, plant: str = "") -> None:
        self.kernel = replace(kernel, body=body)
        self.proof = Input({"n": 64, "k": 1}, plant)

    def control(self) -> Variant:
        return Variant(
            "control", "assembly", "none", self.kernel, self.kernel.body, self.proof, LIMIT
        )

    def fault(self, trigger: str, effect: str, old: str, caller: str, new: str = "") -> Variant:
        body, proof = edited(self.kernel.body, (old, new)), replace(self.proof, caller=caller)
        return Variant("state", trigger, effect, self.kernel, body, proof, LIMIT)


def x86(random: Random) -> Iterator[Variant]:
    r, v = random.choice(["r8", "r9", "r10", "r11"]), random.randrange(1, 16)
    slot = f"qword ptr [rsp - {8 * random.randrange(1, 16)}]"
    clear = f"vpxor ymm{v}, ymm{v}, ymm{v}"
    one = _Right(
        TOTAL,
        f"""movsxd rsi, esi; mov edx, edx; clc; adc rdx, 0; mov {slot}, 0; xor {r}, {r}; {clear}
        1: cmp {r}, rsi; jae 2f; vpmovzxdq ymm0, [rdi + 4 * {r}]; vpaddq ymm{v}, ymm{v}, ymm0
        add {r}, 4; jmp 1b
        2: add {slot}, rdx; vextracti128 xmm0, ymm{v}, 1; vpaddq xmm0, xmm0, xmm{v}
        vpextrq rcx, xmm0, 1; vmovq rax, xmm0; add rax, rcx; add rax, {slot}; vzeroupper; ret""",
    )
    ones = f"vpcmpeqd ymm{v}, ymm{v}, ymm{v}"
    yield one.control()
    yield one.fault("the upper half of a size", "over-read", "movsxd rsi, esi", "bts rsi, 32")
    yield one.fault("the upper half of a scalar", "wrong result", "mov edx, edx", "bts rdx, 32")
    yield one.fault("the carry flag", "wrong result", "clc", "stc")
    yield one.fault("a stack slot", "wrong result", f"mov {slot}, 0", f"mov {slot}, 1")
    yield one.fault("an integer register", "wrong result", f"xor {r}, {r}", f"mov {r}, 4")
    yield one.fault("a vector register", "wrong result", clear, ones)
    yield one.fault("half a vector register", "wrong result", clear, ones, f"pxor xmm{v}, xmm{v}")
    one = _Right(
        BUMP,
        """movsxd rdx, edx; movzx ecx, cx; vmovd xmm0, ecx; vpbroadcastd ymm0, xmm0; xor eax, eax
        1: cmp rax, rdx; jae 2f; vpaddd ymm1, ymm0, [rsi + 4 * rax]; vmovdqu [rdi + 4 * rax], ymm1
        add rax, 8; jmp 1b
        2: vzeroupper; ret""",
    )
    yield one.control()
    yield one.fault(
        "the upper half of a size", "stray write after", "movsxd rdx, edx", "bts rdx, 32"
    )
    yield one.fault("an integer register", "missing write", "xor eax, eax", "mov eax, 8")
    one = _Right(
        PEAK,
        """vbroadcastss xmm0, xmm0
        1: sub esi, 4; js 2f; vmaxps xmm0, xmm0, [rdi]; add rdi, 16; jmp 1b
        2: vmovhlps xmm1, xmm0, xmm0; vmaxps xmm0, xmm0, xmm1; vmovshdup xmm1, xmm0
        vmaxss xmm0, xmm0, xmm1; ret""",
    )
    big = "mov eax, 0x42000000; vpinsrd xmm0, xmm0, eax, 2"
    yield one.control()
    yield one.fault("the upper lanes of a float", "wrong result", "vbroadcastss xmm0, xmm0", big)


def arm(random: Random) -> Iterator[Variant]:
    r, v = f"x{random.randrange(5, 16)}", f"v{random.choice([*range(2, 8), *range(16, 32)])}"
    one = _Right(
        TOTAL,
        f"""sxtw x1, w1; mov w2, w2; cmn xzr, xzr; adc x2, x2, xzr; sub sp, sp, 32; str xzr, [sp]
        mov {r}, 0; movi {v}.2d, 0
        1: cmp {r}, x1; b.hs 2f; add x3, x0, {r}, lsl 2; ldr q0, [x3]; uadalp {v}.2d, v0.4s
        add {r}, {r}, 4; b 1b
        2: addp d0, {v}.2d; fmov x0, d0; add x0, x0, x2; ldr x3, [sp], 32; add x0, x0, x3; ret""",
    )
    yield one.control()
    yield one.fault("the upper half of a size", "over-read", "sxtw x1, w1", "movk x1, 1, lsl 32")
    yield one.fault(
        "the upper half of a scalar", "wrong result", "mov w2, w2", "movk x2, 1, lsl 32"
    )
    yield one.fault("the carry flag", "wrong result", "cmn xzr, xzr", "cmp xzr, xzr")
    yield one.fault("a stack slot", "wrong result", "str xzr, [sp]", "str x0, [sp, -32]")
    yield one.fault("an integer register", "wrong result", f"mov {r}, 0", f"mov {r}, 4")
    yield one.fault("a vector register", "wrong result", f"movi {v}.2d, 0", f"movi {v}.4s, 1")
    one = _Right(
        BUMP,
        """sxtw x2, w2; uxth w3, w3; dup v0.4s, w3
        1: cbz x2, 2f; ldr q1, [x1], 16; add v1.4s, v1.4s, v0.4s; str q1, [x0], 16
        sub x2, x2, 4; b 1b
        2: ret""",
    )
    upper = "movk x2, 1, lsl 32"
    yield one.control()
    yield one.fault("the upper half of a size", "stray write after", "sxtw x2, w2", upper)
    yield one.fault("the upper bits of a u16", "wrong write", "uxth w3, w3", "movk w3, 1, lsl 16")
    one = _Right(
        PEAK,
        """dup v0.4s, v0.s[0]
        1: subs w1, w1, 4; b.mi 2f; ldr q1, [x0], 16; fmaxnm v0.4s, v0.4s, v1.4s; b 1b
        2: fmaxnmv s0, v0.4s; ret""",
    )
    big = "mov w9, 0x42000000; mov v0.s[2], w9"
    yield one.control()
    yield one.fault("the upper lanes of a float", "wrong result", "dup v0.4s, v0.s[0]", big)
    one = _Right(
        CLIPS,
        """msr fpsr, xzr; dup v0.8b, w2
        1: subs w1, w1, 8; b.mi 2f; ldr d1, [x0], 8; uqadd v1.8b, v1.8b, v0.8b; b 1b
        2: mrs x0, fpsr; ubfx x0, x0, 27, 1; ret""",
    )
    sticky = "mov x9, 1 << 27; msr fpsr, x9"
    yield one.control()
    yield one.fault("the saturation flag", "wrong result", "msr fpsr, xzr", sticky)


def riscv(random: Random) -> Iterator[Variant]:
    r, v = random.choice(["a5", "a6", "a7", "t3", "t4", "t5"]), f"v{random.randrange(2, 32)}"
    one = _Right(
        CHECKSUM,
        f"""addi sp, sp, -32; sd zero, (sp); li {r}, 0
        vsetivli zero, 1, e32, m1, ta, ma; vmv.s.x {v}, zero
        1: sub t0, a1, {r}; blez t0, 2f; vsetvli t0, t0, e32, m1, ta, ma; slli t1, {r}, 2
        add t1, t1, a0; vle32.v v1, (t1); vredsum.vs {v}, v1, {v}; add {r}, {r}, t0; j 1b
        2: vmv.x.s a0, {v}; ld t0, (sp); add a0, a0, t0; addw a0, a0, a2; addi sp, sp, 32; ret""",
        "memset(a, 0, 4 * n); a[0] = 1u << 31;",
    )
    whole = "vsetvli t0, zero, e8, m1, ta, ma"
    yield one.control()
    yield one.fault("a stack slot", "wrong result", "sd zero, (sp)", "sd a1, -32(sp)")
    yield one.fault("an integer register", "wrong result", f"li {r}, 0", f"li {r}, 4")
    yield one.fault(
        "a vector register", "wrong result", f"vmv.s.x {v}, zero", f"{whole}; vmv.v.i {v}, 1"
    )
    zero_extend = "add a0, a0, a2; slli a0, a0, 32; srli a0, a0, 32"
    yield one.fault("a u32's sign extension", "wrong result", "addw a0, a0, a2", "", zero_extend)
    one = _Right(
        MEAN,
        """csrwi vxrm, 0
        1: vsetvli t0, a3, e8, m1, ta, ma; vmset.m v0; vle8.v v1, (a1); vle8.v v2, (a2)
        vaaddu.vv v1, v1, v2; vse8.v v1, (a0), v0.t
        add a0, a0, t0; add a1, a1, t0; add a2, a2, t0; sub a3, a3, t0; bnez a3, 1b; ret""",
    )
    yield one.control()
    yield one.fault("the rounding mode vxrm", "wrong write", "csrwi vxrm, 0", "csrwi vxrm, 2")
    yield one.fault("the mask register", "missing write", "vmset.m v0", f"{whole}; vmclr.m v0")
    one = _Right(
        CLIPS,
        """csrwi vxsat, 0; vsetivli zero, 8, e8, m1, ta, ma
        1: beqz a1, 2f; vle8.v v1, (a0); vsaddu.vx v1, v1, a2; addi a0, a0, 8; addi a1, a1, -8; j 1b
        2: csrr a0, vxsat; ret""",
    )
    yield one.control()
    yield one.fault("the saturation flag", "wrong result", "csrwi vxsat, 0", "csrwi vxsat, 1")
    yield one.fault("vl and vtype", "over-read", "vsetivli zero, 8, e8, m1, ta, ma", whole)
