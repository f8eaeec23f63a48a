"""Results made up for the tests of what only reads them: merging, the page, annotations."""

import json

HOSTILE = "</script><img src=x onerror=alert(1)>\"'`|[a](b) @someone <!-- %0A\n::error::x\x1b[2J"


def case(number, verdict="within", op="vec_dot", kind="q8_0", **changes):
    record = {
        "id": f"{op}-{kind}-random[k={32 * number}]",
        "op": op,
        "type": kind,
        "shape": {"family": "random", "k": 32 * number, "blocks": number},
        "verdict": verdict,
        "bound_used": {"exact": 0, "within": 0.25, "mismatch": 40.0}.get(verdict),
        "ulps": 1.0,
        "input_digest": f"in{number}",
        "digest": f"out{number}",
    }
    if verdict in ("mismatch", "known"):
        record["failure"] = {
            "symptom": "wrong-value",
            "detail": "1 of 4 values are wrong",
            "elements": 4,
            "wrong_count": 1,
            "wrong": [{"index": 2, "expected": "1.25", "actual": "1.275"}],
        }
    if verdict == "unsupported":
        record["reason"] = "it has no such kernel"
    return record | changes


def ended(number, verdict, symptom, **changes):
    failure = {"symptom": symptom, "detail": f"it ended: {symptom}"}
    return case(number, verdict, ulps=None, digest=None, failure=failure, **changes)


def shaped(family, fails, op="vec_dot", kind="f16", **sizes):
    shape = {"family": family, "k": 32, "guard": "end"} | sizes
    name = f"{op}-{kind}-{family}[{','.join(f'{key}={size}' for key, size in sizes.items())}]"
    return case(1, "mismatch" if fails else "within", op, kind, id=name, shape=shape)


def target(cases, **changes):
    environment = {"engine": "rootfs", "compiler": "gcc 14", "qemu": "10", "cpu": "max", "vlen": 0}
    return {"environment": environment, "cases": cases, "selected": len(cases)} | changes


def results(targets, **changes):
    return {
        "schema": 1,
        "generator": "crosslane",
        "subject": "ggml",
        "seed": 0,
        "same_bits": False,
        "revision": "a" * 40,
        "source_digest": "abc",
        "expression": "",
        "shard": [1, 1],
        "arguments": [],
        "known_failures": [],
        "targets": targets,
    } | changes


def hostile_results():
    failed = case(1, "mismatch", op=f"op{HOSTILE}", kind=f"type{HOSTILE}")
    failed["failure"] |= {"detail": HOSTILE, "notes": [HOSTILE], "symptom": HOSTILE}
    failed["failure"]["wrong"][0]["actual"] = HOSTILE
    runs = {HOSTILE: target([failed, case(2, "unsupported", reason=HOSTILE)])}
    runs["broken"] = target([], error=f"a.c:1: error: ```\n{HOSTILE}")
    runs["broken"]["environment"]["compiler"] = HOSTILE
    return results(runs, subject=HOSTILE, expression=HOSTILE, revision=HOSTILE)


def save(folder, content):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.json").write_text(json.dumps(content))
    return folder
