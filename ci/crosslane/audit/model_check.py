"""A run with --gguf must not pass without having used the model."""

from collections.abc import Iterable

from crosslane.formats.model_sample import Sample
from crosslane.ops.description import Description
from crosslane.ops.registry import testable_samples
from crosslane.support.console import say
from crosslane.support.errors import InputError


def check_samples(samples: list[Sample], descriptions: Iterable[Description]) -> None:
    """Say which of a model's types the subject lacks, and refuse a model that has no other."""
    notes = set()
    for description in descriptions if samples else ():
        used = {sample.type for sample in testable_samples(description, samples)}
        lacking = ", ".join(sorted({sample.type for sample in samples} - used))
        cause = f"the {description.subject} subject cannot multiply {lacking}"
        if not used:
            offered = [name for name, info in description.types.items() if "vec_dot" in info.offers]
            raise InputError(
                f"{samples[0].file}: no usable weights, since {cause}",
                f"It multiplies {', '.join(offered)}.",
            )
        if lacking:
            notes.add(f"{samples[0].file}: some tensors are left out, since {cause}")
    for note in sorted(notes):
        say(note, "yellow")
