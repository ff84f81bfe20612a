import json

import pytest

from tests.history.samples import read, utc, written

ID = 1768645741000000001
ISSUED = utc("2024-03-15T14:29:39")  # as the id tells
V1 = {
    "id_str": str(ID),
    "created_at": "Fri Mar 15 14:29:39 +0000 2024",
    "text": "Rates &amp; cut…",
    "extended_tweet": {"full_text": "Rates &amp; cuts"},
    "user": {"id_str": "42", "screen_name": "quill", "followers_count": 120},
}
V2 = {
    "data": [
        {
            "id": str(ID),
            "created_at": "2024-03-15T14:29:39.000Z",
            "text": "Rates &amp; cuts",
            "author_id": "42",
        }
    ],
    "includes": {
        "users": [{"id": "42", "username": "quill", "public_metrics": {"followers_count": 120}}]
    },
}
CSV = f"""id,date,user id,username,followers,tweet
{ID},2024-03-15 10:29:39,42,quill,120,Rates &amp; cuts"""


@pytest.mark.parametrize("text", [json.dumps(V1), json.dumps([V1], indent=2), json.dumps(V2), CSV])
def test_a_post_of_x_is_the_same_from_any_export(tmp_path, text):
    (post,) = read(written(tmp_path, text))[0].to_dicts()
    assert post["event_time"].replace(microsecond=0) == ISSUED
    fields = ("source", "id", "text", "author", "author_name", "followers", "recorded")
    assert [post[name] for name in fields] == [
        "x",
        str(ID),
        "Rates & cuts",
        "42",
        "quill",
        120,
        True,
    ]


def test_row_numbers_that_two_files_reuse_are_different_posts(tmp_path):
    rows = ["1,1700000000,all is well", "1,1700000000,all is lost", "1.0,1700000000,All is  well"]
    well, lost, again = (read(written(tmp_path, f"id,time,text\n{r}"))[0]["id"][0] for r in rows)
    assert again == well != lost


def test_a_text_with_only_a_date_is_known_at_that_days_end(tmp_path):
    path = written(tmp_path, "date,speaker,text\n2024-03-15,Ada Quill,Prices are stable.\n")
    assert read(path, "posts")[0]["known_at"][0] == utc("2024-03-16T00:00")
    assert read(path)[0]["kind", "known_at"].row(0) == ("speech", utc("2024-03-16T04:00"))


def test_a_post_without_a_body_is_its_title(tmp_path):
    path = written(tmp_path, "title,selftext,created_utc\nHold,,1611862661\nUp,far up,1611862662\n")
    assert read(path)[0]["text"].to_list() == ["Hold", "far up"]


def test_followers_are_whole_however_they_are_grouped(tmp_path):
    counts = ["32.759", "32,759", "1,2K", "1.5M", "12.0", "n/a"]
    rows = "".join(f"{1_700_000_000 + n};hello;{count}\n" for n, count in enumerate(counts))
    posts, _ = read(written(tmp_path, "time;text;followers\n" + rows))
    assert posts["followers"].to_list() == [32_759, 32_759, 1200, 1_500_000, 12, None]


def test_a_stray_quote_or_a_broken_line_costs_no_other_post(tmp_path):
    rows = '1700000000,"never closed\n1700000001,5" of snow\n1700000002,"fine, really"\n'
    assert read(written(tmp_path, "time,text\n" + rows))[0].height == 3
    lines = ['{"time":1700000000,"text":"one"}', '{"time":17', '{"time":1700000002,"text":"two"}']
    posts, rejects = read(written(tmp_path, "\n".join(lines)))
    assert (posts["text"].to_list(), rejects) == (["one", "two"], [(2, "not valid JSON")])
