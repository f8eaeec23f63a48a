"""Which runner computes each path of each target."""

from dataclasses import dataclass

from crosslane.arch import GENERIC
from crosslane.audit.run import Job, Ready, prepare
from crosslane.config.matrix import Target
from crosslane.formats.quantizers import WEIGHT_TYPES
from crosslane.guest.sites import Site
from crosslane.ops.description import Description
from crosslane.support.errors import InputError
from crosslane.toolchain.engines import Engine

PORTABLE, SIMD, REPACKED = PATHS = "portable", "simd", "repacked"


@dataclass(frozen=True)
class Route:
    """One run of the model, and the targets whose row it fills."""

    ready: Ready
    path: str
    targets: list[str]


def plan_routes(
    engine: Engine, site: Site, job: Job, kind: str, scalar: Target
) -> tuple[list[Route], list[dict[str, str]]]:
    """The routes, portable ones first, and the paths that are absent.

    `scalar` runs the portable ones for a subject that has no portable tier.
    """
    subject = job.subject
    if not subject.has_portable_tier and (reason := subject.why_not_on(scalar)):
        raise InputError(f"drift needs portable code to compare with, and {reason}")
    if subject.has_references:
        raise InputError(f"drift needs matrix products, which {subject.title} does not offer")
    stand_in = None if subject.has_portable_tier else prepare(engine, site, job, scalar)
    portable: dict[object, Route] = {}
    tuned, absent = [], []
    for target in job.targets:
        ready = prepare(engine, site, job, target)
        offers = _offers(Description.parse(ready.introduction), kind)
        # Portable code in one binary does the same at every vector length.
        host = stand_in or ready
        key = host.runner.path, frozenset(host.target.features)
        portable.setdefault(key, Route(host, PORTABLE, [])).targets.append(target.name)
        if ready.target.tier == GENERIC:
            reason = "the target runs only portable code"
            absent.append({"target": target.name, "path": SIMD, "reason": reason})
        else:
            tuned.append(Route(ready, SIMD, [target.name]))
        if "mul_mat_repack" in offers:
            tuned.append(Route(ready, REPACKED, [target.name]))
        else:
            reason = f"the {job.subject.name} subject does not repack {kind} there"
            absent.append({"target": target.name, "path": REPACKED, "reason": reason})
    return [*portable.values(), *tuned], absent


def _offers(description: Description, kind: str) -> frozenset[str]:
    infos = filter(None, map(description.types.get, WEIGHT_TYPES))
    multiplied = [info.name for info in infos if info.is_decodable and "mul_mat" in info.offers]
    if kind not in multiplied:
        raise InputError(
            f"The {description.subject} subject cannot multiply {kind}",
            f"Choose --type from: {', '.join(multiplied)}.",
        )
    return description.types[kind].offers
