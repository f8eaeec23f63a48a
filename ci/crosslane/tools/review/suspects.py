"""The changed lines that a finding's failing cases reach, and its passing ones do not."""

from collections.abc import Sequence

from crosslane.change.blocks import Need
from crosslane.change.judge import Judgement
from crosslane.change.trial import ChangeTrial
from crosslane.change.unit import Place
from crosslane.results.findings import Finding
from crosslane.support.vocabulary import PASSES

Suspect = tuple[Place, str]  # with its function


def suspects_of(judgement: Judgement, trial: ChangeTrial, finding: Finding) -> Sequence[Suspect]:
    """Of those that the failing cases reach, the ones that the fewest passing cases do."""
    target = finding.smallest[0]
    if not (reach := trial.reaches.get(target)):
        return []
    failing = [case for name, case in finding.own if name == target]
    kernels = {(case["op"], case["type"]) for case in failing}
    passing = (
        c
        for c in trial.records(target)
        if c["verdict"] in PASSES and (c["op"], c["type"]) in kernels
    )
    innocent = [reach.hits.get(case["id"], set()) | reach.at_start for case in passing]
    hits = [reach.hits.get(case["id"], set()) | reach.at_start for case in failing]
    pairs = list(judgement.ledger.of(trial.blocks(target)))
    by_all = [pair for pair in pairs if all(pair[0].probes & one for one in hits)]
    by_some = [pair for pair in pairs if any(pair[0].probes & one for one in hits)]
    alibis = {id(a): sum(bool(b.probes & one) for one in innocent) for b, a in by_all or by_some}
    fewest = min(alibis.values(), default=0)
    telling = [pair for pair in by_all or by_some if alibis[id(pair[1])] == fewest]
    data = [pair for pair in pairs if pair[0].need is Need.MATTERS]
    names = {id(account): block.name for block, account in telling or data}
    found = [
        (line.place, names[id(account)])
        for line in judgement.lines
        for account in [one for one in line.accounts if id(one) in names][:1]
    ]
    edited = judgement.chooser.sides.edited  # a macro's definition, sooner than its uses
    return [one for one in found if one[0] in edited] or found
