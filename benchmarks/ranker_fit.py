"""Fits the weights that rank a small model's candidates, and the threshold for stating one.

    python -m benchmarks.ranker_fit SPIDER_FOLDER --tuning-questions FILE
    python -m benchmarks.ranker_fit SPIDER_FOLDER --replies FILE [--out weights.toml]

Every fifth training database of Spider is left out of the adapter's tuning, and the first command
writes the other databases' questions for it. The second fits on those left out: on their own
questions, on generated simple ones, and on questions put to a database that cannot answer them.
`--replies` keeps the model's replies, so that changed evidence can be fitted again without it.
The printed figures are cross-validated by database.
"""

import argparse
import json
import random
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import tomlkit

from benchmarks.simple_questions import database_path, generate, is_right
from leadline import Analyst
from leadline.agent.compact.ranking import readings
from leadline.agent.compact.writer import SURE_FROM, TEMPERATURE
from leadline.agent.loop import candidates
from leadline.agent.retrieve import briefed, outline
from leadline.agent.review import corrected
from leadline.core.model import Reply
from leadline.distill.lessons import rehearsal
from leadline.evals.execution import spider_match
from leadline.evals.questions import draw, read_json
from leadline.evals.suites import SUITES
from leadline.models import open_model

FOLDS = 5
# The aim is 85% on new databases. The adapter's first stage saw these, which flatters it.
WANTED_PRECISION = 0.9
UNANSWERABLE = 0.06
# A doubt that Spider seldom raises keeps about this weight. The rest are drawn towards zero.
PRIOR = {
    "doubt_follow_up": -8.0,
    "doubt_qualifier": -8.0,
    "doubt_value": -3.0,
    "doubt_number": -3.0,
    "doubt_sum": -3.0,
    "distorted": -2.0,
    **{f"doubt_{kind}": -1.5 for kind in ("join", "operation", "shape")},
    "doubt_name": -0.5,
}
PRIOR_STRENGTH = 2.0


class Replies:
    """The greedy reply and the samples for each prompt, drawn once."""

    def __init__(self, path, spec):
        self._path, self._spec, self._model = path, spec, None
        lines = path.read_text().splitlines() if path.exists() else []
        self._known = dict(map(json.loads, lines))

    def to(self, task):
        messages = task.messages(())
        key = "\n".join(message.content for message in messages)
        if key not in self._known:
            self._known[key] = [(r.text, r.truncated, r.logprobs) for r in self._draw(messages)]
            with self._path.open("a") as file:
                print(json.dumps([key, self._known[key]]), file=file)
        return [Reply(text, cut, tuple(logprobs)) for text, cut, logprobs in self._known[key]]

    def _draw(self, messages):
        model = self._model = self._model or open_model(self._spec)
        (first,) = model.sample(messages, n=1, temperature=0, max_tokens=200).replies
        n = model.profile.samples - 1
        if np.exp(sum(first.logprobs)) > 0.95:
            return [first] * (1 + n)  # Samples would be this one again.
        return [
            first,
            *model.sample(messages, n=n, temperature=TEMPERATURE, max_tokens=200).replies,
        ]


def labelled(analyst, question, judge, replies):
    """Give the readings of the first reply alone and of all, each as its figures and its label."""
    with rehearsal(analyst, question, compact=True) as bare:
        inquiry = replace(bare, without=frozenset())
        tables = candidates(inquiry)
        shown = briefed(inquiry, question, outline(inquiry, question, tables))
        task = inquiry.writer.task(inquiry, question, shown, tables)
        drawn = replies.to(task)
        tried = {r: replace(corrected(inquiry, task.attempt(r)), reply=r) for r in set(drawn)}

        return [
            [
                (dict(each.figures), judge(each.attempt.rows.code))
                for each in readings([tried[reply] for reply in some])
            ]
            for some in (drawn[:1], drawn)
        ]


def spider_cases(questions, left_out):
    """Yield each case as its database, its set, its question, and a judge of SQL."""
    chance = random.Random(0)
    for each in questions:
        yield each.database, "Spider", each.text, partial(spider_match, each.database, each.gold)
    for each in chance.sample(questions, int(len(questions) * UNANSWERABLE)):
        elsewhere = chance.choice([path for path in left_out if path != each.database])
        yield elsewhere, "Unanswerable", each.text, lambda sql: False


def simple_cases(folder, left_out, count, stack):
    def judge(case, sql):
        cursor = case.database.connection.execute(sql)
        given = SimpleNamespace(columns=[c[0] for c in cursor.description], rows=cursor.fetchall())
        return is_right(given, case.turns[0].query, case.database.connection)

    names = [path.stem for path in left_out]
    options = SimpleNamespace(
        spider=folder, practice=names, seed=0, questions=count, conversations=0
    )
    for case in generate(options, stack):
        path = database_path(folder, case.database.name)
        yield path, "Simple", case.turns[0].text, partial(judge, case)


def collect(arguments, questions, left_out):
    replies, cases = Replies(arguments.replies, arguments.model), []
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        asked = [
            *spider_cases(draw(questions, limit=arguments.limit), left_out),
            *simple_cases(arguments.folder, left_out, arguments.simple, stack),
        ]
        for number, path in enumerate(left_out):
            with Analyst(path, home=home) as analyst:
                for _, name, text, judge in (each for each in asked if each[0] == path):
                    stages = labelled(analyst, text, judge, replies)
                    cases.append({"fold": number % FOLDS, "set": name, "stages": stages})
    return cases


def chances(weights, found):
    odds = np.exp([sum(weights.get(k, 0) * v for k, v in each.items()) for each, _ in found])
    return odds / (1 + odds.sum())


def fit(cases):
    """Newton's method on the likelihood of a softmax whose last choice is "none is right"."""
    lists = [found for case in cases for found in case["stages"] if found]
    names = sorted({*PRIOR, *(name for found in lists for each, _ in found for name in each)})
    prior = np.array([PRIOR.get(name, 0.0) for name in names])
    data = []
    for found in lists:
        rows = [[each.get(name, 0) for name in names] for each, _ in found] + [[0] * len(names)]
        labels = np.array([*(right for _, right in found), not any(r for _, r in found)], float)
        data.append((np.array(rows, float), labels / labels.sum()))
    weights = np.zeros(len(names))
    for _ in range(15):
        slope, curve = PRIOR_STRENGTH * (weights - prior), PRIOR_STRENGTH * np.eye(len(names))
        for rows, labels in data:
            odds = np.exp(rows @ weights)
            shares = odds / odds.sum()
            centred = rows - shares @ rows
            # Each question counts once, though it is here twice.
            slope += rows.T @ (shares - labels) / 2
            curve += centred.T @ (centred * shares[:, None]) / 2
        weights -= np.linalg.solve(curve, slope)
    return dict(zip(names, weights.round(2).tolist(), strict=True))


def outcome(weights, case):
    """The chance of the best guess, and whether it is right, as the writer would come to it."""
    first, every = case["stages"]
    found = first if first and chances(weights, first)[0] >= SURE_FROM else every
    if not found:
        return 0.0, False
    shares = chances(weights, found)
    return shares.max(), found[shares.argmax()][1]


def report(name, outcomes, threshold):
    stated = [right for chance, right in outcomes if chance >= threshold]
    print(
        f"{name}: {len(outcomes)} questions, best guess {np.mean([r for _, r in outcomes]):.1%},"
        f" stated {len(stated) / len(outcomes):.1%}, of those right {np.mean(stated or [0]):.1%}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    goal = parser.add_mutually_exclusive_group(required=True)
    goal.add_argument("--tuning-questions", type=Path)
    goal.add_argument("--replies", type=Path)
    parser.add_argument("--simple", type=int, default=150, help="how many to generate")
    parser.add_argument("--model", default="tiny")
    parser.add_argument("--limit", type=int, default=400, help="how many of Spider's")
    parser.add_argument("--out", type=Path, help="write weights.toml here")
    arguments = parser.parse_args()
    split = arguments.folder / "train_spider.json"
    questions = SUITES["spider"].load(arguments.folder, split)
    left_out = sorted({each.database for each in questions}, key=lambda path: path.stem)[2::5]
    if arguments.tuning_questions:
        names = {path.stem for path in left_out}
        kept = [entry for entry in read_json(split) if entry["db_id"] not in names]
        arguments.tuning_questions.write_text(json.dumps(kept))
        return
    cases = collect(arguments, [each for each in questions if each.database in left_out], left_out)
    fitted = [fit([case for case in cases if case["fold"] != fold]) for fold in range(FOLDS)]
    sets = {}
    for case in cases:
        sets.setdefault(case["set"], []).append(outcome(fitted[case["fold"]], case))
    hardest = sets["Spider"]
    threshold = next(
        (
            round(step / 100, 2)
            for step in range(50, 90)
            if np.mean([r for chance, r in hardest if chance >= step / 100]) >= WANTED_PRECISION
        ),
        0.9,
    )
    for name, outcomes in sets.items():
        report(name, outcomes, threshold)
    text = tomlkit.dumps({"stated_from": threshold, "weights": fit(cases)})
    print(text)
    if arguments.out:
        arguments.out.write_text(f"# Written by benchmarks/ranker_fit.py.\n{text}")


if __name__ == "__main__":
    main()
