"""Object code on disk. Whatever goes wrong here is a miss: the kernel is compiled again."""

import contextlib
import hashlib
import logging
import os
import stat
import tempfile
from pathlib import Path

logger = logging.getLogger(__name__)

MAX_BYTES = 256 << 20
_DIGEST_BYTES = 32
_SUFFIX = ".kernel"
_WRITES_BETWEEN_TRIMS = 64


class KernelCache:
    """One file per kernel: a digest of its key and code, then the code."""

    def __init__(self, root: Path) -> None:
        self.folder = root / "kernels"
        self._writes = 0

    def read(self, key: str) -> bytes | None:
        try:
            with open(self.folder / (key + _SUFFIX), "rb", opener=_open_without_waiting) as file:
                status = os.fstat(file.fileno())
                if not (stat.S_ISREG(status.st_mode) and _is_ours(status) and _is_ours(self.folder.stat())):
                    logger.info("not loading %s: another user could have written it", file.name)
                    return None
                digest, code = file.read(_DIGEST_BYTES), file.read()
        except OSError:
            return None
        return code if digest == _digest(key, code) else None

    def prepare_folder(self) -> None:
        """Raises `OSError` if kernels cannot be kept in it."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not _is_ours(self.folder.stat()):
            raise PermissionError("another user can write to it")
        if not os.access(self.folder, os.W_OK):
            raise PermissionError("it is read-only")

    def write(self, key: str, code: bytes) -> None:
        try:
            self.prepare_folder()
            if self._writes % _WRITES_BETWEEN_TRIMS == 0:
                self._trim()
            self._writes += 1
            descriptor, draft = tempfile.mkstemp(suffix=_SUFFIX, dir=self.folder)
            try:
                with open(descriptor, "wb") as file:
                    file.write(_digest(key, code) + code)
                os.replace(draft, self.folder / (key + _SUFFIX))
            finally:
                Path(draft).unlink(missing_ok=True)
        except OSError as error:
            logger.info("cannot keep kernels in %s: %s", self.folder, error)

    def entries(self) -> list[tuple[Path, os.stat_result]]:
        found = []
        for path in self.folder.glob("*" + _SUFFIX):
            with contextlib.suppress(OSError):  # another process has just removed it
                found.append((path, path.stat()))
        return found

    def _trim(self) -> None:
        """Keep the most recently used entries that fit."""
        kept = 0
        for path, status in sorted(self.entries(), key=lambda entry: entry[1].st_atime, reverse=True):
            kept += status.st_size
            if kept > MAX_BYTES:
                path.unlink(missing_ok=True)


def _digest(key: str, code: bytes) -> bytes:
    return hashlib.blake2b(key.encode() + code, digest_size=_DIGEST_BYTES).digest()


def _is_ours(status: os.stat_result) -> bool:
    if not hasattr(os, "geteuid"):  # Windows has no such bits; its per-user cache folder is private
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _open_without_waiting(path: str, flags: int) -> int:
    """A named pipe under an entry's name would otherwise block for ever."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
