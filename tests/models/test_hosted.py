import socket
import threading
import traceback
from contextlib import ExitStack, closing
from dataclasses import dataclass

import pytest

from leadline.core.errors import BadInput, ModelFailed
from leadline.core.model import Message, Reply, Usage
from leadline.models import open_model
from tests.support.model_servers import (
    anthropic_reply,
    in_turn,
    ollama_facts,
    ollama_reply,
    openai_reply,
    serving,
)

KEY = "sk-canary-1234"
MESSAGES = [Message("system", "Be brief."), Message("user", "Combien ?")]


@dataclass
class Api:
    name: str
    path: str
    reply: object

    def error(self, status, message):
        if self.name == "ollama":
            return status, {"error": message}
        return status, {"type": "error", "error": {"type": "api_error", "message": message}}


OPENAI = Api("openai", "/v1/chat/completions", openai_reply)
ANTHROPIC = Api("anthropic", "/v1/messages", anthropic_reply)
OLLAMA = Api("ollama", "/api/chat", ollama_reply)
every_api = pytest.mark.parametrize("api", [OPENAI, ANTHROPIC, OLLAMA], ids=lambda api: api.name)


def point_at(url, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
    monkeypatch.setenv("OLLAMA_HOST", url)


@pytest.fixture
def server(monkeypatch):
    with serving() as running:
        point_at(running.url, monkeypatch)
        for maker in ("OPENAI", "ANTHROPIC", "OLLAMA"):
            monkeypatch.setenv(f"{maker}_API_KEY", KEY)
        monkeypatch.setattr("leadline.models.ollama._FIRST_RETRY_S", 0)
        running.routes["/api/show"] = ollama_facts()
        yield running


@pytest.fixture
def connect(server):
    with ExitStack() as stack:

        def connect(api, route=None, **settings):
            server.routes[api.path] = route
            return stack.enter_context(closing(open_model(f"{api.name}:m", **settings)))

        yield connect


def sample(model, n=1):
    return model.sample(MESSAGES, n=n, temperature=0.6, max_tokens=100)


def token_limit(body):
    return body.get("max_tokens") or body["options"]["num_predict"]


@every_api
def test_replies_are_topped_up_to_n_and_counted(api, connect, server):
    model = connect(api, api.reply("trois"))

    completion = sample(model, n=3)

    assert model.name == f"{api.name}:m"
    assert completion.replies == (Reply("trois"),) * 3
    assert completion.usage == Usage(3, 30, 15)
    assert KEY in str(server.requests[-1].headers)
    assert server.requests[-1].body["messages"][-1] == {"role": "user", "content": "Combien ?"}


@every_api
def test_a_cut_off_reply_says_so(api, connect):
    assert sample(connect(api, api.reply("SELECT", cut=True))).replies == (Reply("SELECT", True),)


@every_api
@pytest.mark.parametrize("thought", ["", "<think>First"])
def test_a_model_that_ran_out_while_reasoning_gets_room_from_then_on(api, thought, connect, server):
    model = connect(api, in_turn(api.reply(thought, cut=True), api.reply("3")))

    first, second = sample(model), sample(model)

    assert first.replies == second.replies == (Reply("3"),)
    assert (first.usage.calls, second.usage.calls) == (2, 1)
    assert [token_limit(body) for body in server.bodies(api.path)] == [100, 16_100, 16_100]


@every_api
def test_passing_trouble_is_retried(api, connect):
    route = in_turn(api.error(429, "Slow down"), api.error(503, "Busy"), api.reply("3"))

    assert sample(connect(api, route)).replies == (Reply("3"),)


@every_api
@pytest.mark.parametrize(
    ("status", "message", "expected"),
    [
        (401, "Incorrect API key provided: sk-canary***34", "_API_KEY"),
        (403, f"{KEY} lacks access", "lacks access"),
        (404, "model 'm' not found", "name|ollama pull m"),
        (400, "prompt is too long: 9 tokens > 8 maximum", "--context-tokens"),
        (429, "You exceeded your quota", "exceeded your quota"),
        (500, "Broken", "later"),
    ],
)
def test_a_rejection_is_explained_without_the_key(api, status, message, expected, connect):
    with pytest.raises(ModelFailed, match=expected) as raised:
        sample(connect(api, api.error(status, message)))

    assert "canary" not in "".join(traceback.format_exception(raised.value))


@every_api
@pytest.mark.parametrize("body", [b"<html>Sign in</html>", {"choices": []}, [1]], ids=str)
def test_an_answer_that_is_no_reply_fails_plainly(api, body, connect):
    with pytest.raises(ModelFailed, match="holds no reply"):
        sample(connect(api, body))


@every_api
def test_a_silent_server_times_out(api, connect, monkeypatch):
    monkeypatch.setattr(f"leadline.models.{api.name}.RETRIES", 0)
    finished = threading.Event()
    model = connect(api, lambda request: finished.wait(60), timeout_s=1)

    with pytest.raises(ModelFailed, match=r"within 1 s.*--model-timeout"):
        sample(model)
    finished.set()


@every_api
def test_an_unreachable_server_is_named_without_its_password(api, connect, monkeypatch):
    monkeypatch.setattr(f"leadline.models.{api.name}.RETRIES", 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{deaf.getsockname()[1]}"
        point_at(f"http://me:canary@{host}", monkeypatch)

        with pytest.raises(ModelFailed, match=f"Cannot reach {api.name}:m at {host}"):
            sample(connect(api))


@every_api
def test_a_malformed_address_or_key_is_bad_input(api, connect, server, monkeypatch):
    point_at("http://127.0.0.1:port", monkeypatch)
    with pytest.raises(BadInput, match="URL"):
        connect(api)

    point_at(server.url, monkeypatch)
    monkeypatch.setenv(f"{api.name.upper()}_API_KEY", "sk-…")
    with pytest.raises(BadInput, match="characters"):
        connect(api)


@every_api
def test_a_server_on_this_machine_is_not_reached_through_a_proxy(api, connect, monkeypatch):
    with serving() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")

        assert sample(connect(api, api.reply("3"))).replies == (Reply("3"),)
        assert not proxy.requests


@every_api
def test_a_key_may_be_padded(api, connect, server, monkeypatch):
    monkeypatch.setenv(f"{api.name.upper()}_API_KEY", f"{KEY}\n")

    sample(connect(api, api.reply("3")))

    assert KEY in str(server.requests[-1].headers)


@every_api
def test_an_error_that_is_no_object_fails_plainly(api, connect):
    with pytest.raises(ModelFailed):
        sample(connect(api, (400, ["Bad request"])))


def filtered(*texts):
    reply = openai_reply(*texts)
    reply["choices"][0]["finish_reason"] = "content_filter"
    return reply


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        (OPENAI, filtered("SELECT n FROM t")),
        (OPENAI, {"choices": [{"finish_reason": "stop", "message": {"refusal": "No."}}]}),
        (ANTHROPIC, anthropic_reply("SELECT n FROM t") | {"stop_reason": "refusal"}),
    ],
    ids=["filtered", "openai", "anthropic"],
)
def test_a_refusal_is_no_reply(api, reply, connect):
    with pytest.raises(ModelFailed, match=r"refused to reply.*Reword"):
        sample(connect(api, reply))


def test_a_filtered_sample_is_drawn_again(connect):
    model = connect(OPENAI, in_turn(filtered("SELECT", "a"), openai_reply("b")))

    assert sample(model, n=2).replies == (Reply("a"), Reply("b"))


def test_ollama_may_be_named_by_its_port_alone(connect, server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.url.removeprefix("http://127.0.0.1"))

    assert sample(connect(OLLAMA, ollama_reply("3"))).replies == (Reply("3"),)


@pytest.mark.parametrize("maker", ["openai", "anthropic"])
def test_a_missing_key_names_its_variable(maker):
    with pytest.raises(ModelFailed, match=f"{maker.upper()}_API_KEY"):
        open_model(f"{maker}:m")


def test_a_server_of_your_own_needs_no_key_and_takes_n_at_once(connect, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")

    completion = sample(
        connect(OPENAI, lambda request: openai_reply(*"abc"[: request.body["n"]])), 3
    )

    assert [reply.text for reply in completion.replies] == ["a", "b", "c"]
    assert completion.usage.calls == 1


def test_rejected_parameters_are_dropped_for_good(connect, server):
    rejections = {
        "max_tokens": {
            "message": "Unsupported parameter: 'max_tokens' is not supported with this model. "
            "Use 'max_completion_tokens' instead.",
            "param": "max_tokens",
        },
        "temperature": {"message": "Only the default (1) is supported.", "param": "temperature"},
        "n": {"message": "'n' : number must be at most 1"},
    }

    def strict(request):
        refused = [error for name, error in rejections.items() if name in request.body]
        return (400, {"error": refused[0]}) if refused else openai_reply("3")

    model = connect(OPENAI, strict)
    assert len(sample(model, n=2).replies) == 2
    server.requests.clear()
    sample(model, n=2)

    sent = [sorted(body) for body in server.bodies(OPENAI.path)]
    assert sent == [["max_completion_tokens", "messages", "model"]] * 2


def test_a_reply_without_usage_is_estimated_and_its_parts_are_joined(connect):
    parts = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "3"}]

    completion = sample(connect(OPENAI, openai_reply(parts) | {"usage": None}))

    assert completion.replies == (Reply("3"),)
    assert completion.usage.prompt_tokens > 0


def test_reasoning_room_stays_within_the_listed_context(connect, server):
    server.routes["/v1/models"] = {"object": "list", "data": [{"id": "m", "max_model_len": 4096}]}
    model = connect(OPENAI, openai_reply("3", reasoning_tokens=4))

    sample(model), sample(model)

    assert model.profile.context_tokens == 4096
    assert 4000 < server.requests[-1].body["max_tokens"] < 4096
    assert connect(OPENAI, context_tokens=2000).profile.context_tokens == 2000


def test_anthropic_gets_a_system_prompt_and_no_sampling_parameters(connect, server):
    server.routes["/v1/models/m"] = {"id": "m", "max_input_tokens": 500_000, "max_tokens": 64}
    reply = anthropic_reply("3")
    reply["content"].insert(0, {"type": "thinking", "thinking": "Hm", "signature": "s"})
    model = connect(ANTHROPIC, reply)

    assert sample(model).replies == (Reply("3"),)
    assert model.profile.context_tokens == 500_000
    assert server.requests[-1].body == {
        "model": "m",
        "system": "Be brief.",
        "messages": [{"role": "user", "content": "Combien ?"}],
        "max_tokens": 64,
    }


def test_ollama_is_told_the_context_that_prompts_are_fitted_to(connect, server):
    server.routes["/api/show"] = ollama_facts(context=8192, capabilities=["thinking"])
    model = connect(OLLAMA, ollama_reply("3"))

    sample(model)

    options = server.requests[-1].body["options"]
    assert options["num_ctx"] == model.profile.context_tokens == 8192
    assert options["num_predict"] > 8000
    assert model.profile.plans


def test_a_small_ollama_model_gets_the_compact_prompt(connect, server):
    server.routes["/api/show"] = ollama_facts(parameters=360_000_000)

    profile = connect(OLLAMA).profile

    assert (profile.compact, profile.plans, profile.narrates) == (True, False, False)
