"""What the command line and the ini file ask for."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from . import record_file


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("gpuflight")
    flags = {
        "--gpuflight": "run under gpuflight, and fail tests that break their gpu_budget marker or "
        "do more GPU work than gpuflight-tests.json records",
        "--gpuflight-record": "run under gpuflight, and write each test's GPU work to "
        "gpuflight-tests.json",
        "--gpuflight-no-rerun": "never run a test a second time to leave out first-use work",
        "--gpuflight-no-github": "no annotations or step summary under GitHub Actions",
    }
    for flag, words in flags.items():
        group.addoption(flag, action="store_true", help=words)
    parser.addini(
        "gpuflight_file",
        "the record of each test's GPU work, relative to the root folder",
        default="gpuflight-tests.json",
    )


def needs_observing(options: Any) -> bool:
    return bool(options.gpuflight or options.gpuflight_record)


@dataclass(frozen=True)
class Settings:
    checking: bool
    recording: bool
    reruns: bool
    github: bool
    path: Path
    record: dict[str, record_file.Entry] | None  # as it was at the start; None without a file

    @property
    def uses_record(self) -> bool:
        return self.recording or self.record is not None


def read_settings(config: pytest.Config) -> Settings:
    options = config.option
    path = config.rootpath / config.getini("gpuflight_file")
    record = record_file.load(path) if needs_observing(options) else None
    if options.gpuflight_record:
        record_file.check_writable(path)
    return Settings(
        checking=needs_observing(options),
        recording=options.gpuflight_record,
        reruns=not options.gpuflight_no_rerun,
        github=not options.gpuflight_no_github,
        path=path,
        record=record,
    )
