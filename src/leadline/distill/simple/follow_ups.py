"""Follow-ups, each with the query that it follows. Their replies edit `same` or read `those`."""

from collections.abc import Callable

from leadline.distill.everyday.phrases import Part, period, say
from leadline.distill.simple import questions
from leadline.distill.simple.parts import FUNCTIONS, Parts
from leadline.distill.simple.questions import ASK, HIGH, LIST, LOW, PER

Pair = tuple[str, Part]
_ABOUT = (
    "[And|And|What about|What about|How about|Now|Now|And what about|Same for|Same but|OK, and"
    "|[Thanks. And|Great, now|Now do|And now|Same again,|Same thing but|Let's try|Next,]]"
)
_SWITCH = (
    "[Make [that|it]|[Change|Switch] [that|it|] to|Sorry, I meant|I meant|No,|Actually,"
    "|Actually, I [want|need]|I'd rather have|Use|Give me|Show|Can I [get|have]]"
)
_THOSE = "[those|those|them|them|these]"
_LEAD = "[||||||And|And|Now|OK,|Then|Thanks.|So]"


def follow_up(parts: Parts) -> Pair:
    kinds: dict[Callable[[Parts], Pair], int] = {
        _count_those: 14,
        _figure_of_those: 9,
        _list_those: 8,
        _rank_those: 5,
        _restricted: 12,
        _other_value: 15,
        _other_figure: 13,
        _regrouped: 14,
        _reranked: 9,
        _widened: 3,
        _unrelated: 14,
    }
    return parts.chance.choices(list(kinds), list(kinds.values()))[0](parts)


def _last(parts: Parts, *shapes: Callable[[Parts, float], Part], filtered: float = 0.7) -> str:
    return parts.chance.choice(shapes)(parts, filtered).sql


def _rows_chosen(parts: Parts) -> str:
    q = questions
    return _last(parts, q.count, q.count, q.count, q.listing, q.figure, q.top_rows, filtered=0.85)


def _any(parts: Parts) -> str:
    q = questions
    shapes = (q.count, q.figure, q.count_by, q.figure_by, q.top_rows, q.top_groups, q.listing)
    return _last(parts, *shapes, filtered=0.3)


def _predicate(parts: Parts) -> tuple[Part, str]:
    """Draw a condition worded as a verb phrase, and the join that it needs."""
    subject = parts.subject
    if subject.parents and parts.odds(0.25):
        parent = parts.chance.choice(subject.parents)
        chosen = parts.chance.choice(parent.texts)
        test = Parts(parent, parts.chance).equality(chosen)
        sql = test.sql.replace(f"{chosen.name} ", f"{parent.name}.{chosen.name} ")
        words = f"[are|were] [for|from|by] [a {parent.noun}|{parent.nouns}] {test.words}"
        return Part(words, sql), f" join {parent.name}"
    return parts.predicate(), ""


def _count_those(parts: Parts) -> Pair:
    if parts.odds(0.15):
        last = _last(parts, questions.listing, questions.figure, questions.distinct, filtered=1)
        words = f"{_LEAD} [How many [are there|is that|of them are there|]|Count {_THOSE}]"
        return last, Part(words, "select count(*) from those")
    last, (test, join), nouns = _rows_chosen(parts), _predicate(parts), parts.subject.nouns
    if parts.odds(0.08) and not join:
        words = f"What [share|percentage|percent] of {_THOSE} {test.words}"
        return last, Part(words, f"select percent({test.sql}) from those")
    words = (
        f"{_LEAD} [How many of {_THOSE}|How many of {_THOSE}|How many of [those|these] {nouns}"
        f"|[Of|Among|Out of] {_THOSE}, how many|How many|Count [those|the ones] that]"
    )
    return last, Part(f"{words} {test.words}", f"select count(*) from those{join} where {test.sql}")


def _figure_of_those(parts: Parts) -> Pair:
    last, said = _rows_chosen(parts), parts.figure()
    words = (
        f"{_LEAD} [[{ASK}|] their {said.words}|[{ASK} the|] {said.words} [of|for|among] "
        f"[{_THOSE}|[those|these] {parts.subject.nouns}]]"
    )
    if said.sql.startswith("sum") and parts.odds(0.3):
        words = f"[Add up|Sum] their {said.words.removeprefix(FUNCTIONS['sum'])}"
    if parts.odds(0.12):
        key = parts.pick(parts.subject.groups)
        sql = f"select {key.name}, {said.sql} from those group by {key.name}"
        return last, Part(f"{words} {PER} {key.words}", sql)
    return last, Part(words, f"select {said.sql} from those")


def _list_those(parts: Parts) -> Pair:
    last = _last(parts, questions.count, questions.count, questions.figure, filtered=1)
    subject, draw = parts.subject, parts.chance.random()
    if draw < 0.4:
        words = (
            f"[{LIST} [{_THOSE}|those {subject.nouns}|those rows|them all]|Which ones [are they|]"
            "|Who are they|Show [me|] the [rows|details]|Can I see them]"
        )
        return last, Part(f"{_LEAD} {words}", "select * from those")
    if draw < 0.55:
        test, join = _predicate(parts)
        sql = f"select * from those{join} where {test.sql}"
        return last, Part(f"Which [of {_THOSE}|ones] {test.words}", sql)
    asked = parts.pick(subject.labels * 4 + subject.everything)
    said = f"[{asked.many}|{asked.words}]"
    words = f"{_LEAD} [{LIST}|] [their {said}|the {said} of {_THOSE}]"
    return last, Part(words, f"select {asked.name} from those")


def _rank_those(parts: Parts) -> Pair:
    last = _last(parts, questions.count, questions.listing, filtered=1)
    measure, is_high, n = parts.pick(parts.subject.measures), parts.odds(0.7), parts.count()
    most, outputs = f"the {HIGH if is_high else LOW} {measure.words}", parts.shown_with(measure)
    words = (
        f"[Which {n.words} [of {_THOSE}|] have {most}"
        f"|{'Top' if is_high else 'Bottom'} {n.words} of {_THOSE} by {measure.words}]"
    )
    if parts.odds(0.6):
        words, n = f"Which [of {_THOSE}|one|one of {_THOSE}] has {most}", Part("", "1")
        outputs = outputs.partition(",")[0]
    sql = f"select {outputs} from those order by {measure.name}{' desc' * is_high} limit {n.sql}"
    return last, Part(f"{_LEAD} {words}", sql)


def _restricted(parts: Parts) -> Pair:
    last, nouns = _any(parts), parts.subject.nouns
    lead = "[||||Now|And|But|No,|Actually,|That's wrong,|Same but|Same thing,|Again, but]"
    if parts.odds(0.35):
        chosen = parts.pick(parts.subject.texts)
        value = parts.value(chosen)
        named = f"{chosen.words} {value.words}"
        if parts.is_telling(chosen, value):
            named = f"[{value.words}|{value.words}|the {value.words} [ones|{nouns}]|{named}]"
        words, sign = parts.chance.choice(
            [
                ("[Only|Just|Only for|Just for|Limit it to|Restrict that to] {}", "="),
                ("{} only", "="),
                ("[Exclude|Excluding|Without|Leave out|Ignore|Except|Always exclude] {}", "!="),
            ]
        )
        sql = f"select * from same where {chosen.name} {sign} {value.sql}"
        return last, Part(f"{lead} {words.format(named)}", sql)
    if parts.odds(0.2):
        test, join = _predicate(parts)
        sql = f"select * from same{join} where {test.sql}"
        return last, Part(f"{lead} [only|just] [those|the ones] that {test.words}", sql)
    test = parts.test()[1]
    words = (
        f"{lead} [[Only|Just|Only count|Keep only|Only for|Filter to|Narrow it to] "
        f"[those|the ones|{nouns}|the {nouns}]|Only|Just|Filter that] {test.words}"
    )
    return last, Part(words, f"select * from same where {test.sql}")


def _other_value(parts: Parts) -> Pair:
    subject, draw = parts.subject, parts.chance.random()
    if subject.dates and draw < 0.4:
        chosen = parts.pick(subject.dates)
        old, new = (period(chosen.name, parts.chance) for _ in range(2))
        bare = new.words.rpartition("] ")[2].removeprefix("in ")
        new = Part(f"[{new.words}|{bare}]", new.sql)
    elif draw < 0.75:
        chosen = parts.pick(subject.texts)
        old, value = Part("", f"{chosen.name} = 'x'"), parts.value(chosen)
        words = (
            f"[[for|in|from|||] {value.words}|[for|in|from|||] {value.words}|[for|with|] "
            f"{chosen.words} {value.words}|[where|when] [the|] {chosen.words} is {value.words}]"
        )
        new = Part(words, f"{chosen.name} = {value.sql}")
    else:
        chosen = parts.pick(subject.numbers)
        old, bound = Part("", f"{chosen.name} {parts.bound(chosen).sql}"), parts.bound(chosen)
        if parts.odds(0.25) and " and " not in old.sql:
            number = parts.number(chosen)
            bound = Part(number.words, f"{old.sql.split()[1]} {number.sql}")
        elif bound.sql.startswith("="):
            old = Part("", f"{chosen.name} = 0")
        new = Part(f"[|with {chosen.words}] {bound.words}", f"{chosen.name} {bound.sql}")
    q = questions
    last = _last(parts, q.count, q.count, q.figure, q.figure_by, q.listing, q.top_rows, filtered=0)
    table = f" from {subject.name}"
    last = last.replace(table, f"{table} where {old.sql}")
    words = (
        f"[{_ABOUT} {new.words}|{_ABOUT} {new.words}|[|And|Now|Try|Use|Do] {new.words} instead"
        f"|[Do the same|Same question|Same thing|The same|Repeat that|Rerun it|{_SWITCH}] "
        f"{new.words}|[And if it is|What if it's|What if we use|How does it look] {new.words}]"
    )
    return last, Part(words, f"select * from same where {new.sql}")


def _other_figure(parts: Parts) -> Pair:
    q, instead = questions, "[instead|||]"
    last = _last(parts, q.figure, q.figure, q.figure_by, q.count, q.count_by, filtered=0.5)
    old, _, measure = last.partition(" from ")[0].split()[-1].rstrip(")").partition("(")
    if old != "count" and (function := parts.function()) != old and parts.odds(0.7):
        said = FUNCTIONS[function].replace(" of the", "").replace(" of", "")
        named = f"[||{measure.replace('_', ' ')}]"
        was = FUNCTIONS[old].replace(" of the", "").replace(" of", "")
        instead = f"[{instead}|{instead}|{instead}|[rather than|instead of|, not] the {was}]"
        words = f"[[{_ABOUT}|{_SWITCH}] [the|the|the|] {said} {named} {instead}|{said} instead]"
        return last, Part(words, f"select {function}({measure}) from same")
    if old != "count" and parts.odds(0.25):
        words = f"{_ABOUT} the [count|number of {parts.subject.nouns}] {instead}"
        return last, Part(words, "select count(*) from same")
    other = parts.figure()
    if parts.odds(0.2):
        words = f"[Also show the|Add the|Include the] {other.words} [too|as well||]"
        return last, Part(words, f"select *, {other.sql} from same")
    words = f"[[{_ABOUT}|{_SWITCH}] [the|] {other.words} {instead}|{other.words} instead]"
    return last, Part(words, f"select {other.sql} from same")


def _regrouped(parts: Parts) -> Pair:
    q = questions
    last = _last(parts, q.count, q.count, q.figure, q.figure, q.count_by, q.figure_by, filtered=0.5)
    (key, _), that = parts.group(), "[that|that|it|this|those|them]"
    if parts.odds(0.5):
        lead = f"[{_ABOUT}|{_ABOUT}|||[Show|Group|Give me|Can I [get|see]|Do|Redo] {that}|Same]"
        words = f"{lead} [by|{PER}|{PER}] {key.words} [instead|please||||]"
        return last, Part(words, f"select * from same group by {key.sql}")
    words = (
        f"{_LEAD} [[Can you||] [break {that} [down|down|out]|[split|divide|slice] {that} [up||]]"
        f"|How does that [break down|split]|Breakdown] by {key.words}"
    )
    kept = "same, " * (" group by " in last)
    return last, Part(words, f"select * from same group by {kept}{key.sql}")


def _reranked(parts: Parts) -> Pair:
    q, n = questions, parts.count()
    last = _last(parts, q.top_rows, q.top_rows, q.top_groups, q.count_by, q.figure_by, filtered=0.2)
    if " limit " not in last:
        key = last.partition(" from ")[0].split()[-1]
        words, rest = parts.chance.choice(
            [
                (f"[Just|Only|Show only|Keep|] [the|] top {n.words}", f" desc limit {n.sql}"),
                (f"Which [one|of {_THOSE}] [is the {HIGH}|has the most]", " desc limit 1"),
                ("[Sort [it|that|them],|] [highest first|largest first|descending]", " desc"),
                ("[Sort [it|that|them],|] [lowest first|smallest first|ascending]", ""),
            ]
        )
        return last, Part(f"{_LEAD} {words}", f"select * from same order by {key}{rest}")
    key, *way, _, count = last.partition(" order by ")[2].split()
    if (draw := parts.chance.random()) < 0.5:
        first = f"[{'top' if way else 'bottom'}|{'top' if way else 'bottom'}|first]"
        words = (
            f"[[{_ABOUT}|Just|Only|Show|Give me|] [the|] {first} {n.words}"
            f"|[{_SWITCH}|[Limit|Cut|Extend] it to|Just] [the {first}|] {n.words}] [instead|||]"
        )
        return last, Part(words, f"select * from same limit {n.sql}")
    if draw < 0.8:
        order = f"select * from same order by {key}{'' if way else ' desc'}"
        if count != "1" and parts.odds(0.5):
            words = f"{_ABOUT} the {'bottom' if way else 'top'} {n.words}"
            return last, Part(words, f"{order} limit {n.sql}")
        return last, Part(f"{_ABOUT} the {LOW if way else HIGH} [instead||]", order)
    if "(" in key:
        raise IndexError
    measure = parts.pick(parts.subject.measures)
    words = f"[{_ABOUT}|Rank them|Sort them|] by {measure.words} instead"
    return last, Part(words, f"select * from same order by {measure.name}{' desc' * bool(way)}")


def _widened(parts: Parts) -> Pair:
    if parts.odds(0.5):
        last = _last(parts, questions.count, questions.figure, filtered=1)
        words = f"{_ABOUT} [overall|in all|without the filter|for all {parts.subject.nouns}]"
        return last, Part(words, last.partition(" where ")[0])
    last, asked = (
        _last(parts, questions.listing, questions.top_rows),
        parts.pick(parts.subject.everything),
    )
    words = f"[Also show|Add|Include|With] [their|the] {asked.words} [too|as well||]"
    return last, Part(words, f"select *, {asked.name} from same")


def _unrelated(parts: Parts) -> Pair:
    """A whole question, which keeps nothing of the last."""
    last = _last(parts, questions.count, questions.figure, questions.figure_by)
    fresh = Parts(parts.chance.choice([parts.subject, *parts.subject.parents]), parts.chance)
    if parts.odds(0.5):
        return last, questions.unnamed(fresh)
    new = questions.question(fresh)
    text, lead = say(new.words, parts.chance), "[Now|Next,|Different question:|OK.|Thanks.|And]"
    return last, Part(f"{lead * (fresh.subject.noun in text)} {text}", new.sql)
