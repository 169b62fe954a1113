"""How good an answer is."""

import random
import re
from collections import Counter
from collections.abc import Sequence


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def f1(answer: str, gold: str) -> float:
    """SQuAD's, over words other than articles."""
    ours, theirs = (
        Counter(word for word in _words(text) if word not in ("a", "an", "the"))
        for text in (answer, gold)
    )
    return 2 * (ours & theirs).total() / max(ours.total() + theirs.total(), 1)


def rouge_l(answer: str, gold: str) -> float:
    """The F-measure of the longest common subsequence of words."""
    ours, theirs = _words(answer), _words(gold)
    longest = [0] * (len(theirs) + 1)
    for word in ours:
        before = longest.copy()
        for i, other in enumerate(theirs):
            longest[i + 1] = before[i] + 1 if word == other else max(before[i + 1], longest[i])
    return 2 * longest[-1] / max(len(ours) + len(theirs), 1)


def ratio(pairs: Sequence[tuple[float, float]]) -> str:
    """Of the first scores' sum to the second's, with a 95% bootstrap interval."""

    def of(sample: Sequence[tuple[float, float]]) -> float:
        return sum(ours for ours, _ in sample) / max(sum(cold for _, cold in sample), 1e-9)

    generator = random.Random(0)
    draws = sorted(of(generator.choices(pairs, k=len(pairs))) for _ in range(2000))
    return f"{of(pairs):.0%} ({draws[50]:.0%} to {draws[-51]:.0%})"
