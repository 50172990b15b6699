"""Models, token, CORS and the environment."""

import socket

import numpy as np
import pytest
from click.testing import CliRunner

import bpr_edge
from bpr_edge.cli import main
from bpr_edge.options import OptionError, ServerOptions, ServiceOptions
from bpr_edge.web.app import create_app
from bpr_edge.web.endpoints import ENDPOINTS
from bpr_edge.web.settings import from_environment
from tests.files.images import pillow_bytes, shapes
from tests.web.clients import ROOT, pixels_of, post, refusal

IMAGE = pillow_bytes(shapes(), "PNG")
ORIGIN = {"Origin": "https://app.example.org"}


@pytest.fixture(scope="module")
def upright(tmp_path_factory):
    step = np.tile([-1, 0, 1], (3, 1))
    path = tmp_path_factory.mktemp("models") / "upright.npz"
    bpr_edge.train_patterns([step, -step], [1, 5]).save(path)
    return path


@pytest.mark.parametrize(
    ("setting", "name"), [("{0}", "upright"), ("{0.parent}", "upright"), ("a={0}, b={0}", "b")]
)
def test_configured_models_are_used_by_name(upright, setting, name):
    client = create_app(models=setting.format(upright)).test_client()
    found = pixels_of(post(client, "/detect", file=IMAGE, model=name).data)
    assert np.array_equal(found, bpr_edge.detect(shapes(), model=upright))
    assert not np.array_equal(found, bpr_edge.detect(shapes()))
    assert name in [model["name"] for model in client.get("/models").json["models"]]
    report = post(client, "/compare", file=IMAGE, model=name, format="json")
    assert upright.parent.name not in client.get("/models").text + report.text


def test_bad_models_stop_the_start(upright, tmp_path):
    for setting, cause in (f"basic={upright}", "two are called"), (tmp_path, "no .npz"), ("gone.npz", "gone"):
        with pytest.raises(ValueError, match=cause):
            create_app(models=str(setting))


def test_a_token_guards_the_work_but_not_health_or_the_page():
    client = create_app(token="s3cret\n").test_client()
    for header in "", "Bearer wrong", "Bearer ", "Basic s3cret", "s3cret", "Bearer é":
        for path in ENDPOINTS:
            refusal(reply := client.post(path, data=IMAGE, headers={"Authorization": header}), 401)
            assert reply.headers["WWW-Authenticate"].startswith("Bearer")
    assert client.post("/detect", data=IMAGE, headers={"Authorization": "bearer s3cret"}).status_code == 200
    assert [client.get(path).status_code for path in ("/metrics", "/models")] == [401, 401]
    for path in "/health", "/", "/docs", "/openapi.json":
        assert (reply := client.get(path)).status_code == 200
        assert "s3cret" not in reply.text


def test_cors_is_off_by_default(client):
    assert "Access-Control-Allow-Origin" not in client.post("/detect", data=IMAGE, headers=ORIGIN).headers


def test_cors_admits_just_the_origins_listed():
    client = create_app(cors="http://[::1]:3000, https://app.example.org/", token="s3cret").test_client()

    def allowed(origin):
        return client.post("/detect", headers={"Origin": origin}).headers.get("Access-Control-Allow-Origin")

    for origin in "https://app.example.org", "http://[::1]:3000":
        assert allowed(origin) == origin
    for origin in "https://app.example.org.other.example", "https://appxexample.org", "http://1:3000":
        assert allowed(origin) is None
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    reply = client.options("/detect", headers=ORIGIN | asking)
    assert (reply.status_code, reply.headers["Access-Control-Allow-Headers"]) == (200, "authorization")
    assert "POST" in reply.headers["Access-Control-Allow-Methods"] and reply.headers["Vary"] == "Origin"
    assert "X-Warnings" in client.post("/detect", headers=ORIGIN).headers["Access-Control-Expose-Headers"]


def test_a_flag_counts_for_more_than_the_environment(monkeypatch):
    monkeypatch.setenv("BPR_EDGE_QUEUE", "3")
    monkeypatch.setenv("BPR_EDGE_WORKERS", "5")
    options = from_environment(ServiceOptions, workers=1)
    assert (options.queue, options.workers) == (3, 1)


@pytest.mark.parametrize(
    ("name", "value"),
    [("BPR_EDGE_TOKEN", ""), ("BPR_EDGE_TOKN", "s3cret"), ("BPR_EDGE_TOKEN", "s3cret with spaces")],
)
def test_a_slip_never_leaves_the_server_open_or_shows_the_token(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(OptionError, match=r"(?i)token") as caught:
        create_app()
    assert "s3cret" not in str(caught.value)


def test_the_example_settings_are_complete_and_valid(monkeypatch):
    for line in (ROOT / "service" / "settings.env").read_text().splitlines():
        if line.startswith("# BPR_EDGE_"):
            monkeypatch.setenv(*line[2:].split("="))
    for group in ServerOptions, ServiceOptions:
        assert from_environment(group).model_fields_set == set(group.model_fields)


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as ours:
        port = str(ours.getsockname()[1])
        result = CliRunner().invoke(main, ["serve", "--port", port])
    assert result.exit_code == 1
    assert f"cannot listen on 127.0.0.1 port {port}" in result.output
    assert CliRunner().invoke(main, ["serve", "--port", "99999"]).exit_code == 2


def test_a_kubernetes_service_of_our_name_does_not_stop_the_start(monkeypatch):
    links = {
        "PORT": "tcp://127.0.0.1:80",
        "SERVICE_HOST": "127.0.0.1",
        "SERVICE_PORT": "80",
        "PORT_80_TCP_PORT": "80",
    }
    for name, value in links.items():
        monkeypatch.setenv(f"BPR_EDGE_{name}", value)
    assert from_environment(ServerOptions) == ServerOptions()
