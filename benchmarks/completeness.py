"""How often every table that a question needs reaches the coder's prompt, and at what length.

    python benchmarks/completeness.py CATALOG --home HOME [--acme ACME] [--before COMMIT]
        [--half tuned|held_out] [--limit 40] [--selector none oracle]

CATALOG holds tables.jsonl.xz and questions.jsonl. Each spider2 and beaver question is asked of its
own database alone. ACME holds acme.duckdb and questions.jsonl, with gold SQL.
`--before` runs the same on a commit of this repository. The indexes are kept in HOME.

A table has reached the prompt if it is listed with columns, in full or in outline. A bare name does
not count. With `none` the Selector is off. The `oracle` keeps just the gold tables that it is
offered, so it gives an upper bound. Any other name is a model, which only selects.
Target: 10 points more, with a prompt at most 25% longer.
"""

import argparse
import json
import lzma
import os
import random
import re
import subprocess
import sys
import tarfile
from collections import defaultdict
from io import BytesIO
from pathlib import Path
from statistics import fmean

import sqlglot
from sqlglot import exp

from leadline import Analyst
from leadline.core.model import Completion, Model, Profile, Reply, Usage
from leadline.evals.catalog import CatalogQuestion, read_questions, shard_family
from leadline.models.spec import open_model

SETS = ("spider2", "beaver")
PATH = r'((?:"[^"\n]+"\.?)+)'
IN_FULL, IN_OUTLINE = re.compile(rf"^(?:Table|View) {PATH}", re.M), re.compile(rf"^{PATH}\(", re.M)


def listed(prompt, *patterns):
    return [path.replace('"', "") for pattern in patterns for path in pattern.findall(prompt)]


def is_named(table, path):
    return f".{table}".endswith(shard_family(f".{path}"))


def are_all_among(gold, paths):
    return all(any(is_named(table, path) for path in paths) for table in gold)


class Recorder(Model):
    """Notes the prompts, and ends each question at the coder's first."""

    name = "recorder"
    profile = Profile(plans=False, narrates=False)

    def __init__(self, selector):
        is_model = selector not in ("none", "oracle")
        self.chooser = open_model(selector, timeout_s=1_800) if is_model else None
        self.gold, self.select, self.write = (), "", ""

    def sample(self, messages, *, n, temperature, max_tokens):
        prompt = "\n".join(message.content for message in messages)
        if not prompt.startswith("You narrow"):
            self.write = prompt
            return Completion((Reply("Clarify: Which? | This | That"),) * n, Usage(1))
        self.select = prompt
        if self.chooser:
            return self.chooser.sample(messages, n=n, temperature=0, max_tokens=max_tokens)
        offered = listed(prompt, IN_FULL, IN_OUTLINE)
        kept = {path: "all" for path in offered if any(is_named(t, path) for t in self.gold)}
        return Completion((Reply(json.dumps(kept)),), Usage(1))


def catalog_questions(folder, home, half, limit):
    """Write each database as an export of its own, and map it to its questions."""
    questions = [each for each in read_questions(folder) if each.group in SETS]
    exports = {each.database: home / "exports" / f"{each.database}.jsonl" for each in questions}
    if not all(path.exists() for path in exports.values()):
        (home / "exports").mkdir(parents=True, exist_ok=True)
        lines = defaultdict(list)
        with lzma.open(folder / "tables.jsonl.xz") as file:
            for line in file:
                if (database := json.loads(line)["database"]) in exports:
                    lines[database].append(line)
        for database, path in exports.items():
            path.write_bytes(b"".join(lines[database]))
    asked = defaultdict(list)
    half = [each for each in questions if half in (None, "held_out" if each.held_out else "tuned")]
    for group in SETS:
        own = [each for each in half if each.group == group]
        for each in random.Random(0).sample(own, min(limit or len(own), len(own))):
            asked[exports[each.database]].append(each)
    return asked


def acme_questions(folder):
    questions = []
    for record in map(json.loads, (folder / "questions.jsonl").read_text().splitlines()):
        tables = sqlglot.parse_one(record["gold_sql"], "duckdb").find_all(exp.Table)
        gold = frozenset(f"acme.main.{table.name.casefold()}" for table in tables)
        questions.append(CatalogQuestion(record["question"], "acme", "acme", gold, False))
    return {folder / "acme.duckdb": questions}


def measure(asked, home, selector):
    model, results = Recorder(selector), defaultdict(list)
    for source, questions in asked.items():
        with Analyst(source, model, home=home) as analyst:
            for each in questions:
                model.gold, model.select, model.write = each.gold, "", ""
                analyst.ask(each.text, without=["selector"] * (selector == "none"))
                full, every = listed(model.write, IN_FULL), listed(model.write, IN_FULL, IN_OUTLINE)
                result = {
                    "complete %": 100 * are_all_among(each.gold, every),
                    "all in full %": 100 * are_all_among(each.gold, full),
                    "tables": len(every),
                    "coder's characters": len(model.write),
                    "Selector's": len(model.select),
                    "Selector asked %": 100 * bool(model.select),
                }
                results[each.group, "all"].append(result)
                if each.group in SETS:
                    results[each.group, "held out" if each.held_out else "tuned"].append(result)
    for (group, half), rows in sorted(results.items()):
        means = ", ".join(f"{name} {fmean(row[name] for row in rows):,.1f}" for name in rows[0])
        print(f"  {selector}, {group}, {half} ({len(rows)}): {means}", flush=True)


def run_on(commit, home):
    """Run this script again, with the package as it was at a commit."""
    archive = subprocess.run(["git", "archive", commit, "src"], capture_output=True, check=True)
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(home / commit, filter="data")
    environment = os.environ | {"PYTHONPATH": str(home / commit / "src")}
    subprocess.run([sys.executable, *sys.argv, "--as", commit], env=environment, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalog", type=Path, nargs="?")
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--acme", type=Path)
    parser.add_argument("--before", metavar="COMMIT")
    parser.add_argument("--half", choices=("tuned", "held_out"))
    parser.add_argument("--limit", type=int, help="questions of each set")
    parser.add_argument("--selector", nargs="+", default=["none", "oracle"])
    parser.add_argument("--as", dest="version", default="now", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.before and options.version == "now":
        run_on(options.before, options.home)
    asked = (
        catalog_questions(options.catalog, options.home, options.half, options.limit)
        if options.catalog
        else {}
    )
    asked |= acme_questions(options.acme) if options.acme else {}
    print(options.version, flush=True)
    for selector in options.selector:
        measure(asked, options.home / options.version / "home", selector)


if __name__ == "__main__":
    main()
