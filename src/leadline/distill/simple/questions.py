"""Whole questions about one table, as people type them: polite, imperative or terse."""

from collections.abc import Callable

from leadline.distill.everyday.phrases import Part
from leadline.distill.simple.parts import FUNCTIONS, Parts

ASK = (
    "[What is|What is|What's|Show|Show me|Give me|Find|Get|Tell me|Compute|Calculate|Return|Report"
    "|I need|I'd like|I want to know|Can you [tell|give|show] me|Please [show|give me|find]"
    "|Work out|Display|Look up|Pull|Could you [get|find|work out]|Let me see|I'm after]"
)
LIST = (
    "[List|List|Show|Show me|Give me|Find|Get|What are|Which are|Return|Display|Name|Pull up"
    "|I need|Can you list|Please list]"
)
PER = (
    "[by|by|by|per|per|for each|for each|in each|[grouped|broken down|broken out|split] by"
    "|[for every|within each|under each|across each|according to|separately for each]]"
)
HIGH = "[highest|highest|largest|biggest|greatest|most]"
LOW = "[lowest|lowest|smallest|least]"


def question(parts: Parts) -> Part:
    shapes: dict[Callable[[Parts], Part], int] = {
        count: 16,
        figure: 20,
        count_by: 14,
        figure_by: 16,
        top_rows: 14,
        top_groups: 9,
        distinct: 4,
        listing: 7,
        unnamed: 3,
    }
    return parts.chance.choices(list(shapes), list(shapes.values()))[0](parts)


def _nouns(parts: Parts) -> str:
    nouns, name = parts.subject.nouns, parts.subject.name.strip("_")
    spaced = name.replace("_", " ")
    rows = f"[{spaced} [rows|records|entries]|[rows|records] [in|of] [{name}|the {spaced} table]]"
    return f"[{nouns}|{nouns}|{nouns}|{nouns}|{nouns}|{spaced}|{rows}]"


def _among(parts: Parts) -> str:
    nouns, name = _nouns(parts), parts.subject.name.strip("_").replace("_", " ")
    return (
        f"[[of|of|for|across|among|over] [all|the|||all the] {nouns}|in [{name}|the {name} table]]"
    )


def _select(parts: Parts, outputs: str, rest: str = "") -> str:
    return f"select {outputs} from {parts.subject.name}{rest}"


def count(parts: Parts, filtered: float = 0.7) -> Part:
    only, nouns = parts.filters(filtered), _nouns(parts)
    if only.sql and parts.odds(0.25):
        chosen = parts.pick(parts.subject.texts)
        value = parts.value(chosen)
        words = (
            f"How many {nouns} [have|had|are with] [a|the||] {chosen.words} [of||] {value.words}"
        )
        if parts.is_telling(chosen, value) and parts.odds(0.5):
            words = (
                f"[How many {nouns} [are|were] [|in|from] {value.words}"
                f"|[How many|Count [the|]|Number of] {value.words} {parts.subject.nouns}]"
            )
        return Part(words, _select(parts, "count(*)", f" where {chosen.name} = {value.sql}"))
    words = (
        f"[How many {nouns} [are there|do we have|exist|are listed|are there in total||]"
        f"|[Count|Count the|Count all|Count up the|Please count the|Tally the] {nouns}"
        f"|[Number of|Count of|Total number of|# of|No. of] {nouns}|{parts.subject.noun} count"
        f"|{ASK} the [total|||] [number|number|count] of {nouns}"
        f"|[Tell me|Find out|I want to know] how many {nouns} [there are|we have]]"
    )
    if not only.sql:
        name = parts.subject.name.strip("_").replace("_", " ")
        words = f"[{words}|{words}|{words}|How many rows does {name} have|{name} row count]"
    words = f"{words} {only.words}"
    if parts.odds(0.12):
        words = (
            f"[{nouns} {only.words}[:|,| -] [how many|how many are there|count|total count]"
            f"|[Give me a|I need a|Get a|Do a] [count|tally|head count] of [the|] {nouns} "
            f"{only.words}|[Of|Among] [all|] the {nouns} {only.words}, how many are there]"
        )
    elif only.sql and parts.odds(0.25):
        test = parts.predicate()
        lead = f"[How many [of the||] {nouns}|[Of|Among] [all|] the {nouns}, how many]"
        return Part(f"{lead} {test.words}", _select(parts, "count(*)", f" where {test.sql}"))
    return Part(words, _select(parts, "count(*)", only.sql))


def figure(parts: Parts, filtered: float = 0.45) -> Part:
    only, function = parts.filters(filtered), parts.function()
    measure, among = parts.pick(parts.subject.measures), _among(parts)
    said, outputs = f"{FUNCTIONS[function]} {measure.words}", f"{function}({measure.name})"
    words = f"[{ASK} the|{ASK} the|] {said} {among}"
    if (draw := parts.chance.random()) < 0.08 and (other := parts.function()) != function:
        words = f"{ASK} the {FUNCTIONS[other]} and {said} {among}"
        outputs = f"{other}({measure.name}), {outputs}"
    elif draw < 0.3:
        noun, nouns = parts.subject.noun, parts.subject.nouns
        words = (
            f"[[{ASK} the||] {FUNCTIONS[function]} {noun} {measure.words}|[{noun}|{nouns}:] {said}"
            f"|{noun} {measure.words} [{function}|{function.replace('avg', 'average')}]]"
        )
    elif draw < 0.5 and function == "sum":
        words = (
            f"[[Add up|Sum|Sum up|Total|Total up] [the|the|] {measure.words} {among}"
            f"|How much {measure.words} do [the|all] {_nouns(parts)} have [in total|altogether]]"
        )
    elif draw < 0.45 and function == "avg":
        words = f"[Average the|On average, what is the] {measure.words} {among}"
    elif draw < 0.56 and function in ("sum", "avg"):
        how = "[in total|added up|summed|all together]" if function == "sum" else "on average"
        words = f"[What is the|What's the||] {measure.words} {among} {only.words}[,|] {how}"
        return Part(words, _select(parts, outputs, only.sql))
    elif draw > 0.92:
        words = f"[{ASK} the|] {said}"
    elif draw > 0.78:
        lead = f"[For|Among|Across|Looking at|Take|] [the|] {_nouns(parts)} {only.words}"
        words = f"{lead}[,|,|:] [[what is|what's|show|give] [the|the|their]|] {said}"
        return Part(words, _select(parts, outputs, only.sql))
    return Part(f"{words} {only.words}", _select(parts, outputs, only.sql))


def _grouped(parts: Parts, words: str, keys: Part, sql: str, only: Part) -> Part:
    group = "1" if "(" in keys.sql else keys.sql
    rest = f"{only.sql} group by {group}"
    if parts.odds(0.08):
        words += ", [highest first|largest first|most first|sorted descending|from high to low]"
        rest += f" order by {sql} desc"
    elif group == "1":
        rest += " order by 1"
    return Part(words, _select(parts, f"{keys.sql}, {sql}", rest))


def count_by(parts: Parts, filtered: float = 0.15) -> Part:
    only, (key, _), nouns = parts.filters(filtered), parts.group(), _nouns(parts)
    if parts.odds(0.06) and "(" not in key.sql:
        second = parts.pick(parts.subject.groups)
        key = Part(f"{key.words} and {second.words}", f"{key.sql}, {second.name}")
    rows, each = f"{nouns} {only.words}", f"[For each|For every|Per|In each|By] {key.words}[,|,|:]"
    words = (
        f"[[Count the|Count|Number of|Count of|{ASK} the [number|count] of|Tally] {rows} {PER} "
        f"{key.words}|How many {rows} [are there|do we have||] {PER} {key.words}"
        f"|[Count the|Count|Number of] {rows} {PER} {key.words}"
        f"|{each} [how many {rows} [are there|]|count the {rows}|show the number of {rows}]"
        f"|[{parts.subject.nouns} {only.words}|{parts.subject.noun} [count|counts] {only.words}] "
        f"[by|per] {key.words}"
        f"|[[Break down|Split] the {rows} by {key.words}|Group [the|] {rows} by {key.words} and "
        f"count [them|]|[Breakdown|Distribution] of {rows} by {key.words}"
        f"|How many {rows} [does each {key.words} have|[fall under|belong to|are in] each "
        f"{key.words}]|How are the {rows} [split|spread|distributed] [by|across] {key.words}"
        f"|{LIST} each {key.words} [and|with] [its|the] number of {rows}]]"
    )
    return _grouped(parts, words, key, "count(*)", only)


def figure_by(parts: Parts, filtered: float = 0.15) -> Part:
    only, (key, _), said = parts.filters(filtered), parts.group(), parts.figure()
    among, nouns = f"{_among(parts)} {only.words}", f"{_nouns(parts)} {only.words}"
    words = (
        f"[[{ASK} the|] {said.words} {among} {PER} {key.words}"
        f"|[{ASK} the|] {said.words} {PER} {key.words} {among}"
        f"|[For each|For every|Per|By] {key.words}, [what is|show|give|find|compute] the "
        f"{said.words} {among}"
        f"|[[{parts.subject.noun}|{parts.subject.nouns}:||] {said.words} {PER} {key.words} "
        f"{only.words}|Group [the|] {nouns} by {key.words} and [show|give|find] the {said.words}"
        f"|{LIST} each {key.words} {among} [and|with] [its|the] {said.words}]]"
    )
    if said.sql.startswith("sum") and parts.odds(0.15):
        measure = said.words.removeprefix(FUNCTIONS["sum"])
        words = f"[Add up|Sum|Sum up|Total] [the|] {measure} {among} {PER} {key.words}"
    return _grouped(parts, words, key, said.sql, only)


def top_rows(parts: Parts, filtered: float = 0.3) -> Part:
    only, measure = parts.filters(filtered), parts.pick(parts.subject.measures)
    is_high, n, nouns = parts.odds(0.72), parts.count(), f"{parts.subject.nouns} {only.words}"
    most, top = (HIGH, "top") if is_high else (LOW, "bottom")
    most, way = f"{most} {measure.words}", "descending" if is_high else "ascending"
    ranked = (
        f"[{top} {n.words} {nouns} [by|by|ranked by|in terms of] {measure.words}"
        f"|{n.words} {nouns} [with|with|that have|having] the {most}"
        f"|[{top} {n.words} {nouns} [on|for|based on|when ranked by|sorted by] {measure.words}"
        f"|{n.words} [{HIGH if is_high else LOW}|{top}] {nouns} by {measure.words}]]"
    )
    outputs, draw = parts.shown_with(measure), parts.chance.random()
    if draw < 0.3:
        asked = parts.pick(parts.subject.labels * 3 + parts.subject.everything)
        words, outputs = f"[{LIST} the|] [{asked.many}|{asked.words}] of the {ranked}", asked.name
    elif draw < 0.45:
        noun, n = f"{parts.subject.noun} {only.words}", Part("", "1")
        words = f"[Which {noun} has the|[Show|Find|Give me] the {noun} with the|{noun} with] {most}"
        outputs = outputs.partition(",")[0]
    else:
        words = (
            f"[{ranked}|{LIST} the {ranked}|{LIST} the {ranked}"
            f"|Which {n.words} {nouns} have the {most}"
            f"|[[Rank|Sort|Order] [the|] {nouns} by {measure.words} {way} and [show|keep|give] the "
            f"first {n.words}|{nouns} by {measure.words}[,|:| -] {top} {n.words} [only||]"
            f"|[By|Going by|In terms of] {measure.words}, [which|what] are the {top} {n.words} "
            f"{nouns}|{most}[:|,] {top} {n.words} {nouns}]]"
        )
    rest = f"{only.sql} order by {measure.name}{' desc' * is_high} limit {n.sql}"
    return Part(words, _select(parts, outputs, rest))


def top_groups(parts: Parts, filtered: float = 0.15) -> Part:
    only, (key, keys), n = parts.filters(filtered), parts.group(), parts.count()
    is_high, nouns = parts.odds(0.8), f"{_nouns(parts)} {only.words}"
    if parts.odds(0.5):
        said = Part(f"[number of {nouns}|{parts.subject.noun} count {only.words}]", "count(*)")
        most = f"the {'most' if is_high else 'fewest'} {nouns}"
        common = f"{'most' if is_high else 'least'} [common|frequent]"
        one = f"[What is the|Find the|] {common} {key.words} [of|among|for] {nouns}"
        several = f"[{LIST} the|] {n.words} {common} {keys} [of|among|for] {nouns}"
    else:
        said = parts.figure(parts.chance.choice(["sum", "avg"]))
        said = Part(f"{said.words} {_among(parts)} {only.words}", said.sql)
        most = f"the {HIGH if is_high else LOW} {said.words}"
        one, several = f"{key.words} with {most}", f"[{LIST} the|] {n.words} {keys} with {most}"
    top = f"{'top' if is_high else 'bottom'} {n.words} {keys} by {said.words}"
    words = f"[{top}|{LIST} the {top}|Which {n.words} {keys} have {most}|{several}]"
    outputs = f"{key.sql}, {said.sql}"
    if parts.odds(0.3):
        words, outputs, n = f"[Which {key.words} has {most}|{one}]", key.sql, Part("", "1")
    group = "1" if "(" in key.sql else key.sql
    rest = f"{only.sql} group by {group} order by {said.sql}{' desc' * is_high} limit {n.sql}"
    return Part(words, _select(parts, outputs, rest))


def distinct(parts: Parts, filtered: float = 0.15) -> Part:
    only, chosen = parts.filters(filtered), parts.pick(parts.subject.groups)
    kinds = f"[different|distinct|unique] [{chosen.many}|{chosen.many}|{chosen.words} values]"
    among = f"{_among(parts)} {only.words}"
    if parts.odds(0.3):
        words = f"[{LIST} the|] {kinds} {among}"
        return Part(words, _select(parts, f"distinct {chosen.name}", only.sql))
    words = f"[How many {kinds} [are there|appear|]|[Count the|Count|Number of] {kinds}] {among}"
    return Part(words, _select(parts, f"count(distinct {chosen.name})", only.sql))


def listing(parts: Parts, filtered: float = 0.85) -> Part:
    only, subject = parts.filters(filtered), parts.subject
    nouns = f"{subject.nouns} {only.words}"
    if parts.odds(0.3):
        return Part(f"[{LIST} [all|the|all the]|] {nouns}", _select(parts, "*", only.sql))
    asked = [parts.pick(subject.labels * 3 + subject.everything) for _ in range(2)]
    asked = asked[: parts.chance.choice([1, 1, 2])]
    said = " and ".join(f"[{each.words}|{each.many}]" for each in asked)
    words = f"[[{LIST} the|] {said} [of|for] [the|all|] {nouns}|{subject.noun} {said} {only.words}]"
    return Part(words, _select(parts, ", ".join(each.name for each in asked), only.sql))


def unnamed(parts: Parts) -> Part:
    """Leave the table unsaid, as people do who have only one."""
    only, said = parts.filters(0.25), parts.figure()
    if parts.odds(0.4):
        return Part(f"[{ASK} the|] {said.words} {only.words}", _select(parts, said.sql, only.sql))
    key, _ = parts.group()
    words = f"[{ASK} the|] {said.words} {PER} {key.words} {only.words}"
    return _grouped(parts, words, key, said.sql, only)
