"""A made-up ledger, and the questions that its keeper would ask."""

import random
from collections.abc import Callable
from datetime import date

from leadline.distill.everyday.phrases import Part, literal, period, time_unit, top_count
from leadline.distill.everyday.world import EVENT_ROWS, Entity, EntityField, Role, recent_days

_ACCOUNTS = {
    "Expenses": (
        "Food:Groceries Food:Restaurant Food:Coffee Home:Rent Home:Electricity Home:Internet "
        "Transport:Fuel Transport:Train Health:Dentist Health:Pharmacy Travel:Hotels "
        "Travel:Flights Taxes:Federal Fun:Books Fun:Cinema Clothing Gifts Insurance:Car "
        "Bank:Fees Childcare"
    ),
    "Income": "Work:Salary Work:Bonus Interest Dividends Freelance",
    "Assets": "Bank:Checking Bank:Savings Cash Broker:Pension",
    "Liabilities": "Visa Mortgage Loans:Student",
}
_PAYEES = ("Corner Market", "Luigi's", "Metro Transit", "Shell", "City Power", "Bean There", "Ikea")
_TAGS = ("wedding", "trip-lisbon", "renovation", "reimbursable")
_OTHER_TABLES = {
    "accounts": "account name parent depth account_type open_date close_date currencies",
    "prices": "date currency number quote_currency",
    "assertions": "date account number currency difference",
}
_LESSER_COLUMNS = "balance flag links metadata cost_number price_number transaction_id location"
_SPENT = "How much [did I spend|did we spend|have I spent|was spent]"


class LedgerAsker:
    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._home, self._abroad = chance.sample(["USD", "EUR", "GBP", "CHF", "CAD"], 2)
        middle = chance.choice(["", "", "US:", "Joint:"])
        self._accounts = [
            f"{root}:{middle * (root != 'Expenses')}{leaf}"
            for root, leaves in _ACCOUNTS.items()
            for leaf in leaves.split()
            if chance.random() < 0.8
        ]

    def entities(self) -> list[Entity]:
        chance = self._chance
        days = recent_days(EVENT_ROWS * 3, chance)
        postings = self._amounts("postings", chance.choices(self._accounts, k=len(days)), days)
        extra: list[tuple[str, Role, list[object]]] = [
            ("payee", "category", list(chance.choices(_PAYEES, k=len(days)))),
            ("narration", "spare", [None] * len(days)),
            ("tags", "category", list(chance.choices(["", "", *_TAGS], k=len(days)))),
            ("year", "key", [day.year for day in days]),
            ("month", "spare", [f"{day:%Y-%m}" for day in days]),
            ("quarter", "spare", [f"{day.year}-Q{(day.month + 2) // 3}" for day in days]),
        ]
        postings.fields[-2:-2] = [EntityField(postings, *described) for described in extra]
        for name in _LESSER_COLUMNS.split()[: chance.choice([0, 3, 8])]:
            postings.add(name, "spare", [None] * len(days))
        entities = [postings, self._amounts("balances", self._accounts, days)]
        for table in chance.sample(sorted(_OTHER_TABLES), chance.randint(0, 3)):
            entities.append(Entity(table, table, len(self._accounts)))
            for name in _OTHER_TABLES[table].split():
                blank = [None] * len(self._accounts)
                entities[-1].add(name, "spare", self._accounts if name == "account" else blank)
        return entities

    def _amounts(self, table: str, accounts: list[str], days: list[date]) -> Entity:
        entity = Entity(table, table, rows := len(accounts))
        numbers = [self._chance.randint(1, 900) for _ in accounts]
        entity.add("date", "date", list(map(str, days[:rows])))
        entity.add("account", "category", accounts)
        entity.add("number", "measure", numbers)
        entity.add("currency", "category", self._chance.choices([self._home, self._abroad], k=rows))
        entity.add(f"number_{self._home.lower()}", "measure", numbers)
        entity.add(f"currency_{self._home.lower()}", "category", [self._home] * rows)
        entity.add("account_type", "category", [name.split(":")[0] for name in accounts])
        return entity

    def ask(self) -> Part:
        shapes: dict[Callable[[], Part], int] = {
            self._total: 8,
            self._over_time: 4,
            self._ranking: 5,
            self._balance: 4,
            self._rows: 3,
        }
        return self._chance.choices(list(shapes), list(shapes.values()))[0]()

    def _branch(self, root: str) -> Part:
        parts = self._chance.choice([a for a in self._accounts if a.startswith(root)]).split(":")
        depth = self._chance.randint(2, len(parts)) if root == "Expenses" else len(parts)
        branch = ":".join(parts[:depth])
        word = parts[depth - 1].lower()
        return Part(f"[{word}|{word}|{word}|{branch}]", f"account like '{branch}%'")

    def _spending(self, *, whole: float, dated: float = 0.65) -> Part:
        """Choose what was spent on, and when."""
        draw, everything = self._chance.random(), "account like 'Expenses%'"
        if draw < whole:
            subject = Part("", everything)
        elif (draw := self._chance.random()) < 0.72:
            branch = self._branch("Expenses")
            subject = Part(f"on {branch.words}", branch.sql)
        elif draw < 0.9:
            payee = self._chance.choice(_PAYEES)
            subject = Part(f"[at|with] {payee}", f"{everything} and payee = {literal(payee)}")
        else:
            tag = self._chance.choice(_TAGS)
            subject = Part(f"[on|tagged|for the] {tag}", f"{everything} and tags like '%{tag}%'")
        return self._dated(subject, dated)

    def _dated(self, subject: Part, odds: float) -> Part:
        if self._chance.random() >= odds:
            return subject
        when = period("date", self._chance)
        return Part(f"{subject.words} {when.words}", f"{subject.sql} and {when.sql}")

    def _total(self) -> Part:
        if self._chance.random() < 0.25:
            branch = self._branch("Income")
            every = Part("", "account like 'Income%'")
            only = self._dated(
                self._chance.choice([every, Part(f"from {branch.words}", branch.sql)]), 0.7
            )
            return Part(
                f"[How much did I [earn|make|receive]|What was my [total|] income] {only.words}?",
                f"select -sum(number), currency from postings where {only.sql} group by currency",
            )
        only, unit, suffix = self._spending(whole=0.15), "", ""
        if self._chance.random() < 0.15:
            unit, suffix = f"in {self._home}", f"_{self._home.lower()}"
        return Part(
            f"[{_SPENT}|{_SPENT}|[What were my|Total] [expenses|spending]] {only.words} {unit}?",
            f"select sum(number{suffix}), currency{suffix} from postings where {only.sql} "
            f"group by currency{suffix}",
        )

    def _over_time(self) -> Part:
        unit = time_unit("date", self._chance)
        words, total = f"[{_SPENT}|[Show|] [my|] [spending|expenses]]", "sum(number)"
        only = self._spending(whole=0.4, dated=0.4)
        if self._chance.random() < 0.2:
            words, total = "[Show my income|Income|How much did I earn]", "-sum(number)"
            only = self._dated(Part("", "account like 'Income%'"), 0.4)
        return Part(
            f"{words} {only.words} [per|by|each] {unit.words}",
            f"select {unit.sql}, {total}, currency from postings where {only.sql} "
            "group by 1, currency order by 1",
        )

    def _ranking(self) -> Part:
        only, count = self._spending(whole=0.85, dated=0.5), top_count(self._chance)
        one, many, key = self._chance.choice(
            [
                (
                    "[category|account]",
                    "[expense categories|expense accounts|categories]",
                    "account",
                ),
                ("[payee|merchant|shop]", "[payees|merchants]", "payee"),
            ]
        )
        words, limit = self._chance.choice(
            [
                (
                    f"[What are my|Show the|] [top {count.words}|{count.words} biggest] {many}",
                    count.sql,
                ),
                (f"Which {one} [did I spend the most on|cost the most|got the most money]", "1"),
                (f"[Break down my|Show|Total|] [spending|expenses] [by|per] {one}", ""),
            ]
        )
        return Part(
            f"{words} {only.words}",
            f"select {key}, sum(number), currency from postings where {only.sql} "
            f"group by {key}, currency order by 2 desc{limit and ' limit '}{limit}",
        )

    def _balance(self) -> Part:
        held = self._branch(self._chance.choice(["Assets", "Assets", "Liabilities"]))
        balance = f"[What is|What's] [the balance of|my balance in] [my|] {held.words} [account|]"
        words, test = self._chance.choice(
            [
                (f"[{balance}|How much [is|do I have] in {held.words}]", held.sql),
                (balance, held.sql),
                ("What is my [current|] net worth", "account_type in ('Assets', 'Liabilities')"),
                (
                    "[How much do I owe|What are my total liabilities]",
                    "account like 'Liabilities%'",
                ),
            ]
        )
        table = "balances"
        if self._chance.random() < 0.25:
            year = self._chance.randint(2022, 2024)
            words, table = f"{words} at the end of {year}", "postings"
            test += f" and year(date) <= {year}"
        sql = f"select sum(number), currency from {table} where {test} group by currency"
        return Part(f"{words}?", sql)

    def _rows(self) -> Part:
        only, count = self._spending(whole=0.3, dated=0.4), top_count(self._chance)
        rows = "date, payee, narration, number, currency"
        words, outputs, order = self._chance.choice(
            [
                ("[List|Show] [my|all] [purchases|transactions|expenses]", rows, "order by date"),
                (
                    "What was my [largest|biggest] [expense|purchase]",
                    rows,
                    "order by number desc limit 1",
                ),
                (
                    f"My {count.words} largest expenses",
                    rows,
                    f"order by number desc limit {count.sql}",
                ),
                ("When did I last [spend money|pay]", "max(date)", ""),
                ("How many [times did I pay|purchases did I make]", "count(*)", ""),
            ]
        )
        sql = f"select {outputs} from postings where {only.sql} {order}"
        return Part(f"{words} {only.words}", sql.strip())
