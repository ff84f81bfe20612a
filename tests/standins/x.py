"""X's API: the filtered stream, its rules, recent search and batch compliance."""

import json
import re

from aiohttp import web

from tests.standins.server import Standin, iso, now_us

TOKEN = "AAAA-standin-bearer-7f3c9e%3Dsecret"


class XStandin(Standin):
    def __init__(self):
        super().__init__()
        self.log = []
        self.posts = []
        self.rules = []
        self.deleted = {}  # the reason, by id
        self.asked_about = []
        for name, method, path, handler in [
            ("stream", "GET", "/2/tweets/search/stream", self._stream),
            ("rules", "GET", "/2/tweets/search/stream/rules", self._list_rules),
            ("rules", "POST", "/2/tweets/search/stream/rules", self._change_rules),
            ("search", "GET", "/2/tweets/search/recent", self._search),
            ("jobs", "POST", "/2/compliance/jobs", self._job),
            ("jobs", "GET", "/2/compliance/jobs/1", self._job),
            ("jobs", "GET", "/2/compliance/jobs/1/download", self._download),
        ]:
            self.route(name, method, path, _authorised(handler))
        self.storage_url = self.url
        self.route("upload", "PUT", "/signed/upload", self._upload)

    def post(self, text, author=None, time_us=None, **fields):
        time_us = time_us or now_us()
        number = str((time_us // 1000 - 1_288_834_974_657 << 22) + len(self.posts))
        author = author or str(len(self.posts) + 1)
        data = {"id": number, "text": text, "author_id": author, "created_at": iso(time_us)}
        data |= {"lang": "en", "edit_history_tweet_ids": [number], **fields}
        self.posts.append(data)
        self.log.append(json.dumps({"data": data, "includes": _includes([data])}).encode())
        return number

    def raw(self, line):
        self.log.append(line)

    async def _stream(self, request):
        if self.listening:
            return web.json_response({"connection_issue": "TooManyConnections"}, status=429)
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        response.enable_chunked_encoding()
        await response.prepare(request)

        async def send(line=b""):
            await response.write(line + b"\r\n")

        half_chunk = b'ff\r\n{"data": {"id": "1", "te'
        await self.follow(request, self.log, len(self.log), send, half_chunk, idle=send)
        return response

    async def _list_rules(self, request):
        return web.json_response({"data": self.rules} if self.rules else {"meta": {}})

    async def _change_rules(self, request):
        change = await request.json()
        gone = change.get("delete", {}).get("ids", [])
        self.rules = [rule for rule in self.rules if rule["id"] not in gone]
        added = change.get("add", [])
        if bad := [rule for rule in added if len(rule["value"]) > 1024 or "::" in rule["value"]]:
            return web.json_response({"errors": [{**bad[0], "title": "UnprocessableEntity"}]})
        self.rules += [{**rule, "id": str(hash(rule["value"]))} for rule in added]
        return web.json_response({"meta": {}})

    async def _search(self, request):
        query, size = request.query, int(request.query["max_results"])
        if not 10 <= size <= 100 or len(query["query"]) > 512:
            raise web.HTTPBadRequest
        terms = set(re.findall(r"\w+", query["query"].partition(" lang:")[0])) - {"OR"}
        since, until = int(query["since_id"]), int(query.get("next_token") or query["until_id"])
        found = [
            post
            for post in reversed(self.posts)
            if since < int(post["id"]) < until and terms & set(re.findall(r"\w+", post["text"]))
        ]
        page = found[:size]
        meta = {"result_count": len(page)}
        meta |= {"next_token": page[-1]["id"]} if len(found) > size else {}
        body = {"data": page, "includes": _includes(page)} if page else {}
        return web.json_response({**body, "meta": meta})

    async def _job(self, request):
        job = {
            "id": "1",
            "status": "created" if request.method == "POST" else "complete",
            "upload_url": f"{self.storage_url}/signed/upload",
            "download_url": f"{self.url}/2/compliance/jobs/1/download",
        }
        return web.json_response({"data": job})

    async def _upload(self, request):
        self.asked_about = (await request.text()).split()
        return web.Response()

    async def _download(self, request):
        results = [
            {"id": name, "action": "delete", "reason": why} for name, why in self.deleted.items()
        ]
        return web.Response(text="\n".join(map(json.dumps, results)))


def _authorised(handler):
    async def handle(request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return web.json_response({"title": "Unauthorized"}, status=401)
        return await handler(request)

    return handle


def _includes(posts):
    counts = {"followers_count": 500, "following_count": 50}
    authors = {post["author_id"] for post in posts}
    return {"users": [{"id": a, "username": f"user{a}", "public_metrics": counts} for a in authors]}
