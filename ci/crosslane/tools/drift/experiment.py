"""Run the model on every route, and work out the figures of drift.json."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from crosslane.audit.run import Job
from crosslane.config.matrix import Target
from crosslane.formats.blocks import FORMATS
from crosslane.guest.sites import Site
from crosslane.ops.call import Tensor
from crosslane.support.console import say
from crosslane.support.progress import progress_bar
from crosslane.toolchain.engines import Engine
from crosslane.tools.drift import measures
from crosslane.tools.drift.gpt2 import Gpt2
from crosslane.tools.drift.guests import Guests, RouteRun
from crosslane.tools.drift.measures import Trace, run_model
from crosslane.tools.drift.passage import Passage
from crosslane.tools.drift.results import Drift, DriftRow, FirstDifference, QuantizationLoss, Scores
from crosslane.tools.drift.routes import PATHS, PORTABLE, Route, plan_routes
from crosslane.tools.drift.tokenizer import Tokenizer
from crosslane.tools.drift.weights import Decoded, in_f32, quantize_model


@dataclass(frozen=True)
class Experiment:
    name: str
    model: Gpt2
    tokenizer: Tokenizer
    passage: Passage
    type: str
    other_types: Sequence[str] = ()  # whose loss is wanted too


def measure_drift(
    engine: Engine, site: Site, job: Job, experiment: Experiment, scalar: Target
) -> Drift:
    model, passage = experiment.model, experiment.passage
    routes, absent = plan_routes(engine, site, job, experiment.type, scalar)
    weights = quantize_model(model, experiment.type)
    rows, reference = _run_routes(experiment, weights, routes)
    order = [target.name for target in job.targets]
    rows.sort(key=lambda row: (order.index(row["target"]), PATHS.index(row["path"])))
    return {
        "schema": 1,
        "generator": "crosslane",
        "subject": job.subject.name,
        "origin": job.subject.origin,
        "same_bits": job.subject.same_bits,
        "model": experiment.name,
        "type": experiment.type,
        "tokens": len(passage.tokens),
        "text": experiment.tokenizer.decode(passage.tokens),
        "environments": {
            ready.target.name: {
                "engine": engine.name,
                "compiler": ready.runner.compiler,
                "qemu": site.emulator(ready.target),
                "cpu": site.cpu(ready.target),
            }
            for ready in (route.ready for route in routes)
        },
        "reference": reference.route.ready.target.name if reference else None,
        "layers": list(model.matrices),
        "rows": rows,
        "absent": absent,
        "losses": list(measure_losses(experiment, weights, reference.trace if reference else None)),
    }


def _run_routes(
    experiment: Experiment, weights: dict[str, Tensor], routes: list[Route]
) -> tuple[list[DriftRow], RouteRun | None]:
    model, passage = experiment.model, experiment.passage
    tokens = len(passage.tokens) + max(passage.continuation - 1, 0)
    work = len(routes) * tokens * sum(matrix.size for matrix in model.matrices.values())
    rows: list[DriftRow] = []
    reference = None
    title = f"Running {len(routes)} paths, {work / 1e6:,.0f} million multiplications"
    with progress_bar(title, work) as bar, Guests(model, weights, passage, bar) as guests:
        for run in guests.run(routes):
            say(f"{run.route.ready.target.name} {run.route.path}: {run.failure or 'done'}")
            if reference is None and run.route.path == PORTABLE and not run.failure:
                reference = run
            rows += _rows(experiment, run, reference.trace if reference else None)
    return rows, reference


def _scores(passage: Passage, trace: Trace | None, reference: Trace | None) -> Scores:
    value, error = measures.perplexity(trace.logits, passage.followers) if trace else (None, None)
    logits = (reference.logits, trace.logits) if trace and reference else None
    return {
        "perplexity": value,
        "standard_error": error,
        "kl_divergence": measures.kl_divergence(*logits) if logits else None,
        "top1_agreement": measures.top1_agreement(*logits) if logits else None,
        "layer_errors": measures.layer_errors(reference, trace) if trace and reference else [],
    }


def _difference(run: RouteRun, reference: Trace | None) -> FirstDifference | None:
    if not (run.trace and reference and (found := measures.first_difference(reference, run.trace))):
        return None
    step, layer = found
    outputs = run.trace.steps[step]
    return {
        "layer": layer,
        "step": step,
        "kernel": run.kernels[step * len(outputs) + list(outputs).index(layer)],
        "error": measures.relative_error(reference.steps[step][layer], outputs[layer]),
    }


def _rows(experiment: Experiment, run: RouteRun, reference: Trace | None) -> Iterable[DriftRow]:
    scores = _scores(experiment.passage, run.trace, reference)
    words = experiment.tokenizer.decode(run.trace.continuation) if run.trace else None
    for target in run.route.targets:
        yield {
            "target": target,
            "path": run.route.path,
            "ran_on": run.route.ready.target.name,
            "digest": run.trace.digest if run.trace else None,
            "first_difference": _difference(run, reference),
            "continuation": words,
            "failure": run.failure,
            **scores,
        }


def measure_losses(
    experiment: Experiment, weights: dict[str, Tensor], by_kernels: Trace | None
) -> Iterator[QuantizationLoss]:
    model, passage = experiment.model, replace(experiment.passage, continuation=0)
    exact = run_model(model, in_f32(model), passage)

    def loss(kind: str, computed_by: str, trace: Trace, weight_error: float) -> QuantizationLoss:
        return {
            "type": kind,
            "computed_by": computed_by,
            "bits_per_weight": 8 * FORMATS[kind].size / FORMATS[kind].block,
            "weight_error": measures.finite(weight_error),
            **_scores(passage, trace, exact),
        }

    yield loss("f32", "host", exact, 0)
    kinds = dict.fromkeys([*experiment.other_types, experiment.type])
    for kind in sorted(kinds, key=lambda kind: -FORMATS[kind].size / FORMATS[kind].block):
        is_chosen = kind == experiment.type
        decoded = Decoded(model, weights if is_chosen else quantize_model(model, kind))
        trace = run_model(model, decoded, passage)
        if kind != "f32":
            yield loss(kind, "host", trace, decoded.weight_error)
        if is_chosen and by_kernels:
            yield loss(kind, "kernels", by_kernels, decoded.weight_error)
