"""The files that disciplines depend on, found by watching what they open."""

from __future__ import annotations

import hashlib
import os
import shlex
import shutil
import site
import sys
import sysconfig
import time
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

Digests = dict[str, str | None]
"""The digest of each file that was read; ``None`` for one that was also written."""

_IGNORED = tuple(
    os.path.join(folder, "")  # noqa: PTH118
    for folder in (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        str(Path(__file__).parents[1]),
        *("/dev", "/proc", "/sys"),
    )
)
"""The folders of Python, of its libraries and of the kernel."""

_trackers: list[FileTracker] = []


class FileTracker:
    """A record of the files that the current process reads and runs."""

    def __init__(self, folder: Path) -> None:
        # Paths are kept relative, so that a copied study checks its own files.
        self._folder = folder
        self._digests: Digests = {}
        self._pending: dict[str, bool] = {}
        self._start = time.time()

    @contextmanager
    def watch(self) -> Iterator[None]:
        """Record what a block opens."""
        _install_hook()
        self._start = time.time()
        _trackers.append(self)
        try:
            yield
        finally:
            _trackers.remove(self)

    def add(self, paths: Iterable[Any], is_written: bool = False) -> None:
        """Record some paths."""
        for path in paths:
            name = os.path.abspath(os.fsdecode(path))  # noqa: PTH100
            if not name.startswith(_IGNORED):
                self._pending[name] = is_written or self._pending.get(name, False)

    def take_new_digests(self) -> Digests:
        """Return what was learnt since the last call."""
        if not self._pending:
            return {}
        news: Digests = {}
        for name, is_written in self._pending.copy().items():
            with suppress(ValueError):
                name = source_from_cache(name)
            key = self._shorten(name)
            if is_written and self._digests.get(key):
                news[key] = None
            elif key not in self._digests:
                self._digests[key] = None
                if not is_written and (digest := self._digest_if_older(Path(name))):
                    news[key] = digest
        self._digests |= news
        # This also forgets the files that were just opened to be digested.
        self._pending.clear()
        return news

    def _shorten(self, name: str) -> str:
        """Make a path relative to the study, unless it is on another drive."""
        with suppress(ValueError):
            return os.path.relpath(name, self._folder)
        return name

    def _digest_if_older(self, path: Path) -> str | None:
        """Digest a file, unless a program wrote it while it was being watched."""
        with suppress(OSError):
            if not self._start <= path.stat().st_mtime <= time.time():
                return digest_file(path)
        return None


def digest_file(path: Path) -> str | None:
    """Return the digest of a regular file, if there is one."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def list_own_modules() -> dict[str, str]:
    """Return the file of each imported module that is not an installed library."""
    files = {
        name: getattr(module, "__dict__", {}).get("__file__")
        for name, module in sys.modules.copy().items()
        if name not in {"__main__", "__mp_main__"}
    }
    return {
        n: file for n, file in files.items() if file and not file.startswith(_IGNORED)
    }


@cache
def _install_hook() -> None:
    """Install the audit hook once, since Python cannot remove it."""
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    """Tell the active tracker of the files that are opened and the programs run."""
    if not _trackers:
        return
    if event == "open" and not isinstance(arguments[0], int):
        is_written = bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
        _trackers[-1].add([arguments[0]], is_written)
    elif event == "subprocess.Popen":
        _trackers[-1].add(_list_command_files(arguments[1], arguments[2]))
    elif event == "os.system":
        _trackers[-1].add(_list_command_files(arguments[0], None))


def _list_command_files(command: Any, folder: Any) -> Iterator[Path]:
    """List the paths that a command may stand for: programs, scripts and decks."""
    is_line = isinstance(command, str | bytes | os.PathLike)
    for argument in map(os.fsdecode, [command] if is_line else command):
        words = [argument]
        with suppress(ValueError):
            words += shlex.split(argument, posix=os.name == "posix")
        for word in words:
            yield Path(os.fsdecode(folder or ""), word)
            if program := shutil.which(word):
                yield Path(program)
