"""Each folder of src/ includes only itself and the folders before it."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = re.compile(r'^\s*#\s*include\s*(["<])([^">]+)[">]', re.MULTILINE)


def folder_order() -> list[str]:
    listed = re.search(r"set\(SORDINO_FOLDERS\s([^)]+)\)", (ROOT / "CMakeLists.txt").read_text())
    assert listed
    return listed[1].split()


def wrong_includes(source: str, folder: str, order: list[str]) -> list[str]:
    allowed = order[: order.index(folder) + 1]
    wrong = []
    for opening, path in INCLUDE.findall(source):
        parts = path.split("/")
        ours = opening == '"' or parts[0] in order
        if ours and (parts[0] not in allowed or ".." in parts):
            wrong.append(path)
    return wrong


def test_every_folder_has_a_place_in_the_order() -> None:
    folders = [path.name for path in (ROOT / "src").iterdir() if path.is_dir()]
    assert sorted(folders) == sorted(folder_order())


def test_folders_include_only_earlier_ones() -> None:
    order = folder_order()
    wrong = [
        f"{path.relative_to(ROOT)} includes {header}"
        for folder in order
        for path in (ROOT / "src" / folder).rglob("*")
        if path.suffix in {".h", ".cc"}
        for header in wrong_includes(path.read_text(encoding="utf-8"), folder, order)
    ]
    assert wrong == []


def test_a_wrong_include_is_caught() -> None:
    fine = ['"low/a.h"', '"mid/b.h"', "<sys/file.h>"]
    wrong = ['"top/c.h"', "<top/d.h>", '"low/../top/e.h"', '"f.h"']
    source = "\n".join(f"#include {header}" for header in fine + wrong)
    assert wrong_includes(source, "mid", ["low", "mid", "top"]) == [name[1:-1] for name in wrong]
