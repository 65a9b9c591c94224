import logging
import traceback
from types import SimpleNamespace

import pytest
from scripted import Scripted, ScriptedServer, failure

from dail_sql.errors import InputError, ModelError, ModelUnavailable
from dail_sql.models import Message, Request, open_model
from dail_sql.models.openai import client
from dail_sql.progress import Cancelled, Job

REQUEST = Request((Message("user", "How many?"),))
KEY, PASSWORD = "sk-0123456789abcdef", "open-sesame"


@pytest.fixture(autouse=True)
def retry_delays(monkeypatch):
    delays = []
    monkeypatch.setattr(client, "time", SimpleNamespace(sleep=delays.append, time=lambda: 0))
    return delays


def send_request(url, **options):
    return open_model("custom", base_url=url, **options).complete(REQUEST)


def test_the_environment_sets_base_url_and_api_key(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    send_request(None)
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"


def test_a_missing_key_is_reported_before_anything_is_sent(server, monkeypatch):
    monkeypatch.setattr(client, "OPENAI_URL", server.url)
    with pytest.raises(ModelUnavailable, match="OPENAI_API_KEY"):
        send_request(None)
    assert not server.requests


@pytest.mark.parametrize(
    ("reply", "seconds"),
    [
        (failure(429, headers={"retry-after-ms": "1500", "Retry-After": "2"}), 1.5),
        (failure(503, headers={"Retry-After": "7"}), 7),
        (failure(429, headers={"Retry-After": "Thu, 01 Jan 1970 00:00:09 GMT"}), 9),
        (Scripted(status=429, body=[{"error": {"details": [{"retryDelay": "12s"}]}}]), 12),
        (failure(500, headers={"Retry-After": "soon"}), pytest.approx(0.44, abs=0.07)),
        (Scripted(hang_up=True), pytest.approx(0.44, abs=0.07)),
        (Scripted(body={"error": {"code": 502}}), pytest.approx(0.44, abs=0.07)),
    ],
)
def test_a_transient_failure_is_retried(server, retry_delays, reply, seconds):
    server.set_script(reply, "SELECT 2")
    assert send_request(server.url).replies[0].text == "SELECT 2"
    assert retry_delays == [seconds]


@pytest.mark.parametrize(("headers", "requests"), [({}, 5), ({"Retry-After": "3600"}, 1)])
def test_retries_are_bounded(server, headers, requests):
    server.set_script(failure(429, "Slow down", headers))
    with pytest.raises(ModelError, match="Slow down"):
        send_request(server.url)
    assert len(server.requests) == requests


def test_a_cancelled_job_is_not_retried(server):
    job = Job()
    server.set_script(lambda _: (job.cancel(), failure(503))[1])
    with pytest.raises(Cancelled):
        job.run(lambda: send_request(server.url))
    assert len(server.requests) == 1


def test_a_timeout_is_not_retried(server):
    server.set_script(Scripted(delay=30))
    with pytest.raises(ModelError, match="timed out"):
        send_request(server.url, timeout=0.2)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (failure(401), "API key"),
        (failure(400, "API key not valid."), "API key"),
        (failure(404), "no model 'custom'"),
        (failure(400, "Model Not Exist"), "no model 'custom'"),
        (failure(429, code="insufficient_quota"), "quota"),
        (failure(402), "credit"),
    ],
)
def test_permanent_failures_are_not_retried(server, reply, cause):
    server.set_script(reply)
    with pytest.raises(ModelUnavailable, match=cause):
        send_request(server.url)
    assert len(server.requests) == 1


def test_an_unreachable_server(retry_delays):
    with ScriptedServer() as stopped:
        url = stopped.url
    with pytest.raises(ModelUnavailable, match=f"Can't reach {url}"):
        send_request(url)
    assert len(retry_delays) == 1


@pytest.mark.parametrize("status", [400, 401, 500])
def test_echoed_secrets_are_redacted(server, caplog, status):
    caplog.set_level(logging.INFO)
    caplog.set_level(logging.DEBUG, "dail_sql")
    server.set_script(
        lambda _: failure(
            status, f"{KEY} sk-01****cdef {PASSWORD} {server.headers[-1]['authorization']}"
        )
    )
    with pytest.raises(ModelError) as caught:
        send_request(server.url.replace("//", f"//me:{PASSWORD}@"), api_key=KEY)
    output = "".join(traceback.format_exception(caught.value)) + caplog.text
    scheme, credentials = server.headers[0]["authorization"].split()
    assert scheme == "Basic"
    assert not [secret for secret in (KEY, "cdef", PASSWORD, credentials) if secret in output]


@pytest.mark.parametrize("url", ["localhost:8080", "ftp://h", f"http://me:{PASSWORD}/x@h/v1"])
def test_a_malformed_url_is_refused_unquoted(url):
    with pytest.raises(InputError, match="`base_url`") as caught:
        open_model("custom", base_url=url)
    assert PASSWORD not in str(caught.value)
