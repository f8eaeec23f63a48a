"""llama-bench differs between llama.cpp and its fork. A script stands in for each build."""

import json
import sys
from types import SimpleNamespace

import pytest

from crosslane.support.files import write_whole
from crosslane.toolchain.engines.process import Launch
from crosslane.tools.compare.program import llama_bench
from crosslane.tools.compare.program.build import Tree

SCRIPT = """#!{python}
import json, sys
given = dict(zip(sys.argv[1::2], sys.argv[2::2]))
assert given.keys() <= {{"-m", "-p", "-n", "-r", "-o", "-t", "{flag}"}}, "invalid parameter"
tests = [(int(given["-p"]), 0), (0, int(given["-n"])), json.loads(f"[{{given.get('-gp', '0,0')}}]")]
print("[\\n======= HAVE_FANCY_SIMD is NOT defined {{")
for prompt, generated in filter(any, tests):
    row = {{"model_type": "{flag} 1B", "n_threads": 1, "n_prompt": prompt, "n_gen": generated}}
    print(json.dumps(row | {{"n_depth": int(given.get("-d", 0)), "avg_ts": 2.5}}, indent=2), ",")
print("]")
"""


@pytest.mark.parametrize(
    ("flags", "tests"),
    [
        (["-d", "-d"], ["pp512 @ d64", "tg128 @ d64"]),
        (["-gp", "-gp"], ["pp512", "tg128 @ d64"]),
        (["-d", "-gp"], ["pp512", "tg128"]),
    ],
)
def test_each_side_gets_flags_that_it_knows_and_may_print_other_text(
    tmp_path, monkeypatch, flags, tests
):
    def build(engine, tree, wanted, target, compiler, path, stripped):
        write_whole(path, SCRIPT.format(python=sys.executable, flag=tree.folder.name), 0o755)

    monkeypatch.setattr(llama_bench, "build_program", build)
    monkeypatch.setattr(llama_bench, "require_cpu", lambda *_: None)
    source = "project/examples/llama-bench/llama-bench.cpp"
    trees = {
        side: Tree(tmp_path / flag, {source: f"arg == {json.dumps(flag)}".encode()}, frozenset())
        for side, flag in zip(("base", "head"), flags, strict=True)
    }
    site = SimpleNamespace(stage=str, command=Launch, machine=SimpleNamespace(name="here"))
    plan = SimpleNamespace(context=64, header=SimpleNamespace(paths=[tmp_path / "model.gguf"]))
    speeds = llama_bench.race_llama_bench(None, site, None, None, trees, plan, 1)
    assert [(one["test"], one["head"]["median"]) for one in speeds] == [(t, 2.5) for t in tests]
