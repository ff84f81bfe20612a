"""Jetstream in both versions, and the profile service."""

import json

from aiohttp import web

from tests.standins.server import Standin, iso, now_us

POSTS = "app.bsky.feed.post"
V2 = "network.bsky.jetstream.subscribeEvents"


class BlueskyStandin(Standin):
    def __init__(self):
        super().__init__()
        self.log = []
        self.kept_from = 0  # earlier events are beyond replay
        self.followers = {}  # by did; others have 500
        self._latest_us = 0
        self.route("stream", "GET", "/subscribe", self._subscribe)
        self.route("stream", "GET", f"/xrpc/{V2}", self._subscribe)
        self.route("profiles", "GET", "/xrpc/app.bsky.actor.getProfiles", self._profiles)

    def post(self, text, did=None, time_us=None, **record):
        rkey = f"r{len(self.log)}"
        did = did or f"did:plc:author{len(self.log)}"
        record = {"text": text, "langs": ["en"], "createdAt": iso(now_us()), **record}
        commit = {"operation": "create", "collection": POSTS, "rkey": rkey, "record": record}
        self._add(did, "commit", commit, time_us)
        return f"at://{did}/{POSTS}/{rkey}"

    def delete(self, uri):
        did, _, rkey = uri.removeprefix("at://").split("/")
        self._add(did, "commit", {"operation": "delete", "collection": POSTS, "rkey": rkey})

    def account(self, did, active=False, status="deleted"):
        self._add(did, "account", {"did": did, "active": active, "status": status})

    def raw(self, message):
        self.log.append({"raw": message, "time_us": self._latest_us, "seq": len(self.log) + 1})

    def _add(self, did, kind, body, time_us=None):
        self._latest_us = max(now_us(), self._latest_us + 1)
        event = {"did": did, "kind": kind, kind: body, "time_us": time_us or self._latest_us}
        self.log.append({**event, "seq": len(self.log) + 1})

    async def _subscribe(self, request):
        second = request.path != "/subscribe"
        if request.query.get("collections" if second else "wantedCollections") != POSTS:
            raise web.HTTPBadRequest
        start = len(self.log)
        if cursor := int(request.query.get("cursor", 0)):
            by = "seq" if cursor < 10**15 else "time_us"
            start = next((n for n, event in enumerate(self.log) if event[by] >= cursor), start)
            if by == "seq" and start < self.kept_from:
                return web.json_response({"error": "CursorTooOld"}, status=400)
        ws = web.WebSocketResponse()
        await ws.prepare(request)

        async def send(event):
            message = event.get("raw") or json.dumps((_v2 if second else _v1)(event)).encode()
            await ws.send_frame(message, web.WSMsgType.TEXT)

        return await self.follow_socket(request, ws, self.log, max(start, self.kept_from), send)

    async def _profiles(self, request):
        dids = request.query.getall("actors")
        if len(dids) > 25:
            raise web.HTTPBadRequest
        profiles = [
            {"did": did, "handle": f"{did.split(':')[-1]}.test", "followersCount": count}
            for did in reversed(dids)
            if (count := self.followers.get(did, 500)) is not None
        ]
        return web.json_response({"profiles": profiles})


def _v1(event):
    return {name: value for name, value in event.items() if name != "seq"}


def _v2(event):
    body = event.get("commit") or {"account": event["account"]}
    header = {"did": event["did"], "seq": event["seq"], "time": iso(event["time_us"])}
    return {"$type": "message", "payload": {"$type": f"{V2}#{event['kind']}", **header, **body}}
