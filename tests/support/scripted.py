import json
import math
import threading

from leadline.core.model import Completion, Model, Profile, Reply, Usage

QUIET = Profile(plans=False, narrates=False)
SMALL = Profile(plans=False, narrates=False, compact=True, samples=3)


def likely(text, chance=0.99):
    """A reply with the likelihood that a model gave it."""
    return Reply(text, logprobs=(math.log(chance),))


def fenced(code, language="sql"):
    return f"```{language}\n{code}\n```"


def act(intent, **arguments):
    """A planner's reply."""
    return f"Thought: next.\nAction: {json.dumps({'intent': intent, **arguments})}"


class ScriptedModel(Model):
    """Gives its replies in order, one a sample, repeating the last; records every prompt.

    A reply may be a function of the prompt's text.
    """

    name = "scripted"

    def __init__(self, *replies, profile=QUIET):
        self.profile = profile
        self.prompts = []
        self._replies = list(replies)
        self._lock = threading.Lock()

    def script(self, *replies):
        self._replies = list(replies)

    def sample(self, messages, *, n, temperature, max_tokens):
        prompt = "\n".join(message.content for message in messages)
        with self._lock:
            self.prompts.append(prompt)
            queue = self._replies
            drawn = [queue.pop(0) if len(queue) > 1 else queue[0] for _ in range(n)]
        given = [reply(prompt) if callable(reply) else reply for reply in drawn]
        replies = tuple(reply if isinstance(reply, Reply) else Reply(reply) for reply in given)
        written = sum(len(reply.text) for reply in replies)
        return Completion(replies, Usage(1, len(prompt) // 4, written // 4))
