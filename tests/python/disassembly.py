"""Finds the instructions that leak without a branch or a plain address. See docs/verify.md."""

import bisect
import dataclasses
import re
import subprocess
from pathlib import Path

OBJDUMP = Path(__file__).resolve().parents[2] / ".env/build/bin/x86_64-conda-linux-gnu-objdump"

FUNCTION = re.compile(r"([0-9a-f]+) <(.*)>:")
INSTRUCTION = re.compile(r" *([0-9a-f]+):\t([^#<]*)")
TRANSFER = re.compile(r"(?:call|j\w+) +([0-9a-f]+) *$")
DIVISION = "integer division"
KINDS = {
    "gather": re.compile(r"^vp?gather"),
    "scatter": re.compile(r"^vp?scatter"),
    "masked memory operand": re.compile(r"^v?p?maskmov|\{k[1-7]\}.*\[|\[.*\{k[1-7]\}"),
    DIVISION: re.compile(r"^i?div "),
}
ANY_KIND = re.compile("|".join(pattern.pattern for pattern in KINDS.values()))


@dataclasses.dataclass(eq=False)
class Function:
    start: int
    name: str
    targets: set[int] = dataclasses.field(default_factory=set)
    suspects: dict[int, str] = dataclasses.field(default_factory=dict)  # Their kinds, by address.


@dataclasses.dataclass(frozen=True)
class Finding:
    kind: str
    address: int
    function: str
    stages: frozenset[str]  # Those that can reach it.


class Program:
    def __init__(self, path):
        command = [OBJDUMP, "-d", "-C", "-M", "intel", "--no-show-raw-insn", "-j", ".text", path]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        self.functions = []
        for line in listing.splitlines():
            if instruction := INSTRUCTION.match(line):
                self._add(int(instruction[1], 16), instruction[2])
            elif function := FUNCTION.fullmatch(line):
                self.functions.append(Function(int(function[1], 16), function[2]))
        self._starts = [function.start for function in self.functions]

    def _add(self, address, text):
        function = self.functions[-1]
        if transfer := TRANSFER.match(text):
            function.targets.add(int(transfer[1], 16))
        elif ANY_KIND.search(text):
            function.suspects[address] = next(kind for kind in KINDS if KINDS[kind].search(text))

    def _between(self, first, last):
        begin, end = (bisect.bisect_right(self._starts, address) for address in (first, last))
        return self.functions[max(begin - 1, 0) : end]

    def reach(self, runs):
        """The functions that ran, and all that those could call or jump to by name."""
        reached = {function for first, last in runs for function in self._between(first, last)}
        waiting = list(reached)
        while waiting:
            called = {f for target in waiting.pop().targets for f in self._between(target, target)}
            waiting += called - reached
            reached |= called
        return reached


def lint(path, report):
    """Every gather, scatter and masked operand; and each division in secret code whose operands
    the trace check did not compare. Secret code is all of Sordino's own, and all a stage reaches.
    """
    program = Program(path)
    reaches = [(stage["stage"], program.reach(stage["ran"])) for stage in report["stages"]]
    compared = {address for stage in report["stages"] for address in stage["compared"]}
    findings = []
    for function in program.functions:
        stages = frozenset(name for name, reached in reaches if function in reached)
        is_secret = stages or "sordino::" in function.name
        findings += [
            Finding(kind, address, function.name, stages)
            for address, kind in function.suspects.items()
            if kind != DIVISION or (is_secret and address not in compared)
        ]
    return findings
