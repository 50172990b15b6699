"""The limits that Linux's control groups put on this process, as in a container or a systemd unit."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

MEMBERSHIP, MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def memory_limit() -> float:
    """In bytes; infinite if there is none."""
    limits = (_numbers(group, "memory.max", "memory.limit_in_bytes") for group in _groups("memory"))
    return min((limit[0] for limit in limits if limit), default=math.inf)


@cache
def cpu_quota() -> float:
    """In cores; infinite if there is none."""
    pairs = (_numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us") for group in _groups("cpu"))
    return min((pair[0] / pair[1] for pair in pairs if len(pair) == 2), default=math.inf)


def _groups(controller: str) -> Iterator[Path]:
    """The process's own group and those above it, since the limit of each holds for all that it contains."""
    yield from (MOUNT, MOUNT / controller)
    with suppress(OSError):
        for line in MEMBERSHIP.read_text(errors="surrogateescape").splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):  # Version 2 lists none.
                own = PurePosixPath(path.lstrip("/"))
                yield from (MOUNT / controllers / group for group in (own, *own.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """Those in whichever of these files exist. "max" and -1 mean no limit, and are left out."""
    words = []
    for name in names:
        with suppress(OSError):
            words += (group / name).read_text().split()
    return [int(word) for word in words if word.isdigit()]
