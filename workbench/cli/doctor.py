"""The command `doctor`: what this machine and workspace have, and how to mend what they lack."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name

import psutil

from workbench.cli.commands import Doctor
from workbench.cli.printing import print_json
from workbench.errors import WorkbenchError
from workbench.history import runs
from workbench.history.database import History
from workbench.plugins import registry
from workbench.stage import Finding, Host
from workbench.views.text import clean
from workbench.workers import devices

GIB = 1 << 30
TOO_LITTLE, LITTLE = GIB // 4, 10 * GIB
_MOVE = "set WORKBENCH_HOME to a folder"
_VOLATILE = ("tmpfs", "ramfs")
_REMOTE = ("nfs", "cifs", "smb", "lustre", "gpfs", "ceph", "beegfs", "fuse.", "9p")


def _devices() -> Iterator[Finding]:
    memory = psutil.virtual_memory().total / GIB
    yield Finding("CPU", "ok", f"{devices.cores()} cores to use, {memory:.0f} GiB of memory")
    cards = devices.gpus()
    for card in cards:
        use = f"{card.memory_used / GIB:.0f} of {card.memory_total / GIB:.0f} GiB in use"
        yield Finding(
            f"GPU {card.index}", "ok", f"{card.name}, {'free' if card.is_free else 'busy'}, {use}"
        )
    if not cards:
        remedy = "if there is one, check `nvidia-smi` and CUDA_VISIBLE_DEVICES."
        yield Finding("GPU", "absent", "none is visible, so runs use the CPU", remedy)


def _workspace(folder: Path) -> Iterator[Finding]:
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        yield Finding("workspace", "problem", f"{folder} cannot be written", f"{_MOVE} of yours.")
        return
    try:
        with History(folder, patience=5) as history:
            running = len(runs.with_status(history, "running"))
        yield Finding("workspace", "ok", f"{folder}, with {running} running")
    except WorkbenchError as error:
        yield Finding("workspace", "problem", str(error))
    mounts = [m for m in psutil.disk_partitions(all=True) if nearest.is_relative_to(m.mountpoint)]
    mounts.sort(key=lambda mount: len(mount.mountpoint))  # of equals, the last covers the others
    yield file_system(mounts[-1].fstype if mounts else "unknown")
    yield free_space(shutil.disk_usage(nearest).free)


def file_system(kind: str) -> Finding:
    if kind in _VOLATILE:
        detail = f"{kind}, which a restart empties"
        return Finding("file system", "warning", detail, f"{_MOVE} on a disk.")
    if kind.startswith(_REMOTE):
        detail = f"{kind}, which is safe only if its file locks work"
        remedy = f"if it is mounted without them (nolock), {_MOVE} on a local disk."
        return Finding("file system", "warning", detail, remedy)
    return Finding("file system", "ok", kind)


def free_space(free: int) -> Finding:
    detail = f"{free / GIB:,.1f} GiB"
    if free >= LITTLE:
        return Finding("free space", "ok", detail)
    remedy = f"run `workbench gc`, or {_MOVE} on a larger disk."
    if free < TOO_LITTLE:
        return Finding("free space", "problem", detail, remedy)
    return Finding("free space", "warning", f"{detail}; large models need more", remedy)


def _plugins() -> Iterator[Finding]:
    for name, reason in registry().broken.items():
        yield Finding(f"plugin {name}", "problem", reason, "reinstall or uninstall it with pip.")
    for check in registry().checks:
        try:
            yield from resolve_name(check)()
        except WorkbenchError as error:
            yield Finding("plugin", "problem", str(error))
        except Exception as error:  # such as a library that no longer imports
            detail = f"{check} failed with {type(error).__name__}: {error}"
            yield Finding("plugin", "problem", detail, "reinstall it and its libraries with pip.")


def doctor(settings: Doctor, host: Host) -> int:
    findings = [*_devices(), *_workspace(host.workspace), *_plugins()]
    if settings.json:
        print_json([asdict(finding) for finding in findings])
    else:
        width = max(len(finding.subject) for finding in findings)
        for finding in findings:
            text = "; ".join(filter(None, (finding.detail, finding.remedy)))
            print(clean(f"{finding.state:<7}  {finding.subject:<{width}}  {text}"))
    return int(any(finding.state == "problem" for finding in findings))
