"""The gains that the paper reports, and the pool's own costs."""

from bench import page, probe
from bench.reuse import workloads
from bench.reuse.trial import HEADS, Settings, Study, columns

DEFAULTS = Settings(sharing={}, detect={}, donors=2)
DEFAULTS_DOCUMENTS = 3


def measure(study: Study) -> str:
    rows = []
    for name, title in workloads.SETS.items():
        cases = study.cases(name)
        runs = [("paper's", Settings(), cases), ("default", DEFAULTS, cases[:DEFAULTS_DOCUMENTS])]
        for label, settings, some in runs:
            outcomes = study.resent(settings, some)
            rows.append([title, label, len(some), *columns(outcomes)])
            each = (f"{o.shared.matched:.0%}/{o.shared.seconds:.2f}s/{o.kl:.2f}" for o in outcomes)
            print(*rows[-1], *each, flush=True)
    return page.table(["Set", "Settings", "Documents", *HEADS], rows)


def passages(study: Study) -> str:
    outcomes = []
    with study.serve(Settings("declared")) as server:
        for case in workloads.five_passages(study.data, study.documents):
            for i, passage in enumerate(case.passages):
                server.publish(f"passage{i}", passage)
            outcomes.append(study.compare(server, case))
    return page.table(["Prompts", *HEADS], [[len(outcomes), *columns(outcomes)]])


def pool_times(study: Study) -> str:
    times = probe.measure("pool", study.model.folder())
    rows = [
        [
            f"Retrieval among {times[f'{kind}_tokens']:,} {kind} tokens",
            f"{times[kind] * 1e3:.2f} ms",
        ]
        for kind in ("published", "offered")
    ]
    share = times["annotation"] / times["encode"]
    rows.append(["Annotation", f"{times['annotation'] * 1e3:.0f} ms, {share:.1%} of the encode"])
    return page.table(["Step", "Time"], rows)
