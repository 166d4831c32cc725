"""Puts each table together from its rows, its pairs and their scores."""

import functools
import logging
from pathlib import Path

import pandas as pd

from common import metrics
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
    records,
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
        known = [*registry.CLASSICAL, *registry.FLAG_FILES, *methods.AVERAGES, *flags.models]
        if unknown := [name for name in flags.only if name not in known]:
            raise FusionError(f"--only={unknown[0]}: no such row; choose from {', '.join(known)}")
        for row in self.submitted:
            if row.name in known:
                raise FusionError(f"--row: {row.name} is taken; give the row another name")
            known.append(row.name)
        self.is_altered = bool(flags.data or flags.metrics)
        self.method = functools.cache(self._method)

    def _method(self, family: str, name: str, seed: int) -> methods.Method:
        run, folder = None, self.work / "retrained"
        if self.flags.retrain:
            run = retraining.trained(family, name, seed, folder, self.flags.train_flag)
        return methods.find(family, name, self.cache, run, seed)

    def _rows(self, table: Table, seed: int = 0) -> list[methods.Method]:
        """A record has no scores for other pairs or metrics, so its row is then left out."""
        models = [x for x in self.flags.models if x in table.models or x not in ("paper", "plus")]
        names = [x for x in dict.fromkeys([*table.rows, *models]) if x in (self.flags.only or [x])]
        found = [self.method(table.family, name, seed) for name in names]
        return [x for x in found if not (x.record and self.is_altered)]

    def _parts(self, table: Table) -> list[tuple[Part, list[pairs.Pair]]]:
        parts = [table.parts[0]._replace(data=self.flags.data)] if self.flags.data else table.parts
        if self.flags.metrics:
            parts = [parts[0]._replace(metrics=self.flags.metrics)]
        return [(x, pairs.load(table.family, x.data, x.needs_truth)) for x in parts]

    def _publish(
        self,
        name: str,
        table: Table,
        measured: pd.DataFrame,
        better: dict[str, bool],
        notes: list[str],
    ) -> str:
        about = {x.name: (x.source, x.trained_on, x.schedule) for x in self._rows(table)}
        about |= {
            x.name: ("supplied images", "", "") for x in self.submitted if x.name in measured.index
        }
        columns = ["source", "trained_on", "schedule"]
        whole = pd.DataFrame.from_dict(about, orient="index", columns=columns).join(measured)
        if not self.flags.metrics:  # Other evaluators give the paper's names to other things.
            whole = intervals.beside_the_paper(whole, name)
        whole = whole.convert_dtypes().reset_index(names="method")
        return formats.publish(
            whole, self.output / name, table.title, better, notes, self.flags.against
        )

    def _scores(
        self, table: Table, part: Part, found: list[pairs.Pair], given: dict[str, scoring.Fused]
    ) -> tuple[dict[str, scoring.Fused], pd.DataFrame]:
        """The first seed's fused images, and the scores of every seed, measured or recorded."""
        fused, lines = [], []
        for seed in range(table.seeds):
            runs = self._rows(table, seed)
            rows = {x.name: scoring.fused(x, found, self.cache) for x in runs if not x.record}
            fused.append(rows if seed else rows | given)
            own = [records.scores(x.record, x.name, part.data) for x in runs if x.record]
            if fused[-1]:
                own.append(scoring.scores(fused[-1], found, part.metrics, part.border, self.cache))
            lines += [x.assign(seed=seed) if table.seeds > 1 else x for x in own]
        if not lines:
            return {}, pd.DataFrame()
        order = [*(x.name for x in self._rows(table)), *given]
        scores = pd.concat(lines).sort_values(
            "method", key=lambda x: x.map(order.index), kind="stable", ignore_index=True
        )
        return fused[0], scores

    def _scored(self, name: str, table: Table) -> str:
        self._check_against(table)
        parts, measured, notes = self._parts(table), [], []
        better: dict[str, bool] = {}
        given = [
            {row.name: row.fused(part.data, found, index > 0) for row in self.submitted}
            for index, (part, found) in enumerate(parts)
        ]
        for index, (part, found) in enumerate(parts):
            supplied = {title: images for title, images in given[index].items() if images}
            rows, scores = self._scores(table, part, found, supplied)
            if scores.empty:
                continue
            stem = f"{name}_{part.data}" if index else name
            formats.write_csv(self.output / "pairs" / f"{stem}.csv", scores, 6)
            prefix = f"{part.data}_" if index else ""
            measured.append(intervals.means(scores, prefix, self.flags.against))
            better |= metrics.directions(part.metrics)
            if (undefined := scores.set_index("method").isna().any(axis=1)).any():
                blank = ", ".join(undefined.index[undefined].unique())
                notes.append(f"A blank for {blank} is a metric that is undefined on some pair.")
            if not self.flags.metrics and len(leads := claims.leads(name, scores)):
                formats.write_csv(self.output / "leads" / f"{stem}.csv", leads)
                notes += [claims.ranks(leads)] if not index and leads["lead_paper"].any() else []
            if rows:
                drawn = scores[scores["method"].isin(rows)].drop_duplicates(["method", "pair"])
                drawn = drawn.drop(columns="seed", errors="ignore")
                figures.draw(self.work / "figures" / stem, rows, found, drawn)
        if not measured:
            log.info("%s: has none of the rows in --only", name)
            return ""
        if self.flags.data:
            folder = Path(self.flags.data).resolve().name
            table = table._replace(title=f"{folder}, with the rows and metrics of {name}")
        notes += self._overlaps(name, table, *parts[0])
        if "seeds" in measured[0] and (seeds := measured[0]["seeds"].max()) > 1:
            notes.append(f"Each row is the mean of {seeds} seeds, which its intervals cover.")
        notes += metrics.evaluator_notes(parts[0][0].metrics)
        notes = self._caveats(name, parts[0][1]) + notes
        return self._publish(name, table, pd.concat(measured, axis=1), better, notes)

    def _check_against(self, table: Table) -> None:
        names = [x.name for x in self._rows(table)] + [x.name for x in self.submitted]
        if self.flags.against and self.flags.against not in names:
            raise FusionError(f"--against={self.flags.against}: choose from {', '.join(names)}")
        if self.flags.against and table.seeds > 1:
            raise FusionError("--against: takes no account of seeds; this table's leads/ file does")

    def _overlaps(self, name: str, table: Table, part: Part, found: list[pairs.Pair]) -> list[str]:
        is_split = name in catalogue.SCORED and not self.flags.data  # No named set overlaps those.
        suspects = {
            x.name: [
                own for own in x.training_sets if not (is_split and own in datasets.manifest())
            ]
            for x in self._rows(table)
        }
        if not any(suspects.values()):
            return []
        ids = {pair.id for pair in found}
        samples = [
            x for x in datasets.load(part.data, "test", pairs.ROLES[table.family]) if x.id in ids
        ]
        seen = {row: overlap.count_seen(samples, sets) for row, sets in suspects.items()}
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
        lower = dict.fromkeys(["parameters_K", *(f"{x}_s" for x in timing.SETS)], False)
        return self._publish(name, table, timing.table(rows, times), lower, [note])

    def _export(self, table: Table) -> str:
        written = []
        for part, found in self._parts(table):
            written.append(Path(self.flags.export_pairs, Path(part.data).name))
            user_rows.export(written[-1], table.family, found)
        return "\n".join(map(str, written))

    def build(self, name: str) -> str:
        """Writes a table, or its pairs, and returns what there is to show of that."""
        scored = catalogue.SCORED | catalogue.LISTS
        if self.flags.export_pairs:
            return self._export(scored.get(name, catalogue.TIMED))
        if name == "msgan_table1":
            note = "The decoder's inputs are wider than the paper's, which leave out the skips."
            shown = formats.publish(
                msgan_layers.table(), self.output / name, "MsGAN, Table 1", {}, [note]
            )
        elif name == "mjgan_table7":
            shown = self._timed(name, catalogue.TIMED)
        else:
            shown = self._scored(
                name, scored[name]._replace(seeds=self.flags.seeds or scored[name].seeds)
            )
        if shown:
            log.info("Saved in %s: %s.csv, .md and .tex", self.output, name)
        return shown
