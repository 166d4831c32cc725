"""Many jobs from one command: shared out, skipped when done, and not stopped by one that fails."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from common import parallel
from common.cli import options
from common.cli.options import option
from common.errors import EXPECTED, FusionError, explain
from common.io import files

Item = TypeVar("Item")


@dataclass(frozen=True)
class Options:
    """The flags that both fuse commands have."""

    output: str = option("", "The file to write; for a batch, the folder.")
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

    def check_single(self, outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
        """What must hold before a job that is not part of a batch begins."""
        if self.shard:
            raise FusionError("--shard: shares out a batch, and this is a single job")
        files.check_outputs([*outputs, *self.reports], inputs, self.overwrite)

    def write_report(self, sections: Sequence[str]) -> None:
        if self.report and sections:
            from common import report

            report.write(Path(self.report), sections)
            options.note(f"Report: {self.report}")


@dataclass(frozen=True)
class Job:
    name: str
    output: Path
    inputs: Sequence[Path]
    run: Callable[[], str]  # Writes the output, and returns its section of the report.


def progress(items: Iterable[Item], total: int, unit: str) -> Iterable[Item]:
    from tqdm import tqdm  # Imported late: a single pair has no bar, and should not wait for one.

    return tqdm(items, total=total, unit=unit, delay=1)


def _share(jobs: Sequence[Job], shard: str) -> Sequence[Job]:
    found = re.fullmatch(r"(\d+)/(\d+)", shard or "0/1")
    if not found or int(found[1]) >= int(found[2]):
        raise FusionError(f"--shard={shard}: must be I/N, with I from 0 to N - 1")
    return jobs[int(found[1]) :: int(found[2])]


def run(jobs: Sequence[Job], flags: Options, threads: int | None) -> None:
    """Prints each output as it is written, and names the failures at the end."""
    if Path(flags.output).is_file():
        raise FusionError(f"{flags.output}: is a file, but a batch is written to a folder")
    jobs = _share(jobs, flags.shard)
    for job in jobs:
        files.check_not_input(job.output, job.inputs)
    wanted = [job for job in jobs if flags.overwrite or not job.output.exists()]
    files.check_outputs(flags.reports if wanted else [], [], flags.overwrite)
    if len(wanted) < len(jobs):
        options.note(f"Skipping {len(jobs) - len(wanted)} already done.")

    def attempt(job: Job) -> tuple[Job, str | BaseException]:
        try:
            return job, job.run()
        except EXPECTED as error:
            return job, error

    results, failed = [], []
    for job, result in progress(parallel.ahead(attempt, wanted, threads), len(wanted), "job"):
        if isinstance(result, BaseException):
            failed.append(job.name)
            options.note(f"error: {explain(result)}")
        else:
            results.append(result)
            print(job.output, flush=True)
    flags.write_report(results)
    if failed:
        raise FusionError(f"{len(failed)} of {len(wanted)} failed: {', '.join(failed)}")
