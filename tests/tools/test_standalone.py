"""repro.c builds by its own commands, fails until the fault is fixed, and knows every operation."""

import re
import shutil
from contextlib import suppress

import pytest
from more_itertools import map_reduce

from crosslane.audit.drawing import build_call
from crosslane.audit.run import Job, prepare
from crosslane.guest.session import Guest
from crosslane.guest.sites import Emulator
from crosslane.ops.registry import OPS, all_cases
from crosslane.subjects.build import built_folder
from crosslane.subjects.kinds.ggml import Ggml
from crosslane.subjects.kinds.library import BundledLibrary
from crosslane.support.vocabulary import PASSES
from crosslane.tools.replay.attempt import attempt
from crosslane.tools.replay.standalone import Standalone
from crosslane.tools.replay.standalone.c_text import active_lines
from crosslane.tools.replay.standalone.excerpt import Adapter
from crosslane.tools.replay.standalone.simplify import simplify_once, without_runner
from ggml_faults import RISCV
from replay_support import FAULTS, members_of, plant
from standalone_support import commands_in, follow_commands, put, scratch
from support import ROOT, copy_library, edit, run_test

PRELUDE = "#include <err.h>\n#include <stdio.h>\n#define xl_scratch(...) NULL\n"
# Each program's main() in a process of its own: as it is, and with its call left out.
DRIVER = """
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
// The test borrows the libraries of the runner, whose waiting threads call this.
void xl_let_others_run(void) { sched_yield(); }
int skips;
int %(declarations)s;
int main(void) {
    int (*programs[])(void) = {%(names)s}, status;
    setvbuf(stdout, NULL, _IONBF, 0);
    programs[0](); // so that the subject's tables are filled once
    alarm(0);
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++)
        for (skips = 0; skips < 2; skips++) {
            if (!fork())
                _exit(programs[i]());
            wait(&status);
            printf("@%%zu %%d\\n", i, WIFEXITED(status) ? WEXITSTATUS(status) : -1);
        }
}
"""


def one_call_of_each_kind(guest, kind_of):
    """The first that passes, and a case for every operation that the subject offers."""
    for kind, cases in map_reduce(all_cases(guest.description), kind_of).items():
        tries = (attempt(guest, build_call(case, 0, guest)) for case in cases[:12])
        if tried := next((one for one in tries if one.outcome.verdict in PASSES), None):
            yield kind, tried


def check_every_operation(engine, matrix, subject, name, kind_of):
    target, compiler = matrix.targets[name], matrix.compiler("gcc")
    ready = prepare(engine, Emulator(engine), Job(subject, [target], compiler), target)
    with Guest(ready.launch) as guest:
        calls = dict(one_call_of_each_kind(guest, kind_of))
        offered = {case.op for case in all_cases(guest.description)}
    standalone, files = Standalone(subject), {}
    for number, tried in enumerate(calls.values()):
        program = standalone.members(ready, tried, ["A title"])["repro.c"].decode()
        assert len(program.partition("// ---- The input")[0].splitlines()) < 330, tried.call.op
        assert "<omp.h>" not in program, "clang comes without it"
        program = re.sub(r"(\w+\(&call\);)", r"extern int skips; if (!skips) \1", program)
        files[f"{number}.c"] = program.replace("int main(", f"int main{number}(").encode()
    names = [f"main{number}" for number in range(len(calls))]
    lists = {"names": ", ".join(names), "declarations": ", ".join(f"{n}(void)" for n in names)}
    gcc = compiler.for_arch(target.arch)
    with scratch(engine) as folder:
        put(engine, folder, files | {"driver.c": (DRIVER % lists).encode()})
        with built_folder(engine, subject, target, compiler) as built:
            copy = (
                f"cp -r {built}/src/{subject.name}/include $(find {built}/build -name 'lib*.a') ."
            )
            engine.check(["sh", "-ec", f"cd {folder}; {copy}"])
        script = (
            f"cd {folder}; {gcc.c} -c -Werror -Iinclude *.c; "
            f"{gcc.cxx} -static -s *.o -Wl,--start-group *.a -o all; "
            f"{target.arch.qemu} -cpu {target.cpu} all 2>&1"
        )
        done = engine.run(["sh", "-ec", script])
    assert done.status == 0, done.log[-6000:]
    kinds = list(calls)
    endings = re.findall(r"(?ms)(.*?)^@(\d+) (-?\d+)$", done.text)
    statuses = map_reduce(endings, lambda e: kinds[int(e[1])], lambda e: (e[2], e[0][-300:]))
    assert len(statuses) == len(kinds)

    def expected(kind):  # only a build for AVX-512 chooses that layout by itself
        return ["2" if calls[kind].call.path == "for-avx512" else "0", "1"]

    assert {k: s for k, s in statuses.items() if [s[0][0], s[1][0]] != expected(k)} == {}
    return offered, {tried.call.op for tried in calls.values()}


def by_operation(case):
    return case.op


def by_variant(case):
    return case.op, case.shape.get("path"), case.shape.get("family"), case.info.name == "f32"


def test_the_call_of_every_operation_compiles_with_public_headers_alone(engine, llama_cpp):
    lacking = set(OPS)
    for subject in BundledLibrary.load(ROOT / "native"), Ggml.load(llama_cpp):
        adapter, files = Adapter(subject), {}
        for op in OPS:
            with suppress(LookupError):
                cut = adapter.excerpt(op, "", (), 1)
                headers = "".join(f"#include {name}\n" for name in cut.headers)
                files[f"{op}.c"] = f"{PRELUDE}{headers}{cut.types}\n{cut.code}\n".encode()
                lacking.discard(op)
        public = {name: text for name, text in subject.files.items() if "/include/" in name}
        with scratch(engine) as folder:
            put(engine, folder, files | public)
            gcc = f"cd {folder}; x86_64-linux-gnu-gcc -fsyntax-only -Werror"
            done = engine.run(["sh", "-c", f"{gcc} -I{subject.name}/include *.c"])
        assert done.status == 0, done.log
    assert lacking == {"choice", "score"}  # a ladder has no call of a public function


@pytest.mark.slow
def test_every_operation_of_the_registry_has_a_working_program(engine, matrix, llama_cpp):
    tested = set()
    for subject in BundledLibrary.load(ROOT / "native"), Ggml.load(llama_cpp):
        offered, built = check_every_operation(engine, matrix, subject, "x86-avx2", by_operation)
        assert offered == built
        tested |= built
    # These need a ladder, a tree's recorded graphs, or another CPU.
    assert set(OPS) - tested == {"choice", "score", "graph", "mul_mat_amx", "mul_mat_kleidiai"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tree", "name"),
    [
        (None, "s390x-vxe"),
        (None, "armv7-neon"),
        ("llama_cpp", "x86-avx2"),
        ("whisper_cpp", "x86-avx2"),
    ],
)
def test_so_has_every_path_and_family(engine, matrix, request, tree, name):
    subject = (
        Ggml.load(request.getfixturevalue(tree)) if tree else BundledLibrary.load(ROOT / "native")
    )
    offered, built = check_every_operation(engine, matrix, subject, name, by_variant)
    assert built >= offered - {"mul_mat_repack"}


def before_and_after(engine, programs, broken, mended):
    """What each program says of the two subjects."""
    with scratch(engine) as folder:
        put(engine, folder, broken.files)
        before = [follow_commands(engine, folder, one, broken.name) for one in programs]
        changed = {name: text for name, text in mended.files.items() if broken.files[name] != text}
        put(engine, folder, changed)
        after = [follow_commands(engine, folder, one, broken.name) for one in programs]
    return before, after


def bundles_in(out, patterns):
    return [members_of(next(out.glob(f"failures/{pattern}*"))) for pattern in patterns]


@pytest.mark.parametrize(
    "words",
    [
        {"vec_dot-q4_0": "output[0] is", "silu-f32": "crashes: Segmentation fault"},
        pytest.param(
            {"vec_dot-q4_0": "should be", "vec_dot-q6_K": "+- 0\n", "rms_norm-f32": "hangs"},
            marks=pytest.mark.slow,
        ),
    ],
    ids=["overrun", "bits-and-hang"],
)
def test_it_fails_until_the_library_is_mended(engine, tmp_path, words):
    library = copy_library(tmp_path)
    plant(library, "x86", "avx2", FAULTS)
    sizes = {"vec_dot-q4_0": 96, "vec_dot-q6_K": 256, "silu-f32": 7, "rms_norm-f32": 4096}
    cases = " or ".join(f"{kernel}-random[k={sizes[kernel]}" for kernel in words)
    run_test(tmp_path / "out", "x86-avx2", "--kernels", library, "-k", cases, expect=1)
    bundles = bundles_in(tmp_path / "out", words)
    programs = [bundle["repro.c"] for bundle in bundles]
    before, after = before_and_after(
        engine, programs, *map(BundledLibrary.load, (library, ROOT / "native"))
    )
    for failed, passed, said in zip(before, after, words.values(), strict=True):
        assert (failed.status, passed.status) == (1, 0), failed.log + passed.log
        assert said in failed.text + failed.stderr
    readme = bundles[0]["README.md"].decode()
    assert commands_in(programs[0]) in readme
    assert "drops_an_odd_block at native/kernels/x86/install.c:" in readme
    assert not any(str(tmp_path).encode() in one for one in (*programs, readme.encode()))


@pytest.mark.slow
def test_it_sees_what_a_kernel_does_beside_its_output(engine, tmp_path):
    library = copy_library(tmp_path)
    install = library / "kernels/riscv/install.c"
    sound = BundledLibrary.load(library)
    edit(install, "void cl_install_rvv(", "void cl_install_unplanted(")
    install.write_text(install.read_text() + (ROOT / "tests/data/planted_harm.c").read_text())
    cases = "dequantize and random and (q4_0 or q8_0 or q4_K or q5_K or q6_K or mxfp4 or iq4_nl)"
    run_test(tmp_path / "out", "riscv-vl128", "--kernels", library, "-k", cases, expect=1)
    words = {
        "*q4_0-out-of-bounds-write": "a write to byte -4",
        "*q8_0-abort": "Aborted",
        "*q4_K-clobbered": "has changed s11",
        "*q5_K-float-mode": "rounding mode",
        "*q6_K-shared-static": "should be",
        "*mxfp4-wrong-value": "nan",
        "*iq4_nl-out-of-bounds-read": "Segmentation fault",
    }
    programs = [bundle["repro.c"] for bundle in bundles_in(tmp_path / "out", words)]
    before, after = before_and_after(engine, programs, BundledLibrary.load(library), sound)
    for failed, passed, said in zip(before, after, words.values(), strict=True):
        assert (failed.status, passed.status, said in failed.log) == (1, 0, True), (
            said,
            failed.log,
        )


@pytest.mark.slow
def test_ggml_loses_a_block_of_iq4_nl_until_it_is_mended(engine, llama_cpp, tmp_path):
    arguments = "riscv-vl256", "--ggml", llama_cpp, "-k", "vec_dot-iq4_nl-every-scale[k=288"
    run_test(tmp_path / "out", *arguments, expect=1)
    (bundle,) = bundles_in(tmp_path / "out", ["vec_dot-iq4_nl"])
    assert b"ggml_vec_dot_iq4_nl_q8_0_vl256 at ggml/src/ggml-cpu/arch/riscv" in bundle["repro.c"]
    mended = shutil.copytree(llama_cpp / "ggml", tmp_path / "ggml")
    remainder = """float last = 0;
    if (nb % 2) ggml_vec_dot_iq4_nl_q8_0_generic(QK4_NL, &last, 0, x + nb - 1, 0, y + nb - 1, 0, 1);
    *s = sumf + last;"""
    edit(mended / RISCV, "*s = sumf;", remainder, after="void ggml_vec_dot_iq4_nl_q8_0_vl256(")
    trees = map(Ggml.load, (llama_cpp, mended))
    (failed,), (passed,) = before_and_after(engine, [bundle["repro.c"]], *trees)
    assert (failed.status, passed.status) == (1, 0), failed.log + passed.log
    assert "output[0] is 0, and should be" in failed.text


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('if (xl_path_is(c, "a")) f(); else g();', "f();"),
        ('h(!xl_path_is(c, "a") || x ? 1 : 2);', "h(x ? 1 : 2);"),
        ('if (f() && xl_path_is(c, "b")) g();', "if (f() && false) g();"),
        ("int n = c->n; if (n) c->response->entry = n; f();", "f();"),
        ("for (;;) c->response->entry = 1; f();", "for (;;) {} f();"),
        ("bool b = true; if (x) b = false; h(b);", "bool b = true; if (x) b = false; h(b);"),
        ("XL_MEASURED(c) { int x = 1; h(x); }", "{ int x = 1; h(x); }"),
    ],
)
def test_simplifying_keeps_what_the_code_does(code, expected):
    text = without_runner(f"void op(xl_call *c) {{ {code} }}", "a")
    while text != (text := simplify_once(text)):
        pass
    assert text == f"void op(xl_call *c) {{ {expected} }}"


def test_only_conditionals_on_the_tree_are_decided():
    text = "#ifdef A\n#define B\n#else\nno\n#endif\n#if defined B && !defined(C)\nyes\n#endif\n"
    kept = "#ifdef __riscv\nmaybe\n#else\nor\n#endif"
    assert "\n".join(active_lines(text + kept, {"A"})) == f"#define B\nyes\n{kept}"
