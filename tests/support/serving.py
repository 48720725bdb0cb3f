"""Real servers on loopback, with a scripted model behind them."""

import threading
from contextlib import contextmanager

from leadline.core.progress import SILENT
from leadline.server.listening import host_of, http_server, listen
from leadline.server.progress import RelayedProgress
from leadline.server.tenants import Tenants
from leadline.server.tokens import Token
from leadline.server.web import web_app

TOKEN = "a-token+for-the-tests"
SALES, FINANCE = "the-token-of-sales", "the-token-of-finance"
ENDLESS = (
    "WITH RECURSIVE n(i) AS (SELECT COUNT(*) FROM orders UNION ALL SELECT i + 1 FROM n) "
    "SELECT COUNT(*) FROM n"
)


def bearer(secret=TOKEN):
    return {"Authorization": f"Bearer {secret}"}


@contextmanager
def serving(sources, model, *, roles=None, build=web_app, **arguments):
    """Yield the server's URL. `roles` maps each token to its role."""
    tokens = [Token(*pair) for pair in (roles or {TOKEN: None}).items()]
    arguments.update(sources=sources, model=model)
    with (
        Tenants(arguments, [t.role for t in tokens]) as tenants,
        listen("127.0.0.1", 0) as listener,
    ):
        server = http_server(build(tenants, tokens))
        url = f"http://{host_of(listener)}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def slowly(seen, reply):
    """Be two fifths through a prompt until an event is set, then give a reply."""
    with RelayedProgress(SILENT).task("Reading the prompt", 5) as advance:
        advance(2)
        seen.wait()
    return reply


def by_question(replies):
    """A reply for ScriptedModel: that of the question which comes last in the prompt."""

    def reply(prompt):
        chosen = replies[max(replies, key=prompt.rfind)]
        return chosen() if callable(chosen) else chosen

    return reply
