import difflib
import subprocess
import sys
from datetime import date

import pytest
from typer.testing import CliRunner

from leadline import Analyst
from leadline.analyst import ledger
from leadline.analyst.replay import replay
from leadline.cli.app import app
from leadline.core.errors import BadInput, Refused, StorageFailed
from leadline.core.model import Profile
from leadline.core.policy import Access, Disclosure, Policy
from leadline.sources.ledger import writing
from leadline.sources.ledger.messages import Addition
from tests.support import ledgers
from tests.support.scripted import ScriptedModel, fenced

SENTENCE = "lunch at Sol, 14.50 EUR, by card, 2024-05-02"
GOOD = """\
2024-05-02 * "Sol" "Lunch"
  Expenses:Food:Restaurant   14.50 EUR
  Liabilities:CreditCard    -14.50 EUR"""
UNBALANCED = GOOD.replace("-14.50", "-13.50")
UNKNOWN_ACCOUNT = GOOD.replace("Food:Restaurant", "Food:Restaurants")
BREAKS_ASSERTION = GOOD.replace("05-02", "03-20").replace(
    "Liabilities:CreditCard", "Assets:Bank:Checking"
)
MISTAKES = [
    (UNBALANCED, "Line 1 of the entry: Transaction does not balance"),
    (UNKNOWN_ACCOUNT, "Use an existing one: Expenses:Food:Restaurant"),
    (BREAKS_ASSERTION, "would break main.beancount:40: Balance failed"),
    (GOOD.replace('"Lunch"', "Lunch"), "Line 1 of the entry"),
]


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    """An analyst, and its model, over a ledger that no test may change."""
    path = ledgers.write(tmp_path_factory.mktemp("adding"))
    model = ScriptedModel(lambda prompt: fenced(model.entries.pop(0), "beancount"))
    with Analyst([path], model, home=path.parent / "home") as analyst:
        yield analyst, model
    assert path.read_text() == ledgers.SMALL


def drafted(path, text=GOOD, *model, policy=None, **options):
    with Analyst([path], *model, policy=policy) as analyst:
        return ledger.draft(analyst, text, **options)


@pytest.mark.parametrize(("mistake", "said"), MISTAKES)
def test_a_mistake_is_shown_to_the_model_and_repaired(untouched, mistake, said):
    analyst, model = untouched
    model.entries = [mistake, GOOD]

    draft = ledger.draft(analyst, SENTENCE)

    assert (draft.entry, draft.warnings) == (GOOD, ())
    assert said in model.prompts[-1]


@pytest.mark.parametrize(("mistake", "said"), MISTAKES)
def test_a_mistake_that_stays_is_refused(untouched, mistake, said):
    analyst, model = untouched
    model.entries = [mistake] * 4

    with pytest.raises(Refused, match=said):
        ledger.draft(analyst, SENTENCE)


@pytest.mark.parametrize(
    "directive",
    [
        'plugin "beancount.plugins.auto_accounts"',
        'include "other.beancount"',
        'option "title" "Mine"',
        "pushtag #all",
        "2024-05-01 open Expenses:New",
        "2024-03-01 pad Assets:Bank:Checking Assets:Cash",
    ],
)
def test_only_transactions_are_accepted(untouched, directive):
    analyst, model = untouched
    model.entries = [f"{GOOD}\n{directive}"]

    with pytest.raises(Refused, match="Only transactions"):
        ledger.draft(analyst, SENTENCE)


def test_a_likely_duplicate_and_a_changed_date_are_warned_of(untouched):
    analyst, model = untouched
    model.entries = [GOOD.replace("05-02", "03-02")]

    duplicate, moved = ledger.draft(analyst, SENTENCE).warnings

    assert "duplicate of main.beancount:28" in duplicate
    assert "not dated 2024-05-02" in moved


def test_a_currency_that_the_ledger_never_held_is_warned_of(untouched):
    (warning,) = ledger.draft(untouched[0], GOOD.replace("EUR", "EUT")).warnings

    assert "currency EUT" in warning


def test_each_rehearsal_is_a_step_that_a_replay_passes_over(untouched):
    analyst, model = untouched
    model.entries = [UNBALANCED, GOOD]

    trail = ledger.draft(analyst, SENTENCE).trail

    failed, passed = (step.detail for step in trail.steps if step.kind == "draft")
    assert (failed["code"], failed["rule"]) == (UNBALANCED, "ledger-entry")
    assert (passed["intent"], passed["code"]) == ("draft", GOOD)
    assert replay(analyst.runtime, trail) == []


def test_ask_never_writes(untouched):
    analyst, model = untouched
    model.entries = [GOOD] * 20

    assert analyst.ask(f"Add to the postings: {SENTENCE}").status == "unanswered"


@pytest.mark.parametrize("before", ["", "; one\n; two\n", ledgers.SMALL])
def test_the_diff_is_a_unified_diff(before):
    after = f"{before}\n{GOOD}\n"
    addition = Addition(None, "x.bean", before.encode(), f"\n{GOOD}\n".encode(), ())
    sides = before.splitlines(), after.splitlines(), "x.bean", "x.bean"

    assert writing.diff(addition) == "\n".join(difflib.unified_diff(*sides, lineterm=""))


def test_appending_keeps_permissions_line_ends_and_links(tmp_path):
    before = ledgers.SMALL.replace("\n", "\r\n").rstrip()
    real = ledgers.write(tmp_path, before, "real.beancount")
    real.chmod(0o640)
    link = tmp_path / "main.beancount"
    link.symlink_to(real)

    drafted(link).append()

    assert real.read_bytes().decode() == before + f"\n\n{GOOD}\n".replace("\n", "\r\n")
    assert real.stat().st_mode & 0o777 == 0o640
    assert link.is_symlink()


def test_an_entry_goes_into_an_included_file_unless_any_file_changed_meanwhile(tmp_path):
    text = ledgers.SMALL + 'include "2024/may.bean"\n'
    path, may = ledgers.write(tmp_path, text), ledgers.write(tmp_path, "", "2024/may.bean")
    with Analyst([path]) as analyst:
        draft = ledger.draft(analyst, GOOD, into=may)
        with pytest.raises(BadInput, match="not part of"):
            ledger.draft(analyst, GOOD, into=tmp_path / "other.bean")

    path.write_text(text + "; edited\n")
    with pytest.raises(Refused, match="changed"):
        draft.append()
    assert may.read_text() == ""

    path.write_text(text)
    draft.append()
    with pytest.raises(Refused, match="changed"):
        draft.append()
    assert may.read_text() == GOOD + "\n"


def test_old_errors_do_not_block_an_entry_and_plugins_do_not_invent_accounts(tmp_path):
    text = f'plugin "beancount.plugins.auto_accounts"\n{ledgers.SMALL}\n{UNBALANCED}\n'
    with Analyst([ledgers.write(tmp_path, text)]) as analyst:
        assert "does not balance" in ledger.draft(analyst, GOOD).warnings[0]
        with pytest.raises(Refused, match="no account"):
            ledger.draft(analyst, UNKNOWN_ACCOUNT)


def test_a_full_disk_leaves_the_ledger_as_it_was(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    path = ledgers.write(tmp_path / "books")
    draft = drafted(path)
    monkeypatch.setattr("os.fsync", full)

    with pytest.raises(StorageFailed, match="No space"):
        draft.append()
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == ledgers.SMALL


@pytest.mark.parametrize(
    ("accident", "status", "added"),
    [
        ("os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)", -9, f"\n{GOOD}\n"),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (draft.path.stat().st_size + 20,) * 2)", 1, ""),
    ],
    ids=["killed", "room for half the entry"],
)
def test_an_accident_leaves_no_copy_and_no_half_entry(tmp_path, accident, status, added):
    path = ledgers.write(tmp_path / "books")
    script = f"""
import os, resource, signal, sys
from leadline import Analyst
from leadline.analyst import ledger
draft = ledger.draft(Analyst([sys.argv[1]]), sys.argv[2])
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
{accident}
draft.append()
"""
    finished = subprocess.run([sys.executable, "-c", script, path, GOOD], check=False)

    assert finished.returncode == status
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == ledgers.SMALL + added


@pytest.mark.parametrize(
    ("profile", "policy"),
    [(Profile(compact=True), None), (Profile(), Policy(disclosure=Disclosure(max_cells=0)))],
)
def test_history_drafts_when_the_model_cannot_or_may_not(tmp_path, profile, policy):
    model = ScriptedModel("", profile=profile)

    assert drafted(ledgers.write(tmp_path), SENTENCE, model, policy=policy).entry == GOOD
    assert not model.prompts


def test_a_restricted_role_cannot_add(tmp_path):
    with pytest.raises(Refused, match="policy"):
        drafted(ledgers.write(tmp_path), policy=Policy(Access(deny_columns=("postings.payee",))))


def test_the_command_shows_a_diff_and_writes_only_when_confirmed(tmp_path):
    path = ledgers.write(tmp_path)
    command = ["ledger", "add", "lunch at Sol, 14.50 EUR, today", "-s", str(path), "--no-model"]
    entry = GOOD.replace("2024-05-02", str(date.today()))

    unanswered = CliRunner().invoke(app, command, input="")
    assert unanswered.exit_code == 1
    assert "+  Expenses:Food:Restaurant" in unanswered.stdout
    assert path.read_text() == ledgers.SMALL

    assert CliRunner().invoke(app, command, input="y\n").exit_code == 0
    again = CliRunner().invoke(app, [*command, "--yes"])
    assert "duplicate" in again.stderr
    assert path.read_text() == ledgers.SMALL + f"\n{entry}\n" * 2
