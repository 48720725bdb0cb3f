"""Compare every account's balance per currency with beanquery's, for each ledger in a folder."""

import argparse
import sys
import tempfile
from pathlib import Path

from leadline import Analyst

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.support import ledgers

_SUMMED = "SELECT account, currency, sum(number) FROM postings GROUP BY account, currency"
_STORED = "SELECT account, currency, number FROM balances"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    paths = sorted(parser.parse_args().folder.rglob("*.beancount"))
    equal = 0
    for path in paths:
        expected = sorted(ledgers.beanquery_over(path)(_SUMMED))
        with tempfile.TemporaryDirectory() as home, Analyst([path], home=home) as analyst:
            same = all(sorted(analyst.sql(sql).rows) == expected for sql in (_SUMMED, _STORED))
        equal += same
        print(f"{'equal' if same else 'DIFFERENT'}: {len(expected):3} balances in {path}")
    print(f"{equal} of {len(paths)} ledgers equal")
    sys.exit(not paths or equal < len(paths))


if __name__ == "__main__":
    main()
