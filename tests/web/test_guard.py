import socket

import pytest

from tickmood.core.errors import TickmoodError
from tickmood.web.limits import MAX_BODY_BYTES


@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
@pytest.mark.parametrize("token", ["", 'token = " "'])
def test_it_will_not_listen_beyond_loopback_without_a_token(new_site, host, token):
    with pytest.raises(TickmoodError, match="TICKMOOD_API__TOKEN"):
        new_site(f'[api]\nhost = "{host}"\n{token}').start()


def test_a_port_in_use_is_explained(new_site):
    site = new_site()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        site.port = taken.getsockname()[1]
        with pytest.raises(TickmoodError, match=r"already in use.*--port"):
            site.start()


def test_with_a_token_only_probes_and_the_empty_page_are_open(new_site):
    site = new_site('[api]\ntoken = "sesame"').start()
    open_to_all = set()
    for path, methods in site.get("/openapi.json")["paths"].items():
        for method, operation in methods.items():
            refused = site.http.request(method, path).status_code == 401
            assert refused == ("security" in operation)
            open_to_all |= set() if refused else {path}
    assert open_to_all == {"/ping", "/health", "/ready"}
    assert site.http.get("/").is_success

    def status(authorization):
        headers = {"authorization": authorization, "host": "tickmood.example"}
        return site.http.get("/stats", headers=headers).status_code

    offered = (b"Bearer sesame", b"bearer sesame", b"Bearer sesam", b"sesame", b"Bearer \xe9")
    assert [*map(status, offered)] == [200, 200, 401, 401, 401]


def test_requests_that_a_browser_makes_for_another_site_are_refused(site):
    def status(**headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        response = site.http.post("/v1/posts", json={"posts": []}, headers=headers)
        assert not any(name.startswith("access-control") for name in response.headers)
        return response.status_code

    assert status() == status(origin=site.url) == status(sec_fetch_site="same-origin") == 202
    assert status(host="localhost:1") == status(host="[::1]:1") == 202
    assert status(origin="http://127.0.0.1:1") == status(origin="null") == 403
    assert status(sec_fetch_site="same-site") == status(sec_fetch_site="cross-site") == 403
    assert status(host="127.0.0.1.example", origin="http://127.0.0.1.example") == 403


def test_a_large_body_is_refused_whether_or_not_it_declares_its_length(site):
    megabytes = [b" " * (1 << 20)] * ((MAX_BODY_BYTES >> 20) + 1)
    for content in (b"".join(megabytes), iter(megabytes)):
        response = site.http.post("/v1/score", content=content)
        assert (response.status_code, "16 MiB" in response.text) == (413, True)


def test_a_bad_parameter_is_named_with_its_remedy(site):
    for query, said in {
        "sentiment?window=soon": 'window: "soon" is not a duration; write it like',
        "sentiment?window=400d": "from 1s to 366d",
        "sentiment?at=tuesday": 'at: "tuesday" is not a time',
        "bars": "symbol: Field required",
        "bars?symbol=BTC&limit=10001": "limit: ",
        "calls?symbol=BTC&from=2024-02-02&to=2024-02-01": "is after",
    }.items():
        response = site.http.get(f"/v1/{query}")
        assert response.status_code == 422
        assert said in response.json()["error"]
