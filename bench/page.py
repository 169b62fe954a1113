"""Writes tables and plots into docs/benchmarks.md."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench import machine

DOCS = Path(__file__).resolve().parent.parent / "docs"
PAGE = DOCS / "benchmarks.md"


def table(heads: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def plot(name: str, label: str, groups: Sequence[str], bars: Mapping[str, Sequence[float]]) -> str:
    """Saves a bar chart beside the page, and returns the Markdown that shows it."""
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3), layout="constrained")
    axes = figure.subplots()
    width = 0.8 / len(bars)
    for i, (series, heights) in enumerate(bars.items()):
        axes.bar([x + i * width for x in range(len(groups))], heights, width, label=series)
    axes.set_xticks([x + 0.4 - width / 2 for x in range(len(groups))], groups, fontsize=8)
    axes.set_ylabel(label)
    figure.legend(loc="outside upper center", ncols=len(bars), frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": name}):
        figure.savefig(DOCS / f"{name}.svg", metadata={"Date": None, "Creator": None})
    return f"![{label}]({name}.svg)\n"


def replace(section: str, content: str, path: Path = PAGE) -> None:
    """Rewrites what stands between the section's two marks."""
    opening, closing = f"<!-- {section} -->\n", f"<!-- /{section} -->"
    block = f"{opening}{content}\nMeasured on {machine.description()}.\n{closing}"
    text, count = re.subn(f"{opening}.*?{closing}", lambda _: block, path.read_text(), flags=re.S)
    if count != 1:
        raise ValueError(f"{path} needs one pair of marks for {section}")
    path.write_text(text)
