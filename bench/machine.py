"""What the figures were measured on."""

import os
import re
from pathlib import Path


def cores() -> int:
    return len(os.sched_getaffinity(0))


def description() -> str:
    info = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    has_vbmi = {"avx512vbmi", "avx512_vnni"} <= set(info["flags"].split())
    return (
        f"{cores()} cores of {info['model name']} (family {info['cpu family']}, "
        f"model {info['model']}), with {'AVX-512' if has_vbmi else 'AVX2'}"
    )


def memory_bytes(pid: int | str, field: str) -> int:
    """Of a process: VmRSS now, or VmHWM at its peak."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) * 1024
