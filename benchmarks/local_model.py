"""Speed and memory of a model in this process, and what sharing a prompt saves.

    python benchmarks/local_model.py [SPEC]

The baseline draws each sample on its own, after reading the whole prompt again.
"""

import resource
import secrets
import sys
import time
from contextlib import closing, contextmanager

from leadline.core.model import Message
from leadline.models import fetch_model, open_model
from leadline.models.local.runtime import LocalModel
from leadline.models.settings import ModelSettings

SCHEMA = "\n".join(
    f"{name}(id, name, region, status, created_on, amount, customer_id -> customers.id)"
    for name in ("orders", "invoices", "refunds", "quotes", "contracts", "tickets")
)
SAMPLES, REPLY_TOKENS, MEMORY_LIMIT_MB = 4, 24, 1_500


@contextmanager
def timed(label):
    completions = []
    wall, cpu = time.perf_counter(), time.process_time()
    yield completions.append
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    read = sum(each.usage.prompt_tokens for each in completions)
    written = sum(each.usage.completion_tokens for each in completions)
    cached = sum(each.usage.cached_tokens for each in completions)
    print(f"{label:34}{read:8}{cached:8}{written:8}{wall:8.2f}{cpu:8.2f}")


def ask(model, question, *, opening="", n=1, temperature=0.0, max_tokens=REPLY_TOKENS):
    prompt = [Message("user", f"{opening}{SCHEMA}\nWrite SQL: {question}")]
    return model.sample(prompt, n=n, temperature=temperature, max_tokens=max_tokens)


def kept_prefixes(spec):
    """Time a long system message: new, after another prompt, and after opening the model again."""
    # The random start keeps an earlier run's saved state from being found.
    rules = f"{secrets.token_hex(4)}\n{SCHEMA * 3}"

    def opened():
        return closing(LocalModel(spec, fetch_model(spec), settings=ModelSettings(), compact=False))

    def step(label, model, question):
        prompt = [Message("system", rules), Message("user", question)]
        with timed(label) as count:
            count(model.sample(prompt, n=1, temperature=0, max_tokens=1))

    with opened() as model:
        step("A long system message, new", model, "How many orders are there?")
        ask(model, "How many refunds are there?", max_tokens=1)
        step("The same, after another prompt", model, "How many quotes are there?")
    with opened() as model:
        step("The same, in a later run", model, "How many tickets are there?")


def main(spec="tiny"):
    question = "For each region, what is the total amount of refunds and of invoices?"
    print(f"{'':34}{'prompt':>8}{'cached':>8}{'reply':>8}{'wall s':>8}{'CPU s':>8}")
    with timed("Load"):
        model = open_model(spec)
    with closing(model):
        with timed("Read a new prompt") as count:
            count(ask(model, "How many orders are there?", max_tokens=1))
        with timed("Another question, greedy") as count:
            count(ask(model, question))
        with timed(f"Then {SAMPLES} samples") as count:
            count(ask(model, question, n=SAMPLES, temperature=0.7))
        with timed(f"Baseline: {SAMPLES} unshared samples") as count:
            for number in range(SAMPLES):
                count(ask(model, question, opening=f"{number}\n", temperature=0.7))
    kept_prefixes(spec)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_mb = peak / (10**6 if sys.platform == "darwin" else 10**6 / 1024)
    print(f"Peak memory: {peak_mb:.0f} MB")
    return int(spec == "tiny" and peak_mb > MEMORY_LIMIT_MB)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
