"""crosslane drift"""

import argparse
import importlib.util

from crosslane.audit.run import Job
from crosslane.cli.commands import options
from crosslane.cli.commands.site_options import counted_targets
from crosslane.config.matrix import Matrix, Target, load_matrix
from crosslane.formats.quantizers import WEIGHT_TYPES
from crosslane.guest.sites import Emulator
from crosslane.reports.folder import claim, withdraw
from crosslane.support.errors import FatalError, InputError, suggestion
from crosslane.support.paths import bundled_dir
from crosslane.tools.drift.report import REPORT_FILES, report

DEFAULT_MODEL = "distilbert/distilgpt2"
_EXTRA = ("huggingface_hub", "safetensors", "tokenizers")
_SCALAR_TARGET = "x86-scalar"


def _positive(text: str) -> int:
    if not (number := options.whole_number(text)):
        raise argparse.ArgumentTypeError("it must be at least 1")
    return number


def _name(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    return text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_targets(parser)
    options.add_subject(parser)
    parser.add_argument(
        "--model",
        type=_name,
        default=DEFAULT_MODEL,
        metavar="NAME",
        help=f"a GPT-2 model on Hugging Face, or a folder (default: {DEFAULT_MODEL})",
    )
    parser.add_argument("--type", default="q6_K", help="the weight type (default: q6_K)")
    parser.add_argument("--tokens", type=_positive, metavar="N", help="to score (default: 32)")
    parser.add_argument("--text", type=options.path, metavar="FILE", help="a text of your own")
    parser.add_argument(
        "--continuation",
        type=options.whole_number,
        default=4,
        metavar="N",
        help="tokens to generate (default: 4)",
    )
    parser.add_argument(
        "--all-losses", action="store_true", help="show every weight type's loss against f32"
    )
    options.add_toolchain(parser)
    options.add_out(parser)


def _weight_type(name: str) -> str:
    for kind in WEIGHT_TYPES:
        if kind.lower() == name.lower():
            return kind
    raise InputError(f"drift cannot quantize to '{name}'", suggestion(name, WEIGHT_TYPES))


def _scalar_target(matrix: Matrix) -> Target:
    if _SCALAR_TARGET not in matrix.targets:
        matrix = load_matrix(bundled_dir() / "matrix.yaml")
    return matrix.targets[_SCALAR_TARGET]


def _require_the_extra() -> None:
    if missing := [name for name in _EXTRA if not importlib.util.find_spec(name)]:
        raise FatalError(
            f"drift needs {', '.join(missing)}",
            "Install the extra `drift`: pip install 'crosslane[drift]', "
            "or in a checkout pip install -e '.[drift]'.",
        )


def run(arguments: argparse.Namespace) -> int:
    withdraw(arguments.out, REPORT_FILES)
    matrix = load_matrix(arguments.matrix)
    kind = _weight_type(arguments.type)
    job = Job(
        subject=options.subject_of(arguments),
        targets=counted_targets(matrix, arguments.targets),
        compiler=matrix.compiler(arguments.compiler),
    )
    _require_the_extra()
    from crosslane.tools.drift.checkpoint import Checkpoint
    from crosslane.tools.drift.experiment import Experiment, measure_drift
    from crosslane.tools.drift.gpt2 import load_gpt2
    from crosslane.tools.drift.passage import BUNDLED_TEXT, choose_passage, read_text

    text = read_text(arguments.text or BUNDLED_TEXT)
    claim(arguments.out, REPORT_FILES)
    checkpoint = Checkpoint(arguments.model)
    model, tokenizer = load_gpt2(checkpoint), checkpoint.tokenizer()
    passage = choose_passage(model, tokenizer, text, arguments.tokens, arguments.continuation)
    others = WEIGHT_TYPES if arguments.all_losses else ()
    experiment = Experiment(arguments.model, model, tokenizer, passage, kind, others)
    with options.engine_of(arguments, job.compiler) as engine:
        drift = measure_drift(engine, Emulator(engine), job, experiment, _scalar_target(matrix))
    return report(drift, arguments.out)
