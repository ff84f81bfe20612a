"""Training a sentiment model and shelving it, beside the one in use."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.time import now
from tickmood.history.datasets import datasets
from tickmood.history.files import find_files
from tickmood.history.labelled import read_texts
from tickmood.learn.device import pick_device
from tickmood.learn.loop import History
from tickmood.sentiment.evaluation import Result, evaluate
from tickmood.sentiment.folder import CARD, Model
from tickmood.sentiment.scorer import Scorer, rnn_scorer
from tickmood.sentiment.training import distillation, runs
from tickmood.sentiment.training.card import Provenance, model_card
from tickmood.sentiment.training.corpus import Audit, Corpus, prepare
from tickmood.sentiment.training.recipe import Recipe
from tickmood.sentiment.training.report import training_report
from tickmood.service.home import Home
from tickmood.service.sentiment.active import ROLE, active_scorer, model_source
from tickmood.service.sentiment.data import Columns, fetched_names, labelled_rows

REPORT = "report.html"


@dataclass(frozen=True)
class TrainingData:
    labelled: Sequence[str]  # names of public sets, and files
    columns: Columns | None = None
    until: datetime | None = None  # no text in the user's own files is later; None is now


@dataclass(frozen=True)
class Trained:
    """The new model is on the shelf, and is not in use until `models use` says so."""

    model: str
    previous: str
    folder: Path
    report: Path
    audits: list[Audit]
    results: list[Result]  # of the previous model, the new one and any teacher, on test rows


def train_model(
    home: Home,
    data: TrainingData,
    recipe: Recipe,
    *,
    start_from: str | None = None,
    device: str = "auto",
    on_audit: Callable[[list[Audit]], None] = lambda audits: None,
) -> Trained:
    """After an interruption, the same call carries on from the last finished epoch."""
    chosen = pick_device(device)
    start = Model.read(Path(model_source(home, start_from))) if start_from else None
    corpus = _corpus(home, data, recipe, knows_tone=start is not None)
    on_audit(corpus.audits)
    student, history = runs.train(corpus, recipe, _work(home), chosen, start)
    tasks, until = set(corpus.train["task"]), _last_text(corpus, data, own_texts=False)
    if start is not None:
        tasks |= start.manifest.labels.keys()
        until = max(until, start.manifest.trained_until)
    origin = Provenance(recipe, corpus.audits, _credits(), start=start.name if start else None)
    return _shelve(home, student.model(tasks, until), corpus, history, origin, [])


def distill_model(
    home: Home,
    data: TrainingData,
    unlabelled: Sequence[str],
    recipe: Recipe,
    *,
    device: str = "auto",
    on_audit: Callable[[list[Audit]], None] = lambda audits: None,
) -> Trained:
    """Each of `unlabelled` is a file, folder or pattern, and gives up to `recipe.texts` texts."""
    chosen = pick_device(device)
    pools = [find_files([source]) for source in unlabelled]
    corpus = _corpus(home, data, recipe)
    on_audit(corpus.audits)

    def texts() -> Iterator[list[str]]:
        return ([text for path in pool for text in read_texts(path)] for pool in pools)

    student, history, labeller = distillation.distill(corpus, texts(), recipe, _work(home), chosen)
    tasks = set(corpus.train["task"])
    model = student.model(tasks, _last_text(corpus, data, own_texts=bool(pools)))
    names = ["/".join(Path(source).parts[-2:]) for source in unlabelled]
    origin = Provenance(recipe, corpus.audits, _credits(), unlabelled=names)
    return _shelve(home, model, corpus, history, origin, [labeller.scorer("stance" in tasks)])


def _corpus(home: Home, data: TrainingData, recipe: Recipe, knows_tone: bool = False) -> Corpus:
    rows = labelled_rows(home, data.labelled, data.columns)
    # A part of a set adds nothing to the whole of it, but is still tested on.
    named = set(rows["source"])
    rows = rows.filter(
        ~pl.col("source").is_in([n for n, d in datasets().items() if d.part_of in named])
    )
    others = [name for name in fetched_names(home) if name not in set(rows["source"])]
    tests = labelled_rows(home, others) if others else None
    corpus = prepare(rows, tests, recipe.validation, recipe.seed)
    if "tone" not in corpus.train["task"] and not knows_tone:
        raise TickmoodError(
            "All these labels are stances; add a set of tones, or pass --start-from shipped."
        )
    return corpus


def _shelve(
    home: Home,
    model: Model,
    corpus: Corpus,
    history: History,
    origin: Provenance,
    teachers: list[Scorer],
) -> Trained:
    previous, new = active_scorer(home), rnn_scorer(model)
    test = corpus.test.filter(pl.col("text") != "")
    own = evaluate(new, test)
    results = [*evaluate(previous, test), *own, *(r for t in teachers for r in evaluate(t, test))]
    held = corpus.validation.filter(pl.col("target").is_null()).with_columns(source="task")
    if not any(shelved.name == model.name for shelved in home.models.list(ROLE)):
        with tempfile.TemporaryDirectory(dir=_work(home)) as draft:
            model.write(Path(draft))
            Path(draft, CARD).write_text(model_card(model, origin, own), "utf-8")
            page = training_report(model.name, corpus, history, evaluate(new, held), results)
            Path(draft, REPORT).write_text(page, "utf-8")
            facts = {
                "data": [audit.source for audit in corpus.audits],
                "validation_accuracy": round(history.best.validation["accuracy"], 4),
            }
            home.models.add(ROLE, Path(draft), facts, model.name)
    folder = home.models.folder(model.name)
    return Trained(model.name, previous.name, folder, folder / REPORT, corpus.audits, results)


def _last_text(corpus: Corpus, data: TrainingData, own_texts: bool) -> datetime:
    public = [datasets()[audit.source] for audit in corpus.audits if audit.source in datasets()]
    times = [datetime(found.last_year + 1, 1, 1, tzinfo=UTC) for found in public]
    if own_texts or len(public) < len(corpus.audits):
        times.append(data.until or now())
    return max(times)


def _credits() -> dict[str, tuple[str, str]]:
    return {name: (found.about, found.licence) for name, found in datasets().items()}


def _work(home: Home) -> Path:
    (home.path / "training").mkdir(exist_ok=True)
    return home.path / "training"
