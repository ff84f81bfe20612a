from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from tickmood.cli.options import (
    FromOption,
    HomeOption,
    JsonOption,
    ToOption,
    open_home,
    optional,
    print_json,
    print_table,
)
from tickmood.cli.score import ModelOption
from tickmood.core.errors import TickmoodError

if TYPE_CHECKING:
    from tickmood.sentiment.evaluation import Result
    from tickmood.sentiment.training.corpus import Audit
    from tickmood.service.sentiment.data import Columns
    from tickmood.service.sentiment.training import Trained

app = typer.Typer(name="sentiment", help="Train and test the text model.", no_args_is_help=True)

Sources = Annotated[
    list[str] | None,
    typer.Argument(metavar="[DATA]...", help="Names from `data list`, and your labelled files."),
]
TextColumn = Annotated[str | None, typer.Option("--column", help="Your files' column of texts.")]
LabelColumn = Annotated[str | None, typer.Option(help="Your files' column of labels.")]
Labels = Annotated[
    str | None, typer.Option(help="What your labels mean, as in 0=negative,1=neutral,2=positive.")
]
Until = Annotated[
    str | None, typer.Option(metavar="TIME", help="No text in your files is later. Default: now.")
]
Generated = Annotated[
    int | None, typer.Option(help="Model-labelled phrases of slang and negation to add.")
]
Cell = Annotated[str | None, typer.Option(help="rnn, gru or lstm.")]
Layers = Annotated[int | None, typer.Option(help="Recurrent layers.")]
Width = Annotated[int | None, typer.Option(help="Units in a layer, in each direction.")]
Dimensions = Annotated[int | None, typer.Option(help="Embeddings are reduced to this many.")]
Embeddings = Annotated[
    str | None, typer.Option(help="A hub model, its folder, or a GloVe or word2vec text file.")
]
Freeze = Annotated[bool, typer.Option("--freeze-embeddings", help="Do not tune the embeddings.")]
Epochs = Annotated[int | None, typer.Option(help="Passes over the data; the best one is kept.")]
Batch = Annotated[int | None, typer.Option(help="Texts in a step.")]
Rate = Annotated[float | None, typer.Option(help="AdamW's peak learning rate.")]
Validation = Annotated[float | None, typer.Option(help="The share of rows that picks the epoch.")]
Seed = Annotated[int | None, typer.Option(help="The same seed gives the same model.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]


@app.command()
def train(
    context: typer.Context,
    sources: Sources = None,
    start_from: Annotated[
        str | None, typer.Option(metavar="MODEL", help='Train "shipped" or another model further.')
    ] = None,
    preset: Annotated[str | None, typer.Option(help="standard or classic.")] = None,
    generated: Generated = None,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    labels: Labels = None,
    until: Until = None,
    cell: Cell = None,
    layers: Layers = None,
    width: Width = None,
    dimensions: Dimensions = None,
    embeddings: Embeddings = None,
    freeze_embeddings: Freeze = False,
    epochs: Epochs = None,
    batch: Batch = None,
    learning_rate: Rate = None,
    validation: Validation = None,
    seed: Seed = None,
    device: Device = "auto",
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Train a model, on phrasebank and fiqa by default. Run it again to resume."""
    from tickmood.core.time import parse_time
    from tickmood.sentiment.training.recipe import SHAPING, recipe

    if start_from and (fixed := [n for n in (*SHAPING, "preset") if context.params.get(n)]):
        raise TickmoodError(f"--start-from keeps that model's network; leave out --{fixed[0]}.")
    chosen = recipe("retrain" if start_from else preset or "standard", **_settings(context))
    from tickmood.service.sentiment.training import TrainingData, train_model

    columns = _columns(text_column, label_column, labels)
    data = TrainingData(sources or ["phrasebank", "fiqa"], columns, optional(parse_time, until))
    trained = train_model(
        open_home(home), data, chosen, start_from=start_from, device=device, on_audit=_show_audits
    )
    _show_trained(trained, as_json)


@app.command()
def distill(
    context: typer.Context,
    sources: Sources = None,
    unlabelled: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATH", help="Posts or speeches for the teacher to label. Repeatable."
        ),
    ] = None,
    teacher: Annotated[str | None, typer.Option(help="A hub encoder, or its folder.")] = None,
    teacher_epochs: Annotated[int | None, typer.Option(help="Passes of fine-tuning.")] = None,
    teacher_rate: Annotated[float | None, typer.Option(help="Its peak learning rate.")] = None,
    texts: Annotated[int | None, typer.Option(help="Texts to take from each --unlabelled.")] = None,
    augmented: Annotated[int | None, typer.Option(help="Variations of labelled texts.")] = None,
    generated: Generated = None,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    labels: Labels = None,
    until: Until = None,
    cell: Cell = None,
    layers: Layers = None,
    width: Width = None,
    dimensions: Dimensions = None,
    embeddings: Embeddings = None,
    freeze_embeddings: Freeze = False,
    epochs: Epochs = None,
    batch: Batch = None,
    learning_rate: Rate = None,
    validation: Validation = None,
    seed: Seed = None,
    device: Device = "auto",
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Fine-tune a transformer, then train a model on its labels. Run it again to resume."""
    from tickmood.core.time import parse_time
    from tickmood.sentiment.training.recipe import recipe

    chosen = recipe("distill", **_settings(context))
    from tickmood.service.sentiment.training import TrainingData, distill_model

    columns = _columns(text_column, label_column, labels)
    data = TrainingData(sources or ["all"], columns, optional(parse_time, until))
    trained = distill_model(
        open_home(home), data, unlabelled or [], chosen, device=device, on_audit=_show_audits
    )
    _show_trained(trained, as_json)


@app.command()
def evaluate(
    sources: Sources = None,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", metavar="MODEL", help="Repeat it to compare. Default: in use."),
    ] = None,
    held_out: Annotated[
        bool, typer.Option("--held-out", help="Only the fifth of a file that training leaves out.")
    ] = False,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    labels: Labels = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Accuracy and F1 on public test splits, or on your files."""
    from tickmood.service.sentiment.comparison import evaluate_models

    columns = _columns(text_column, label_column, labels)
    results = evaluate_models(
        open_home(home), sources or [], models or [None], columns=columns, held_out=held_out
    )
    if as_json:
        print_json({"results": results})
    else:
        _show_results(results)


@app.command()
def rescore(
    model: ModelOption = None,
    start: FromOption = None,
    end: ToOption = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Score the stored texts again, into the table `rescores`."""
    from tickmood.core.time import parse_time
    from tickmood.service.sentiment import rescoring

    span = optional(parse_time, start), optional(parse_time, end)
    done = rescoring.rescore(open_home(home), model, *span)
    if as_json:
        print_json(done)
    else:
        typer.echo(
            f"{done.model} rescored {done.rescored:,} rows and gave {done.changed:,} of them "
            f"another label; {done.already_done:,} were done already."
        )


def _settings(context: typer.Context) -> dict[str, object]:
    """The options that are named after a field of the recipe."""
    from tickmood.sentiment.training.recipe import Recipe

    return {name: context.params.get(name) for name in Recipe.__struct_fields__}


def _columns(text: str | None, label: str | None, labels: str | None) -> "Columns":
    from tickmood.history.labelled import parse_mapping
    from tickmood.service.sentiment.data import Columns

    return Columns(text, label, optional(parse_mapping, labels))


def _show_audits(audits: Sequence["Audit"]) -> None:
    for a in audits:
        typer.echo(
            f"{a.source}: {a.train:,} rows to train on, {a.validation:,} to validate on and "
            f"{a.test:,} to test on. Left out: {a.empty:,} empty, {a.duplicates:,} duplicates, "
            f"{a.overlap:,} that overlap a test set, {a.conflicts:,} with conflicting labels.",
            err=True,
        )


def _show_results(results: Sequence["Result"]) -> None:
    sets = list(dict.fromkeys(result.set for result in results))
    rows = (
        (
            r.set,
            r.rows,
            r.model,
            *(f"{x:.3f}" for x in (r.accuracy, r.macro_f1, r.weighted_f1, r.majority)),
        )
        for r in sorted(results, key=lambda result: sets.index(result.set))
    )
    print_table(("set", "rows", "model", "accuracy", "macro F1", "weighted F1", "majority"), rows)


def _show_trained(trained: "Trained", as_json: bool) -> None:
    if as_json:
        print_json(trained)
        return
    _show_results(trained.results)
    typer.echo(
        f"\nReport: {trained.report}\n{trained.previous} is still in use; to switch, run: "
        f"tickmood models use {trained.model}"
    )
