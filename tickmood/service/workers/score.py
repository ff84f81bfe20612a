"""The score worker: posts are screened and scored, and deletions retract and queue erasure."""

from typing import ClassVar

import polars as pl

from tickmood.bus.interface import Topic
from tickmood.core.events import Deletion, Post
from tickmood.core.schemas import POSTS, SCORES, conform
from tickmood.service.home import Home
from tickmood.service.scoring import TextPipeline
from tickmood.service.workers.batch import Batch
from tickmood.store.table import Table
from tickmood.store.unseen import unseen_posts


class ScoreStage:
    name: ClassVar[str] = "score"
    topic: ClassVar[Topic] = "texts"
    accepts: ClassVar[tuple[type, ...]] = (Post, Deletion)

    def __init__(self, home: Home, alone: bool) -> None:
        self._home, self._alone = home, alone
        self.table = home.tables.scores
        self.side_tables: tuple[Table, ...] = ()
        self._pipeline = TextPipeline(home)

    def rows(self, batch: Batch) -> dict[Table, pl.DataFrame]:
        rows = []
        if batch.has(Deletion):
            rows.append(self._deletions(batch.frame(Deletion, POSTS)))
        if batch.has(Post):
            if not self._alone:
                self._pipeline.learn_from_others()
            rows.append(self._scores(batch.frame(Post, POSTS)))
        return {self.table: pl.concat(conform(frame, SCORES) for frame in rows)} if rows else {}

    def _scores(self, posts: pl.DataFrame) -> pl.DataFrame:
        posts = posts.with_columns(key=self._home.digest.within(posts["source"], posts["id"]))
        posts = unseen_posts(self.table, posts).sort("known_at", "seq")
        order = posts.select("key", "seq").unique("key", keep="first")
        return self._pipeline.process(posts).join(order, "key", "left", maintain_order="left")

    def _deletions(self, deletions: pl.DataFrame) -> pl.DataFrame:
        within, sources = self._home.digest.within, deletions["source"]
        posts = deletions.with_columns(retracts=within(sources, deletions["id"]))
        accounts = within(sources, deletions["author"]).filter(deletions["id"].is_null())
        self._home.catalog.request_erasure(accounts.drop_nulls().to_list(), whole_author=True)
        posts = posts.drop_nulls("retracts").unique("retracts", keep="first", maintain_order=True)
        self._home.catalog.request_erasure(posts["retracts"].to_list(), whole_author=False)
        return posts.select(
            "known_at",
            "source",
            "retracts",
            "seq",
            event_time="known_at",
            kind=pl.lit("deletion"),
            dropped=pl.lit("retraction"),
            primary=False,
        )
