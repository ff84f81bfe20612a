import pytest

from tests.ingest.rig import Rig, until

MODULE = """
import asyncio
from tickmood.core.events import Post
from tickmood.core.time import now_us

class Desk:
    def __init__(self, greeting):
        self.greeting = greeting

    async def run(self, intake):
        number = intake.cursor.get("next", 0)
        post = Post(source="desk", id=str(number), event_time=now_us(), text=self.greeting)
        await intake.publish([post], cursor={"next": number + 1})
        if number == 0:
            raise KeyError("a bug")
        await asyncio.Event().wait()
"""


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    (tmp_path / "desk_source.py").write_text(MODULE)
    (info := tmp_path / "desk-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: desk\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[tickmood.sources]\ndesk = desk_source:Desk\n")
    monkeypatch.syspath_prepend(tmp_path)


async def test_a_users_class_is_found_given_its_arguments_and_restarted_from_its_cursor():
    async with Rig('[sources.custom.desk]\ngreeting = "hi"', "desk").running() as rig:
        await until(lambda: len(rig.events) == 2)
    assert [(post.id, post.text) for post in rig.events] == [("0", "hi"), ("1", "hi")]
    assert "KeyError: 'a bug'" in rig.waits["run"][0][1]
    assert rig.cursor("source desk") == {"next": 2}


@pytest.mark.parametrize(
    ("name", "said"), [("desk", "argument: 'greeting'"), ("absent", "no installed package")]
)
async def test_a_source_that_cannot_be_built_says_why(name, said):
    async with Rig(f"[sources.custom.{name}]", name).running() as rig:
        await until(lambda: said in rig.status.message)
    assert not rig.events
