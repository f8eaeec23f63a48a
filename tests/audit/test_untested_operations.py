"""Each report names the operations of a tree that have no cases, and takes them from the tree."""

import pytest

from crosslane.subjects.ggml_source import FORMS, form_definitions, operations
from crosslane.subjects.kinds.ggml import Ggml
from operation_support import OPERATIONS
from support import run_test


def test_the_list_follows_the_header(llama_cpp):
    files = dict(Ggml.load(llama_cpp).files)
    before = operations(files)
    assert {"mul_mat", "gelu_erf", "swiglu_oai"} <= set(before)
    assert not {"count", "view", "unary", "glu"} & set(before)
    added = b"GGML_OP_TELEPORT, // not GGML_OP_WALK\n GGML_OP_COUNT,"
    files["ggml/include/ggml.h"] = files["ggml/include/ggml.h"].replace(b"GGML_OP_COUNT,", added)
    assert set(operations(files)) - set(before) == {"teleport"}


def test_a_form_is_offered_only_by_a_tree_that_computes_it(llama_cpp, whisper_cpp):
    new, old = (form_definitions(Ggml.load(tree).files) for tree in (llama_cpp, whisper_cpp))
    assert set(FORMS) - set(new.split()) == {"quick-gelu-table"}
    assert "f16-gates" in old and "f16-out-prod" not in old and "QUICK_GELU_TABLE" in old


@pytest.mark.xdist_group("ggml")
def test_each_report_names_them_and_the_terminal_takes_one_line(llama_cpp, tmp_path):
    done, results = run_test(tmp_path, "x86-avx2", "--ggml", llama_cpp, "-k", "dup-f32", expect=0)
    names = results["targets"]["x86-avx2"]["untested_operations"]
    assert {"get_rel_pos", "win_part"} <= set(names) and not {"abs", *OPERATIONS} & set(names)
    (line,) = (line for line in done.stdout.splitlines() if line.startswith("No cases for"))
    assert (
        line.startswith(f"No cases for {len(names)} operations: add_rel_pos, ") and len(line) <= 80
    )
    for report in tmp_path / "summary.md", *tmp_path.glob("*.html"):
        assert ", ".join(names) in report.read_text().replace("\\", "")
