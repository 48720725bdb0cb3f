import json
import socket
import threading
import time
import traceback
from contextlib import ExitStack, closing
from dataclasses import dataclass

import pytest
from typer.testing import CliRunner

from leadline.cli.app import app
from leadline.core.errors import BadInput, ModelFailed
from leadline.core.model import Form, Message, Pace, Reply, Steering, Usage
from leadline.models import open_model
from leadline.models.ollama import _address
from tests.support.model_servers import (
    Trickle,
    anthropic_reply,
    gemini,
    in_turn,
    ollama_facts,
    ollama_reply,
    openai_reply,
    serving,
)

KEY = "sk-canary-1234"
MESSAGES = [Message("system", "Be brief."), Message("user", "Combien ?")]
NO_REPLIES = [
    b"<html>Sign in</html>",
    [1],
    {"choices": []},
    {"choices": [7], "content": [7], "message": 7},
    {"choices": [{"message": {"content": 7}}], "content": "7", "message": {"content": 7}},
]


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
        monkeypatch.setattr("leadline.models.endpoint._BACKOFF", lambda state: 0)
        yield running


@pytest.fixture
def connect(server):
    with ExitStack() as stack:

        def connect(api, route=None, **settings):
            server.routes[api.path] = route
            if api is OLLAMA:
                server.routes.setdefault("/api/show", ollama_facts())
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
    assert completion.usage == Usage(3, 30, 15, 0 if api is OLLAMA else 9)
    assert KEY in str(server.requests[-1].headers)
    assert "Combien ?" in str(server.requests[-1].body["messages"][-1])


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
def test_a_dropped_connection_is_retried_three_times(api, connect, server):
    def hang_up(request):
        raise ConnectionAbortedError

    with pytest.raises(ModelFailed, match="Cannot reach"):
        sample(connect(api, hang_up))

    assert len(server.bodies(api.path)) == 4


def test_a_retry_waits_as_long_as_the_server_asks_if_there_is_time(connect, server):
    def busy(seconds):
        return (*OPENAI.error(429, "Slow down"), {"retry-after-ms": "", "Retry-After": seconds})

    model = connect(OPENAI, in_turn(busy(0.2), openai_reply("3"), busy(3600)))
    started = time.monotonic()

    assert sample(model).replies == (Reply("3"),)
    assert time.monotonic() - started >= 0.2
    with pytest.raises(ModelFailed, match="Slow down"):
        sample(model)
    assert len(server.bodies(OPENAI.path)) == 3


@every_api
def test_a_redirect_to_another_server_is_followed_without_the_key(api, connect):
    with serving() as other:
        other.routes["/moved"] = api.reply("3")
        model = connect(api, (307, {}, {"Location": f"{other.url}/moved"}))

        assert sample(model).replies == (Reply("3"),)
        assert KEY not in str(other.requests)


def test_the_makers_variables_for_headers_are_honoured(connect, server, monkeypatch):
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj_1")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Team: data\nauthorization: Basic a:b\n")

    sample(connect(OPENAI, openai_reply("3")))
    sample(connect(ANTHROPIC, anthropic_reply("3")))

    to_openai, to_anthropic = server.requests[0].headers, server.requests[-1].headers
    assert to_openai["openai-project"] == "proj_1" and "openai-organization" not in to_openai
    assert (to_anthropic["x-team"], to_anthropic["authorization"]) == ("data", "Basic a:b")
    assert "anthropic-version" in to_anthropic
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key canary")
    with pytest.raises(BadInput, match="OPENAI_CUSTOM_HEADERS cannot"):
        connect(OPENAI)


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
@pytest.mark.parametrize("body", NO_REPLIES, ids=str)
def test_an_answer_that_is_no_reply_fails_plainly(api, body, connect):
    with pytest.raises(ModelFailed, match="holds no reply"):
        sample(connect(api, body))


@every_api
@pytest.mark.parametrize("trickles", [False, True])
def test_a_silent_or_trickling_server_times_out(api, trickles, connect, server):
    finished = threading.Event()
    route = Trickle(b" " * 400) if trickles else lambda request: finished.wait(60)
    model, started = connect(api, route, timeout_s=1), time.monotonic()

    with pytest.raises(ModelFailed, match=r"within 1 s.*--model-timeout"):
        sample(model)

    finished.set()
    assert time.monotonic() - started < 15
    assert len(server.bodies(api.path)) == 1


@every_api
def test_an_unreachable_server_is_named_without_its_password(api, connect, monkeypatch):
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


def ending(reason, *texts, **more):
    reply = openai_reply(*texts)
    reply["choices"][0] |= {"finish_reason": reason, **more}
    return reply


def filtered(*texts):
    return ending("content_filter", *texts)


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        *(
            (OPENAI, ending(reason, "SELECT 1"))
            for reason in ("error", "abort", "insufficient_system_resource", "tool_calls", None)
        ),
        *(
            (ANTHROPIC, anthropic_reply("SELECT 1") | {"stop_reason": reason})
            for reason in ("pause_turn", "model_context_window_exceeded", "tool_use", None)
        ),
        (OLLAMA, ollama_reply("SELECT 1") | {"done": False, "done_reason": None}),
        (OLLAMA, ollama_reply("SELECT 1") | {"done_reason": "unload"}),
    ],
)
def test_any_end_but_a_normal_stop_marks_the_reply(api, reply, connect):
    assert sample(connect(api, reply)).replies == (Reply("SELECT 1", truncated=True),)


@pytest.mark.parametrize(
    "reply",
    [
        *(ending(reason, "3") for reason in ("STOP", "eos", "eos_token", "end_turn")),
        {"choices": [{"message": {"content": "3"}}]},
    ],
)
def test_other_servers_words_for_a_normal_stop_are_known(reply, connect):
    assert sample(connect(OPENAI, reply)).replies == (Reply("3"),)


@every_api
def test_an_error_sent_as_a_success_shows_its_reason(api, connect):
    _, body = api.error(200, f"No credit is left on {KEY}")

    with pytest.raises(ModelFailed, match=r"failed: No credit is left on \*\*\*"):
        sample(connect(api, body))


def test_a_gateway_s_error_counts_by_its_code(connect):
    busy = {"error": {"code": 429, "message": "Slow down"}}
    lost = ending("error", "SELECT 1", error={"code": 502, "message": "Provider disconnected"})

    assert sample(connect(OPENAI, in_turn(busy, openai_reply("3")))).replies == (Reply("3"),)
    with pytest.raises(ModelFailed, match=r"Provider disconnected.*later"):
        sample(connect(OPENAI, lost))


def test_gemini_gets_room_for_hidden_thoughts_and_one_request_a_sample(connect, server):
    sql = "SELECT COUNT(*) FROM orders WHERE status = 'cancelled'"
    model = connect(OPENAI, gemini(sql))

    assert sample(model, n=2).replies == (Reply(sql),) * 2
    server.requests.clear()
    assert sample(model, n=2).usage == Usage(2, 20, 1410)
    assert len(server.requests) == 2


def test_a_reply_that_is_simply_too_long_is_not_asked_for_again(connect):
    completion = sample(connect(OPENAI, openai_reply("SELECT a, " * 40, cut=True)))

    assert completion.replies[0].truncated
    assert completion.usage.calls == 1


def test_a_400_for_a_spent_limit_is_asked_again_with_room(connect, server):
    message = (
        "Could not finish the message because max_tokens or model output limit was reached. "
        "Please try again with higher max_tokens."
    )
    route = in_turn((400, {"error": {"message": message, "param": None}}), openai_reply("3"))

    assert sample(connect(OPENAI, route)).replies == (Reply("3"),)
    assert [token_limit(body) for body in server.bodies(OPENAI.path)] == [100, 16_100]


def test_a_400_for_another_reason_does_not_cost_n(connect, server):
    model = connect(OPENAI, (400, {"error": {"message": "Billing is off"}}))
    with pytest.raises(ModelFailed, match="Billing is off"):
        sample(model, n=2)
    server.routes[OPENAI.path] = openai_reply("a", "b")

    sample(model, n=2)

    assert server.requests[-1].body["n"] == 2


@pytest.mark.parametrize("api", [OPENAI, OLLAMA], ids=lambda api: api.name)
@pytest.mark.parametrize(("setting", "sent"), [(None, [0.6, None]), (1.0, [1.0, 1.0])])
def test_a_thinking_model_keeps_its_own_temperature_unless_one_is_set(
    api, setting, sent, connect, server
):
    model = connect(api, api.reply("<think>Hm</think>3"), temperature=setting)

    sample(model), sample(model)

    bodies = server.bodies(api.path)
    assert [body.get("options", body).get("temperature") for body in bodies] == sent


@pytest.mark.parametrize(
    ("shown", "owner", "context"),
    [
        (ollama_facts(), "someone", 4096),
        (ollama_facts() | {"parameters": 'stop  "x"\nnum_ctx      16384'}, "library", 16_384),
        ((404, {}), "library", 4096),
        ((404, {}), "vendor", 32_000),
    ],
)
def test_ollama_s_v1_gets_prompts_that_it_will_not_cut(shown, owner, context, connect, server):
    server.routes["/api/show"] = shown
    server.routes["/v1/models"] = {"data": [{"id": "m:latest", "owned_by": owner}]}

    assert connect(OPENAI).profile.context_tokens == context


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"prompt_tokens": "10", "completion_tokens": "5"}, Usage(1, 10, 5)),
        ({"prompt_tokens": "n/a", "prompt_tokens_details": "none"}, Usage(1, 8, 1)),
        ("unknown", Usage(1, 8, 1)),
    ],
)
def test_usage_may_hold_text(usage, expected, connect):
    assert sample(connect(OPENAI, openai_reply("3") | {"usage": usage})).usage == expected


def test_openai_is_asked_to_cache_the_system_message(connect, server, monkeypatch):
    monkeypatch.setattr("leadline.models.openai._OPENAI_URL", f"{server.url}/v1")
    name = "prompt_cache_breakpoint"
    refusal = {"message": f"{name} is not supported on this model", "param": name}
    model = connect(
        OPENAI, in_turn(openai_reply("3"), (400, {"error": refusal}), openai_reply("3"))
    )

    usage = sample(model).usage
    model.sample([MESSAGES[0], Message("user", "Et ?")], n=1, temperature=0, max_tokens=9)

    first, _, older = server.bodies(OPENAI.path)
    assert usage.cached_tokens == 3
    assert first["messages"][0]["content"] == [
        {"type": "text", "text": "Be brief.", name: {"mode": "explicit"}}
    ]
    assert older["messages"][0]["content"] == "Be brief."
    assert older["prompt_cache_key"] == first["prompt_cache_key"]


def test_further_samples_do_not_wait_for_a_slow_first_reply(connect, monkeypatch):
    monkeypatch.setattr("leadline.models.hosted._HEAD_START_S", 0.01)
    all_there = threading.Barrier(3, timeout=30)

    def once_all_are_there(request):
        all_there.wait()
        return anthropic_reply("3")

    assert sample(connect(ANTHROPIC, once_all_are_there), n=3).usage.calls == 3


def test_anthropic_caches_the_whole_prompt_for_further_samples(connect, server):
    sample(connect(ANTHROPIC, anthropic_reply("3")), n=2)

    marked = [{"type": "text", "text": "Combien ?", "cache_control": {"type": "ephemeral"}}]
    sent = [body["messages"] for body in server.bodies(ANTHROPIC.path)]
    assert sent == [[{"role": "user", "content": marked}]] * 2


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        (OPENAI, filtered("SELECT n FROM t")),
        (OPENAI, ending("content_filter: RECITATION", "SELECT n FROM t")),
        (OPENAI, {"choices": [{"finish_reason": "stop", "message": {"refusal": "No."}}]}),
        (ANTHROPIC, anthropic_reply("SELECT n FROM t") | {"stop_reason": "refusal"}),
    ],
    ids=["filtered", "gemini", "openai", "anthropic"],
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


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("box/ollama", "http://box:11434/ollama"),
        ("[::1]", "http://[::1]:11434"),
        ("box:80", "http://box:80"),
        ("https://box", "https://box"),
    ],
)
def test_ollama_s_address_is_completed(host, url):
    assert _address(host) == url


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
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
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


def test_ollama_is_timed_once_and_held_to_a_form(connect, server, tmp_path, monkeypatch):
    monkeypatch.setattr("leadline.core.measures.model_cache", lambda: tmp_path)
    counts = {"prompt_eval_count": 80, "eval_count": 6}
    server.routes["/api/generate"] = counts | {"prompt_eval_duration": 2e9, "eval_duration": 1e9}
    connect(OLLAMA)
    model = connect(OLLAMA, ollama_reply("3") | {"logprobs": [{"token": "3", "logprob": -0.5}]})

    for form in (Form(schema={"type": "integer"}), Form(stop=(";",))):
        given = model.steered(MESSAGES, Steering(form), n=1, temperature=0, max_tokens=9)

    shaped, stopped = server.bodies("/api/chat")
    assert (shaped["format"], stopped["options"]["stop"]) == ({"type": "integer"}, [";"])
    assert (given.replies[0].logprobs, given.replies[0].tokens) == ((-0.5,), ("3",))
    assert (model.profile.pace, model.profile.narrates) == (Pace(40, 6), False)
    assert len(server.bodies("/api/generate")) == 2


def test_a_small_ollama_model_gets_the_compact_prompt(connect, server):
    server.routes["/api/show"] = ollama_facts(parameters=360_000_000)

    profile = connect(OLLAMA).profile

    assert (profile.compact, profile.plans, profile.narrates) == (True, False, False)


def ask(*options):
    arguments = ["How many orders were cancelled?", "-s", "demo", "--model", "openai:m", "--json"]
    return json.loads(CliRunner().invoke(app, ["ask", *arguments, *options]).stdout)


def test_a_query_that_broke_off_is_not_run_and_a_quoted_one_is(server):
    start = "SELECT COUNT(*) FROM orders"
    whole = openai_reply(f"\"{start} WHERE status = 'cancelled'\"")
    server.routes[OPENAI.path] = in_turn(ending("error", start), whole)

    answer = ask("--strategy", "direct", "--temperature", "0.9")

    assert answer["rows"] == [[119]]
    assert answer["usage"]["cached_tokens"] == 3 * answer["usage"]["calls"]
    assert {body["temperature"] for body in server.bodies(OPENAI.path)} == {0.9}
