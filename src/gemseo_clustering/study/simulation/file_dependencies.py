"""The files that disciplines depend on, found by watching what they open."""

from __future__ import annotations

import hashlib
import os
import shlex
import shutil
import sys
import sysconfig
import time
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

Digests = dict[str, str | None]
"""The digest of each file that was read; ``None`` for one that was also written."""

_IGNORED = tuple(
    os.path.join(folder, "")  # noqa: PTH118
    for folder in (
        sysconfig.get_path("stdlib"),
        *(p for p in sys.path if p.endswith(("site-packages", "dist-packages"))),
        str(Path(__file__).parents[2]),
        *("/dev", "/proc", "/sys"),
    )
)
"""The folders of Python, of its libraries and of the kernel."""

_trackers: list[FileTracker] = []


class FileTracker:
    """A record, through an audit hook, of the files that this process reads or runs."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._digests: Digests = {}
        self._versions: dict[str, tuple[int, int] | None] = {}
        """The modification time and the size of each file when it was digested."""
        self._opened: dict[str, bool] = {}
        """The files opened since the last digests, and whether they were written."""
        self._always_checked: dict[str, bool] = {}
        self._start = time.time()
        self._report_folder: Callable[[str], None] | None = None

    @contextmanager
    def watch(
        self, report_folder: Callable[[str], None] | None = None
    ) -> Iterator[None]:
        """Record what a block opens, and report the other folders that it works in."""
        _install_hook()
        self._report_folder = report_folder
        _trackers.append(self)
        try:
            yield
        finally:
            _trackers.remove(self)

    def add(self, paths: Iterable[Any], is_written: bool = False) -> None:
        """Record that some files were opened."""
        for path in paths:
            name = os.path.abspath(os.fsdecode(path))  # noqa: PTH100
            if not name.startswith(_IGNORED):
                self._opened[name] = is_written or self._opened.get(name, False)

    def keep_checking(self, paths: Iterable[Path]) -> None:
        """Notice any change to some files, though Python may never open them."""
        self.add(paths)
        self._always_checked = self._opened.copy()
        self.take_new_digests()

    def enter_folder(self, path: Any) -> None:
        """Record that the process, or a program that it runs, works in a folder."""
        folder = os.path.abspath(os.fsdecode(path))  # noqa: PTH100
        if self._report_folder and folder != str(self._folder):
            self._report_folder(folder)

    def take_new_digests(self) -> Digests:
        """Return the digests of the files that are new or changed since last asked."""
        if not (self._opened or self._always_checked):
            return {}
        new: Digests = {}
        for name, is_written in (self._always_checked | self._opened).items():
            with suppress(ValueError):
                name = source_from_cache(name)
            if name not in self._digests:
                digest = None if is_written else self._digest_input(name)
            elif self._digests[name] is None or is_written:
                digest = None
            elif self._versions[name] != _read_version(name):
                self._versions[name] = _read_version(name)
                digest = digest_file(Path(name)) or "missing"
            else:
                continue
            if digest != self._digests.get(name):
                new[shorten_path(name, self._folder)] = digest
            self._digests[name] = digest
        # This also forgets the files that were just opened to be digested.
        self._opened.clear()
        return new

    def _digest_input(self, name: str) -> str | None:
        """Digest a file, unless it is so recent that a solver must have written it."""
        self._versions[name] = version = _read_version(name)
        if version and not self._start <= version[0] / 1e9 <= time.time():
            with suppress(OSError):
                return digest_file(Path(name))
        return None


def shorten_path(path: str | Path, folder: Path | None = None) -> str:
    """Make a path relative to the study's folder, if they have a folder in common.

    A study that is copied or moved then checks its own files, and the system's.
    """
    folder, absolute = folder or Path.cwd(), Path(os.path.abspath(path))  # noqa: PTH100
    if absolute.parts[:2] == folder.parts[:2]:
        return os.path.relpath(absolute, folder)
    return str(absolute)


def _read_version(name: str) -> tuple[int, int] | None:
    """Return the modification time in nanoseconds and the size of a file."""
    with suppress(OSError, ValueError):
        status = Path(name).stat()
        return status.st_mtime_ns, status.st_size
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
    """Tell the active tracker of files opened, programs run and folders entered."""
    if not _trackers:
        return
    if event == "open" and not isinstance(arguments[0], int):
        is_written = bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
        _trackers[-1].add([arguments[0]], is_written)
    elif event == "subprocess.Popen":
        _trackers[-1].add(_list_command_files(arguments[1], arguments[2]))
        _trackers[-1].enter_folder(arguments[2] or os.curdir)
    elif event == "os.system":
        _trackers[-1].add(_list_command_files(arguments[0], None))
    elif event == "os.chdir" and not isinstance(arguments[0], int):
        _trackers[-1].enter_folder(arguments[0])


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
