"""Runs a fuse command's jobs: one, or many that are shared out, resumed, and survive a failure."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import parallel
from common.cli import ledger
from common.cli.options import option
from common.errors import EXPECTED, FusionError, explain
from common.io import files
from common.result import Job, Result

log = logging.getLogger(__name__)

Plans = Mapping[str, Callable[[], Job]]  # By name. Even finding a job's files can fail.


@dataclass(frozen=True)
class Options:
    """The flags that both fuse commands have."""

    output: str = option("", "The file to write; for a batch, the folder.", short="o")
    model: str = option("plus", "plus, paper or a run folder.")
    align: bool = option(True, "Take the frames as they are: no warping, no exposure matching.")
    overwrite: bool = option(False, "Replace outputs that exist. An input is never replaced.")
    report: str = option("", "Also write this HTML page: sources, result, crops and scores.")
    format: str = option("png", "The type of a batch's results.", ["png", "tif", "jpg", "webp"])
    shard: str = option("", "I/N: do only the I-th of N shares of a batch, I counting from 0.")

    @property
    def reports(self) -> list[Path]:
        if self.report and Path(self.report).suffix.lower() not in (".html", ".htm"):
            raise FusionError(f"--report={self.report}: the name must end in .html")
        return [Path(self.report)] if self.report else []


def _sections(result: Result, flags: Options) -> list[str]:
    """A batch keeps these in place of its results, which would fill the memory."""
    if not flags.report:
        return []
    from common.report import page

    return [page.section(result)]


def _write_report(sections: Sequence[str], flags: Options) -> None:
    if sections:
        from common.report import page

        page.write(Path(flags.report), sections)
        log.info("Report: %s", flags.report)


def run_one(job: Job, flags: Options) -> None:
    if flags.shard:
        raise FusionError("--shard: shares out a batch, and this is a single job")
    files.check_outputs([*job.outputs, *flags.reports], job.inputs, flags.overwrite)
    _write_report(_sections(job.run(), flags), flags)
    print(job.outputs[0])


def _share(names: Sequence[str], shard: str) -> Sequence[str]:
    found = re.fullmatch(r"(\d+)/(\d+)", shard or "0/1")
    if not found or int(found[1]) >= int(found[2]):
        raise FusionError(f"--shard={shard}: must be I/N, with I from 0 to N - 1")
    return names[int(found[1]) :: int(found[2])]


def run_many(
    plans: Plans, flags: Options, settings: Mapping[str, Any], threads: int | None
) -> None:
    """Prints each output as it is written, and names the failures at the end.

    `settings` holds whatever decides a result besides its inputs.
    """
    if Path(flags.output).is_file():
        raise FusionError(f"{flags.output}: is a file, but a batch is written to a folder")
    names, reports = _share(list(plans), flags.shard), flags.reports

    def attempt(name: str) -> tuple[Path, list[str]] | BaseException | None:
        """The output and its part of the report; or the failure; or None if it is done already."""
        try:
            job = plans[name]()
            for path in job.inputs:
                files.check_input(path)
            files.check_outputs(job.outputs, job.inputs, overwrite=True)
            entry = ledger.Entry(job, settings)
            if not flags.overwrite:
                if entry.is_done():
                    return None
                entry.check_replaceable()
        except EXPECTED as error:
            return error
        files.check_outputs(reports, job.inputs, flags.overwrite)  # This stops the whole batch.
        try:
            with entry.recording():
                result = job.run()
            return job.outputs[0], _sections(result, flags)
        except EXPECTED as error:
            return error.with_traceback(None)  # Lets go of the job's images.

    sections, failed, skipped = [], [], 0
    outcomes = parallel.progress(
        parallel.ordered_map(attempt, names, threads), "job", total=len(names)
    )
    for outcome, name in zip(outcomes, names, strict=True):
        if outcome is None:
            skipped += 1
        elif isinstance(outcome, BaseException):
            failed.append(name)
            log.error("error: %s", explain(outcome))
        else:
            sections += outcome[1]
            print(outcome[0], flush=True)
    if skipped:
        log.info("Skipped %d already done.", skipped)
    _write_report(sections, flags)
    if failed:
        raise FusionError(f"{len(failed)} of {len(names) - skipped} failed: {', '.join(failed)}")
