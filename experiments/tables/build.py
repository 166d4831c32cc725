"""Puts each table together from its rows, its pairs and their scores."""

import functools
import logging
from pathlib import Path

import pandas as pd

from common.data import datasets
from common.errors import FusionError
from experiments.baselines import registry
from experiments.tables import (
    catalogue,
    claims,
    figures,
    formats,
    intervals,
    methods,
    msgan_layers,
    overlap,
    pairs,
    retraining,
    scoring,
    timing,
    user_rows,
)
from experiments.tables.catalogue import Part, Table
from experiments.tables.settings import Options

log = logging.getLogger(__name__)


class Builder:
    def __init__(self, flags: Options) -> None:
        self.flags, self.work = flags, Path(flags.work_dir)
        self.cache, self.output = self.work / "cache", flags.destination
        self.submitted = [user_rows.Row.parse(text) for text in flags.row]
        known = [*registry.CLASSICAL, *registry.WEIGHTS, *methods.AVERAGES, *flags.models]
        if unknown := [name for name in flags.only if name not in known]:
            raise FusionError(f"--only={unknown[0]}: no such row; choose from {', '.join(known)}")
        for row in self.submitted:
            if row.name in known:
                raise FusionError(f"--row: {row.name} is taken; give the row another name")
            known.append(row.name)
        self.method = functools.cache(self._method)

    def _method(self, family: str, name: str) -> methods.Method:
        run = None
        if self.flags.retrain:
            run = retraining.trained(family, name, self.work / "retrained", self.flags.train_flag)
        return methods.find(family, name, self.cache, run)

    def _rows(self, table: Table) -> list[methods.Method]:
        models = [x for x in self.flags.models if x in table.models or x not in ("paper", "plus")]
        names = [x for x in dict.fromkeys([*table.rows, *models]) if x in (self.flags.only or [x])]
        return [self.method(table.family, name) for name in names]

    def _parts(self, table: Table) -> list[tuple[Part, list[pairs.Pair]]]:
        parts = [table.parts[0]._replace(data=self.flags.data)] if self.flags.data else table.parts
        return [(x, pairs.load(table.family, x.data, "PSNR" in x.metrics)) for x in parts]

    def _publish(self, name: str, table: Table, measured: pd.DataFrame, notes: list[str]) -> str:
        about = {x.name: (x.source, x.trained_on) for x in self._rows(table)}
        about |= {
            x.name: ("supplied images", "") for x in self.submitted if x.name in measured.index
        }
        first = pd.DataFrame.from_dict(about, orient="index", columns=["source", "trained_on"])
        whole = intervals.beside_the_paper(first.join(measured), name).convert_dtypes()
        return formats.publish(
            whole.reset_index(names="method"), self.output / name, table.title, notes
        )

    def _scored(self, name: str, table: Table) -> str:
        parts, measured, notes = self._parts(table), [], []
        given = [
            {row.name: row.fused(part.data, found, index > 0) for row in self.submitted}
            for index, (part, found) in enumerate(parts)
        ]
        for index, (part, found) in enumerate(parts):
            rows = {x.name: scoring.fused(x, found, self.cache) for x in self._rows(table)}
            rows |= {title: images for title, images in given[index].items() if images}
            if not rows:
                continue
            scores = scoring.scores(rows, found, part.metrics, part.border, self.cache)
            stem = f"{name}_{part.data}" if index else name
            formats.write_csv(self.output / "pairs" / f"{stem}.csv", scores, 6)
            measured.append(intervals.means(scores, f"{part.data}_" if index else ""))
            if (undefined := scores.set_index("method").isna().any(axis=1)).any():
                blank = ", ".join(undefined.index[undefined].unique())
                notes.append(f"A blank for {blank} is a metric that is undefined on some pair.")
            if len(leads := claims.leads(name, scores)):
                formats.write_csv(self.output / "leads" / f"{stem}.csv", leads)
                notes += [] if index else [claims.ranks(leads)]
            figures.draw(self.work / "figures" / stem, rows, found, scores)
        if not measured:
            log.info("%s: has none of the rows in --only", name)
            return ""
        if self.flags.data:
            folder = Path(self.flags.data).resolve().name
            table = table._replace(title=f"{folder}, with the rows and metrics of {name}")
            notes += self._overlaps(table, parts[0][1])
        return self._publish(
            name, table, pd.concat(measured, axis=1), self._caveats(name, parts[0][1]) + notes
        )

    def _overlaps(self, table: Table, found: list[pairs.Pair]) -> list[str]:
        ids = {pair.id for pair in found}
        samples = [
            x
            for x in datasets.load(self.flags.data, "test", pairs.ROLES[table.family])
            if x.id in ids
        ]
        seen = {x.name: overlap.count_seen(samples, x.training_sets) for x in self._rows(table)}
        return [
            f"{row} has {count} of these {len(found)} pairs in its training data, "
            "so its row is not a fair test."
            for row, count in seen.items()
            if count
        ]

    def _caveats(self, name: str, found: list[pairs.Pair]) -> list[str]:
        if self.flags.data:
            return [f"Measured on the {len(found)} pairs in {self.flags.data}."]
        reported = intervals.reported(name)
        if not reported.empty and len(found) < (wanted := reported["pairs"].iloc[0]):
            return [
                f"We have only {len(found)} of the paper's {wanted} pairs, too few to rank methods "
                "by; --data=FOLDER takes the full set."
            ]
        return ["The paper does not list its pairs, so ours differ."] * name.startswith("mjgan")

    def _timed(self, name: str, table: Table) -> str:
        if not (rows := self._rows(table)):
            log.info("%s: has none of the rows in --only", name)
            return ""
        times = timing.seconds(rows, self.flags.timed_pairs, self.cache)
        formats.write_csv(self.output / "pairs" / f"{name}.csv", times, 6)
        note = f"Measured through ONNX Runtime on: {timing.device()}. The paper used an RTX 3070."
        return self._publish(name, table, timing.table(rows, times), [note])

    def _export(self, table: Table) -> str:
        written = []
        for part, found in self._parts(table):
            written.append(Path(self.flags.export_pairs, Path(part.data).name))
            user_rows.export(written[-1], table.family, found)
        return "\n".join(map(str, written))

    def build(self, name: str) -> str:
        """Writes a table, or its pairs, and returns what there is to show of that."""
        if self.flags.export_pairs:
            return self._export(catalogue.SCORED.get(name, catalogue.TIMED))
        if name == "msgan_table1":
            note = "The decoder's inputs are wider than the paper's, which leave out the skips."
            shown = formats.publish(
                msgan_layers.table(), self.output / name, "MsGAN, Table 1", [note]
            )
        elif name == "mjgan_table7":
            shown = self._timed(name, catalogue.TIMED)
        else:
            shown = self._scored(name, catalogue.SCORED[name])
        if shown:
            log.info("Saved in %s: %s.csv, .md and .tex", self.output, name)
        return shown
