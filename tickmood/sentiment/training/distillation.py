"""A fine-tuned transformer labels far more text than people did, and the RNN learns from that."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import polars as pl
import torch
from torch import Tensor

from tickmood.core.time import EPOCH
from tickmood.learn.checkpoint import Checkpoint
from tickmood.learn.loop import History
from tickmood.learn.progress import progress_bar
from tickmood.sentiment.folder import Floats
from tickmood.sentiment.scorer import NEUTRAL, Scorer, rnn_scorer
from tickmood.sentiment.training import runs
from tickmood.sentiment.training.corpus import Corpus
from tickmood.sentiment.training.embeddings import reduced
from tickmood.sentiment.training.phrases import generated_phrases
from tickmood.sentiment.training.recipe import Recipe
from tickmood.sentiment.training.student import Lessons, Student
from tickmood.sentiment.training.targets import answered, by_task, label_targets, repeats
from tickmood.sentiment.training.teacher import Teacher
from tickmood.sentiment.training.transfer import POLICY, pick_unlabelled
from tickmood.sentiment.training.variations import nearest_words, variations
from tickmood.sentiment.training.vocabulary import tokens_of

_CHUNK = 8192  # texts labelled between two saves
_STATE_DIMENSIONS = 64
_PEOPLES_SHARE = 0.5  # of a labelled row's target; the rest is the teacher's
_OFF_POLICY_WEIGHT = 0.05


@dataclass(frozen=True)
class Labeller:
    """A trained teacher, whose readings are kept in `folder` because they take so long."""

    teacher: Teacher
    folder: Path

    def read(self, words: Sequence[str], progress: str | None = None) -> tuple[Tensor, Tensor]:
        """Probabilities and pooled states."""
        parts = []
        with progress_bar(progress) as show:
            for start in range(0, len(words), _CHUNK):
                chunk = list(words[start : start + _CHUNK])
                path = self.folder / f"labels-{runs.fingerprint(chunk)}.safetensors"
                if not path.exists():
                    outputs = self.teacher.read(chunk).half()
                    Checkpoint({"teacher": {"outputs": outputs}}, {}).write(path)
                parts.append(Checkpoint.read(path).tensors["teacher"]["outputs"])
                show((start + len(chunk)) / len(words), f"{start + len(chunk):,} texts")
        outputs = torch.cat(parts).float()
        return by_task(outputs[:, :6]).softmax(2).flatten(1), outputs[:, 6:]

    def scorer(self, has_stance: bool) -> Scorer:
        def probabilities(words: Iterable[str]) -> Floats:
            return self.read(list(words))[0].numpy()

        return Scorer("teacher", None, has_stance, probabilities)


def distill(
    corpus: Corpus,
    unlabelled: Iterable[Sequence[str]],
    recipe: Recipe,
    work: Path,
    device: torch.device,
) -> tuple[Student, History, Labeller]:
    """Each step leaves its result in `work`, so the same call carries on after an interruption."""
    transfer = transfer_texts(corpus, unlabelled, recipe, work, device)
    phrases = corpus.unseen(generated_phrases(recipe.generated, recipe.seed))
    words = pl.concat([rows["words"] for rows in (corpus.train, transfer, phrases)]).to_list()
    torch.manual_seed(recipe.seed)
    tokenizer, pretrained = runs.vocabulary(words, recipe)
    labeller = trained_teacher(corpus, recipe, work, device)
    # Each pretrained vector also gets what the teacher makes of that word alone.
    alone = labeller.read([token.removeprefix("##") for token in tokens_of(tokenizer)], "Words")[1]
    vectors = torch.cat([reduced(pretrained), reduced(alone, _STATE_DIMENSIONS)], 1)
    lessons = _lessons(labeller, corpus.train, transfer, phrases)
    torch.manual_seed(recipe.seed)
    student = runs.new_student(tokenizer, vectors, recipe, device)
    return student, runs.teach(student, lessons, corpus, recipe, work), labeller


def trained_teacher(corpus: Corpus, recipe: Recipe, work: Path, device: torch.device) -> Labeller:
    phrases = corpus.unseen(generated_phrases(recipe.generated // 4, recipe.seed))
    rows = pl.concat([corpus.train, phrases], how="diagonal")
    settings = recipe.teacher_epochs, recipe.teacher_rate, recipe.seed
    taught = rows.select("words", "task", "label").rows()
    folder = work / f"teacher-{runs.fingerprint(recipe.teacher, settings, taught)}"
    torch.manual_seed(recipe.seed)
    teacher = Teacher(recipe.teacher, frozen_share=1 / 3).to(device)
    teacher.learn(rows, *settings, folder / "teacher.safetensors")
    return Labeller(teacher, folder)


def transfer_texts(
    corpus: Corpus,
    unlabelled: Iterable[Sequence[str]],
    recipe: Recipe,
    work: Path,
    device: torch.device,
) -> pl.DataFrame:
    """Rows of `words` and `task` for the teacher to label. None duplicates a held-out text."""
    tokenizer, vectors = runs.vocabulary(corpus.train["words"].to_list(), recipe)
    neighbours = nearest_words(tokens_of(tokenizer), vectors)
    parts = [corpus.unseen(variations(corpus.train, recipe.augmented, neighbours, recipe.seed))]
    scout = None
    for texts in unlabelled:
        picked_from = list(texts), corpus.train["words"].to_list(), corpus.test["words"].to_list()
        path = work / f"picked-{runs.fingerprint(picked_from, recipe.texts, recipe.seed)}.parquet"
        if not path.exists():
            scout = scout or _scout(corpus, recipe, work, device)
            picked = pick_unlabelled(texts, recipe.texts, corpus, scout, recipe.seed)
            picked.write_parquet(path.with_suffix(".partial"))
            path.with_suffix(".partial").replace(path)
        parts.append(pl.read_parquet(path))
    rows = pl.concat([part.select("words", "task") for part in parts])
    fresh = pl.col("words").is_first_distinct() & ~pl.col("words").is_in(
        corpus.train["words"].implode()
    )
    return rows.filter(fresh & (pl.col("words") != "")).sample(
        fraction=1, shuffle=True, seed=recipe.seed
    )


def _scout(corpus: Corpus, recipe: Recipe, work: Path, device: torch.device) -> Scorer:
    """A quick, small model, whose doubts say which texts are worth the teacher's time."""
    quick = msgspec.structs.replace(
        Recipe(width=64, dimensions=64, epochs=2, learning_rate=4e-3),
        embeddings=recipe.embeddings,
        seed=recipe.seed,
    )
    student, _ = runs.train(corpus, quick, work, device)
    return rnn_scorer(student.model(set(), EPOCH), "cpu")


def _lessons(
    labeller: Labeller, labelled: pl.DataFrame, transfer: pl.DataFrame, phrases: pl.DataFrame
) -> Lessons:
    read = pl.concat([labelled.select("words", "task"), transfer])
    targets, states = labeller.read(read["words"].to_list(), "Labelling")
    asked = torch.tensor((read["task"] == "stance").to_list())
    off_policy = torch.tensor((~read["words"].str.contains(POLICY)).to_list())
    targets[~asked & off_policy, 3:] = torch.from_numpy(NEUTRAL[3:])
    targets[~asked, 3:] *= _OFF_POLICY_WEIGHT
    peoples = label_targets(labelled)
    targets[: labelled.height].lerp_(peoples, answered(peoples) * _PEOPLES_SHARE)
    states = reduced(states, _STATE_DIMENSIONS)
    once = torch.ones(transfer.height + phrases.height, dtype=torch.int64)
    return Lessons(
        read["words"].to_list() + phrases["words"].to_list(),
        torch.cat([targets, label_targets(phrases) * 0.94 + torch.tensor([0.02] * 3 + [0] * 3)]),
        torch.cat([repeats(labelled), once]),
        torch.cat([states, torch.zeros(phrases.height, states.shape[1])]),
    )
