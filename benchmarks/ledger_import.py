"""Import a made-up statement into a ledger whose last months were cut off, and compare.

The statement overlaps the ledger by three months. Its dates are up to three days late, and its text
is the payee in capitals, or else the narration, between a bank's prefix and a reference.
"""

import argparse
import csv
import datetime
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

from beancount import loader
from beancount.core import data
from beancount.parser import parser, printer

from leadline import Analyst
from leadline.analyst import ledger

_SPAN = datetime.timedelta(90)


def measure(entries, account, folder):
    transactions = [
        (entry, posting)
        for entry in entries
        if isinstance(entry, data.Transaction)
        for posting in entry.postings
        if posting.account == account
    ]
    cut, rng, new = transactions[-1][0].date - _SPAN, random.Random(1), {}
    with (folder / "main.beancount").open("w") as file:
        printer.print_entries([entry for entry in entries if entry.date < cut], file=file)
    with (folder / "bank.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["Date", "Description", "Amount"])
        for number, (entry, posting) in enumerate(transactions):
            if entry.date >= cut - _SPAN:
                text = f"POS {(entry.payee or entry.narration).upper()} REF{number}"
                day = entry.date + datetime.timedelta(rng.randint(0, 3))
                rows.writerow([day, text, posting.units.number])
                new[text] = entry if entry.date >= cut else None
    started = time.perf_counter()
    with Analyst([folder / "main.beancount"], home=folder / "home") as analyst:
        draft = ledger.draft_import(analyst, folder / "bank.csv")
    drafts = [e for e in parser.parse_string(draft.entry)[0] if isinstance(e, data.Transaction)]
    counts = Counter(lines=len(new), new=sum(map(bool, new.values())))
    for drafted in drafts:
        if (true := new.pop(drafted.narration)) is None:
            counts["duplicated"] += 1
        else:
            is_right = drafted.postings[1].account in {each.account for each in true.postings}
            counts[f"{'right' if is_right else 'wrong'} with {drafted.flag}"] += 1
    counts["lost"] = sum(map(bool, new.values()))
    print(f"{account}: {dict(counts)} in {time.perf_counter() - started:.1f} s")


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("ledger", type=Path)
    arguments.add_argument("accounts", nargs="+")
    options = arguments.parse_args()
    loader.initialize(False)
    entries, _, _ = loader.load_string(options.ledger.read_text())
    for account in options.accounts:
        with tempfile.TemporaryDirectory() as folder:
            measure(entries, account, Path(folder))


if __name__ == "__main__":
    main()
