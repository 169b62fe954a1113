"""One setting at a time."""

import random
import re
from collections.abc import Mapping, Sequence
from statistics import fmean

from bench import page
from bench.reuse import trial, workloads
from bench.reuse.trial import Outcome, Settings, Study

ERROR_RATES = (0.0, 0.05, 0.1, 0.2)


def _report(name: str, head: str, points: Mapping[str, Sequence[Outcome]]) -> str:
    bars = {
        "Matched, %": [100 * fmean(o.shared.matched for o in at) for at in points.values()],
        "Computed, %": [100 * fmean(o.shared.computed for o in at) for at in points.values()],
        "KL, in thousandths": [1000 * fmean(o.kl for o in at) for at in points.values()],
    }
    rows = [[label, *trial.columns(outcomes)] for label, outcomes in points.items()]
    return f"{page.plot(name, head, list(points), bars)}\n{page.table([head, *trial.HEADS], rows)}"


def recompute(study: Study) -> str:
    cases = study.cases("narrativeqa")
    points = {
        str(share): study.resent(Settings(sharing={"quorum": 1, "recompute": share}), cases)
        for share in (0.0, 0.05, 0.25, 0.5, "auto")
    }
    return _report("recompute", "Recompute", points)


def segment_length(study: Study) -> str:
    """The donor marks passages public, and the receiver has them in another order."""
    points: dict[str, list[Outcome]] = {}
    for least in (32, 128, 256):
        with study.serve(Settings("declared", {"min_segment_tokens": least})) as server:
            for case in workloads.paragraphs(study.data, study.documents):
                trial.offer(server, case.parts(case.passages[::-1]))
                outcome = study.compare(server, case, case.parts(case.passages))
                points.setdefault(str(least), []).append(outcome)
    return _report("segment-length", "Least tokens", points)


def detector_errors(study: Study) -> str:
    """The detector is a list of words: the personal values less some, and some ordinary words."""
    cases = study.cases("narrativeqa")
    values: set[str] = set(workloads.STAND_IN_WORDS)
    for case, spans in zip(cases, trial.personal_spans(cases), strict=True):
        values |= {case.prompt().encode()[s["start"] : s["end"]].decode() for s in spans}
    real = sorted(values - set(workloads.STAND_IN_WORDS))
    ordinary = sorted({word for c in cases for word in re.findall(r"\b[a-z]{4,}\b", c.prompt())})
    generator = random.Random(0)
    generator.shuffle(real)
    generator.shuffle(ordinary)

    def run(words: set[str]) -> list[Outcome]:
        detect: dict[str, object] = {"model": "", "types": ["CRYPTO"], "words": sorted(words)}
        return study.resent(Settings(detect=detect), cases)

    points = {"none": run(values)}
    for rate in ERROR_RATES[1:]:
        points[f"{rate:.0%} missed"] = run(values - set(real[: round(rate * len(real))]))
    for rate in ERROR_RATES[1:]:
        points[f"{rate:.0%} false"] = run(values | set(ordinary[: round(rate * len(ordinary))]))
    return _report("detector-errors", "Errors", points)
