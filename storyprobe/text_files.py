"""Reads users' UTF-8 text files, with size limits."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from storyprobe_collectors.errors import UserError

MB = 1024 * 1024


def check_size(path: Path, max_mb: int) -> None:
    if not path.is_file():
        raise UserError(f"{path}: no such file.")
    if (byte_count := path.stat().st_size) > max_mb * MB:
        raise UserError(f"{path}: {byte_count:,} bytes exceeds the limit of {max_mb:,} MB.")


def read_text(path: Path, max_mb: int) -> str:
    check_size(path, max_mb)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line_number}: not UTF-8 text. Save as UTF-8.") from None


def read_lines(path: Path, max_mb: int) -> Iterator[str]:
    check_size(path, max_mb)
    if path.suffix.lower() == ".gz":
        yield from _read_gzip_lines(path, max_mb)
        return
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from file
    except UnicodeDecodeError:
        read_text(path, max_mb)  # Raises an error with the line number.
        raise


def _read_gzip_lines(path: Path, max_mb: int) -> Iterator[str]:
    remaining_chars = max_mb * MB
    try:
        with gzip.open(path, "rt", encoding="utf-8-sig") as file:
            while line := file.readline(remaining_chars + 1):
                remaining_chars -= len(line)
                if remaining_chars < 0:
                    raise UserError(f"{path}: exceeds {max_mb:,} MB when decompressed.")
                yield line
    except (gzip.BadGzipFile, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise UserError(f"{path}: not a complete gzip file of UTF-8 text ({error}).") from None
