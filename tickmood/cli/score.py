from pathlib import Path
from typing import Annotated

import typer

from tickmood.cli.options import HomeOption, JsonOption, open_home, print_json, print_table
from tickmood.core.errors import TickmoodError

app = typer.Typer()

ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="MODEL",
        help='A name from `models list`, "shipped", a folder or a Hugging Face classifier. '
        "Default: the model in use.",
    ),
]


@app.command()
def score(
    texts: Annotated[list[str] | None, typer.Argument(metavar="TEXT...")] = None,
    source: Annotated[
        Path | None, typer.Option("--input", help="A CSV, JSON, parquet, xlsx or text file.")
    ] = None,
    column: Annotated[str | None, typer.Option(help="The file's column of texts.")] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="A .csv, .tsv, .parquet or .jsonl file.")
    ] = None,
    model: ModelOption = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Score texts, or a file of them, from -1 to 1.

    The score is P(positive) - P(negative). Put -- before a text that starts with a minus.
    """
    from tickmood.service.sentiment.scoring import score_by_asset, score_file, score_texts

    if bool(texts) == bool(source) or bool(source) != bool(output):
        raise TickmoodError("Give texts to score, or else --input FILE and -o FILE.")
    opened = open_home(home)
    if source and output:
        rows = score_file(opened, source, output, column, model)
        if as_json:
            print_json({"rows": rows, "output": output})
        else:
            typer.echo(f"Scored {rows:,} texts into {output}")
        return
    results = score_texts(opened, texts or [], model).with_row_index("row").to_dicts()
    assets: dict[int, list[dict[str, object]]] = {}
    for asset in score_by_asset(opened, texts or [], model).to_dicts():
        assets.setdefault(asset.pop("row"), []).append(asset)
    lines = []
    for result in results:
        named = assets.get(result.pop("row"), [])
        if as_json:
            print_json(result | {"assets": named})
        lines.append(_line(result, result["text"]))
        lines += [_line(asset, f"↳ {asset['symbol']}") for asset in named if len(named) > 1]
    if not as_json:
        print_table(("label", "score", "positive", "neutral", "negative", "text"), lines)


def _line(result: dict[str, object], text: str) -> tuple[object, ...]:
    chances = (f"{result[tone]:.2f}" for tone in ("positive", "neutral", "negative"))
    return result["label"], f"{result['score']:+.2f}", *chances, text
