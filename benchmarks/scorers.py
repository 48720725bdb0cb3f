"""Gold answers must score 99% or more, and wrong ones near 0, on the real benchmarks.

    python benchmarks/scorers.py DATA [--limit N]

DATA holds a folder for each benchmark. Spider and BIRD also run end to end, with a model that
replies with a given query.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from leadline.core.model import Completion, Model, Profile, Reply, Usage
from leadline.evals.exam import Exam, Method
from leadline.evals.questions import Prediction
from leadline.evals.run import evaluate
from leadline.evals.suites import SUITES, scitab

VERDICTS = {label: verdict for verdict, label in scitab.LABELS.items()}
WRONG_SQL = "SELECT count(*) - 0.5 FROM sqlite_master"


class Parrot(Model):
    """Replies with the query given for the question that a prompt holds."""

    name = "parrot"
    profile = Profile(plans=False, narrates=False)

    def __init__(self, queries):
        self._queries = queries

    def sample(self, messages, *, n, temperature, max_tokens):
        prompt = "\n".join(message.content for message in messages)
        asked = max((text for text in self._queries if text in prompt), key=len)
        reply = Reply(f"```sql\n{self._queries[asked]}\n```")
        return Completion((reply,) * n, Usage(1, self.count_tokens(prompt)))


def right(name, gold):
    match name:
        case "spider" | "bird":
            return Prediction(sql=gold)
        case "wtq":
            return Prediction(items=tuple(written for written, _ in gold))
        case "tatqa":
            return Prediction(items=tuple(f"{item} {gold.scale}".strip() for item in gold.items))
        case "scitab":
            return Prediction(verdict=VERDICTS[gold])
    return Prediction(items=(gold,) if name == "crt" else gold)


def wrong(name, gold):
    other = next(verdict for label, verdict in VERDICTS.items() if label != gold)
    return Prediction(WRONG_SQL, ("-987654.3",), other)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--limit", type=int)
    parser.add_argument("--only", choices=SUITES, action="append")
    arguments = parser.parse_args()
    print(f"{'':18}{'questions':>10}{'gold':>8}{'wrong':>8}{'CPU s':>8}")
    passed = True

    def report(label, total, correct, started):
        nonlocal passed
        gold, other = (count / total for count in correct)
        passed &= gold >= 0.99 and other <= 0.01
        print(f"{label:18}{total:10,}{gold:8.1%}{other:8.1%}{time.process_time() - started:8.1f}")

    for name in arguments.only or SUITES:
        exam = Exam.load(SUITES[name], arguments.data / name, limit=arguments.limit)
        started, total = time.process_time(), len(exam.drawn)
        correct = [
            sum(exam.suite.score(each, guess(name, each.gold)).correct for each in exam.drawn)
            for guess in (right, wrong)
        ]
        report(name, total, correct, started)
        if exam.suite.scores_sql:
            started = time.process_time()
            correct = [end_to_end(exam, form) for form in ("{}", "SELECT count(*) - 0.5 FROM ({})")]
            report(f"{name}, end to end", total, correct, started)
    return 0 if passed else 1


def end_to_end(exam, form):
    queries = {each.text.strip(): form.format(each.gold.rstrip("; ")) for each in exam.drawn}
    with tempfile.TemporaryDirectory() as home:
        return evaluate(exam, Parrot(queries), Method(), home=Path(home))["correct"]


if __name__ == "__main__":
    sys.exit(main())
