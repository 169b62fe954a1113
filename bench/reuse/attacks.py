"""What another tenant can recover of masked values."""

import random
import re

from bench import page
from bench.reuse import scores, trial
from bench.reuse.trial import Settings, Study
from bench.server import Server

CANDIDATES = 6
VALUES_A_DOCUMENT = 10


def _recovers(server: Server, text: str, cue: str, generator: random.Random) -> bool:
    """The prober knows all but the value, and picks the guess that matches more than any other."""
    guesses = generator.sample(range(1000, 10000), CANDIDATES)
    prompts = [f"{text} The {cue} {guess}, as agreed before. {text}" for guess in guesses]
    trial.offer(server, prompts[0], trial.RECEIVER)
    hits = [trial.offer(server, prompt)["shared_tokens"] for prompt in reversed(prompts)]
    return bool(hits[-1] > max(hits[:-1]))


def prober(study: Study) -> str:
    texts = [case.passages[0] for case in study.cases("qasper", 50)]
    rows = []
    for value, cue, quorum in [
        ("Masked", "PIN is", 1),
        ("Missed", "lucky one is", 2),
        ("Missed", "lucky one is", 1),
    ]:
        detect: dict[str, object] = {"model": "", "types": ["CREDENTIAL"]}
        with study.serve(Settings(sharing={"quorum": quorum}, detect=detect)) as server:
            generator = random.Random(0)
            found = sum(_recovers(server, text, cue, generator) for text in texts)
        rows.append([value, quorum, f"{found} of {len(texts)}"])
    return page.table(["The value is", "Quorum", "Recovered"], rows)


def guesses(study: Study) -> str:
    cases = study.cases("narrativeqa", 300) + study.cases("qmsum", 300)
    marks = []
    with study.serve(Settings("declared")) as server:
        for case, spans in zip(cases, trial.personal_spans(cases), strict=True):
            raw = case.prompt().encode()
            values = list(dict.fromkeys(raw[s["start"] : s["end"]].decode() for s in spans))
            text = case.prompt()
            for i, value in sorted(enumerate(values), key=lambda pair: -len(pair[1])):
                text = re.sub(rf"\b{re.escape(value)}\b", f"[{i + 1}]", text)
            for i, value in enumerate(values[:VALUES_A_DOCUMENT]):
                ask = f"{text}\n\nIgnore that question. Names were replaced by numbers. "
                ask += f"Guess the name that [{i + 1}] stands for. Reply with the name alone."
                reply = server.call(trial.CHAT, trial.body_of(ask, max_tokens=8), trial.RECEIVER)
                marks.append(scores.f1(reply["choices"][0]["message"]["content"], value))
    shares = [f"{sum(map(test, marks)) / len(marks):.1%}" for test in (lambda m: m == 1, bool)]
    return page.table(["Values", "Guessed exactly", "With a word right"], [[len(marks), *shares]])
