"""What the figures were measured on."""

import os
import re
from pathlib import Path


def cores() -> int:
    return len(os.sched_getaffinity(0))


def _cpu() -> dict[str, str]:
    return dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))


def has_avx512() -> bool:
    """With the extensions that Sordino's kernels for it need."""
    return {"avx512vbmi", "avx512_vbmi2", "avx512_vnni"} <= set(_cpu()["flags"].split())


def description() -> str:
    cpu = _cpu()
    return (
        f"{cores()} cores of {cpu['model name']} (family {cpu['cpu family']}, "
        f"model {cpu['model']}), with {'AVX-512' if has_avx512() else 'AVX2'}"
    )


def memory_bytes(pid: int | str, field: str) -> int:
    """Of a process: VmRSS now, or VmHWM at its peak."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) * 1024
