"""The action's inputs. They arrive as one JSON object, and leave as whole arguments."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

from crosslane.config.matrix import Matrix, load_matrix
from crosslane.results.scope import ACCEPT_LOSSES
from crosslane.support.errors import InputError, suggestion
from crosslane.support.files import digest_of

MERGE_BASE = "merge-base"
_CHOICES = {
    "stage": ("audit", "review", "plan", "merge"),
    "compare": ("true", "false"),
    "accept_lost_coverage": ("true", "false"),
    "fail_incomplete": ("true", "false"),
}


@dataclass(frozen=True)
class ActionInputs:
    """action.yml describes each, and holds the defaults."""

    stage: str
    ggml: str
    kernels: str
    functions: str
    tests_from: str
    targets: str
    matrix: str
    compiler: str
    engine: str
    select: str
    seed: str
    shard: str
    shards: str
    baseline: str
    accept_lost_coverage: str
    compare: str
    workloads: str
    fail_over: str
    fail_incomplete: str
    mutants: str
    name: str
    needs: str

    @staticmethod
    def parse(text: str) -> "ActionInputs":
        given = {key.replace("-", "_"): str(value) for key, value in json.loads(text).items()}
        known = ActionInputs.__dataclass_fields__
        for key in given:
            if key not in known:
                raise InputError(f"The action has no input '{key}'", suggestion(key, known))
        for key, choices in _CHOICES.items():
            name, value = key.replace("_", "-"), given[key]
            if value not in choices:
                raise InputError(f"{name}: '{value}' is unknown", suggestion(value, choices))
        if not re.fullmatch(r"\w[\w.-]{0,63}", given["name"], re.ASCII):
            raise InputError(f"name: '{given['name']}' is not up to 64 letters, digits and _ . -")
        if given["fail_over"] and given["compare"] == "false":
            raise InputError(
                "fail-over gates a comparison, and there is none", "Set compare: true."
            )
        is_review = given["stage"] == "review"
        if not is_review and given["mutants"]:
            raise InputError("mutants is for a review", "Set stage: review.")
        if is_review and (given["compare"], given["shard"]) != ("false", "1/1"):
            raise InputError("A review takes neither compare nor shard", "Give those to an audit.")
        return ActionInputs(**given)

    def with_any_engine(self) -> "ActionInputs":
        """For a command that will start none."""
        return replace(self, engine="")

    @property
    def target_list(self) -> list[str]:
        return self.targets.replace(",", " ").split()

    def load_matrix(self) -> Matrix:
        return load_matrix(Path(self.matrix) if self.matrix else None)

    @property
    def is_first_shard(self) -> bool:
        return self.shard.strip().startswith("1/")

    @property
    def compares(self) -> bool:
        """A comparison has no shards, so one job of each target makes it."""
        return self.compare == "true" and self.is_first_shard

    @property
    def artifact(self) -> str:
        if self.stage == "merge":
            return f"{self.name}-report"
        if self.stage == "review":
            return f"{self.name}-review"
        job = "-".join([*(self.target_list or ["default"]), self.shard.replace("/", "-of-")])
        is_plain = re.fullmatch(r"[\w.+-]{1,100}", job, re.ASCII)
        return f"{self.name}-part-{job if is_plain else digest_of(job)}"

    @property
    def loss_options(self) -> list[str]:
        return [ACCEPT_LOSSES] if self.accept_lost_coverage == "true" else []

    @property
    def subject(self) -> dict[str, str]:
        """The one input that names it. `ggml` has a default, and so comes last."""
        given = {"functions": self.functions, "kernels": self.kernels, "ggml": self.ggml}
        return next(({name: path} for name, path in given.items() if path), {})

    @property
    def shared_options(self) -> list[str]:
        """Those that `test`, `compare` and `review` all take."""
        return options(
            **self.subject, matrix=self.matrix, compiler=self.compiler, engine=self.engine
        )


def options(**values: object) -> list[str]:
    """Each is joined to its value, which therefore cannot be read as another option."""
    flags = {name: "-k" if name == "k" else f"--{name.replace('_', '-')}" for name in values}
    return [f"{flags[name]}={value}" for name, value in values.items() if value]
