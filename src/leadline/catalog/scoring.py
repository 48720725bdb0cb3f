"""Scores candidate tables against a question: a weighted sum of named signals.

The weights are near those that benchmarks/catalog_tune.py fits. No signal measures the size of a
database, and a description can only add to a score.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leadline.catalog.evidence import Floats, Integers, MatchSignals
from leadline.catalog.lexicon import Lexicon, Spelling
from leadline.catalog.profiles import TableProfile
from leadline.catalog.question import ParsedQuestion, Role

LEXICAL_WEIGHTS = {
    "name_share": 0.9,
    "place": 2.3,
    "column_phrases": 1.8,
    "schema_phrases": 6.5,
    "spelt_out": 2.0,
    "columns_spelt_out": 3.0,
    "description_phrases": 1.0,
    "description_share": 2.0,
    "schema_names": 1.8,
    "schema_columns": 1.7,
    "distinctive": 2.8,
    "schema_distinctive": 3.4,
    "complements": 1.9,
    "leads_schema": 0.7,
    "joined": 0.7,
    "with_partner": 2.4,
}
HYBRID_WEIGHTS = {
    "name_share": 1.3,
    "place": 1.2,
    "column_phrases": 2.2,
    "schema_phrases": 7.0,
    "spelt_out": 2.0,
    "columns_spelt_out": 3.0,
    "description_phrases": 1.0,
    "description_share": 2.0,
    "schema_columns": 1.3,
    "distinctive": 2.8,
    "schema_distinctive": 2.8,
    "complements": 2.5,
    "leads_schema": 0.8,
    "joined": 1.0,
    "with_partner": 2.0,
    "meaning": 4.1,
    "schema_meaning": 7.0,
}
_ROLE_WEIGHTS = {
    Role.TOPIC: 1.0,
    Role.REQUEST: 0.1,
    Role.PROPER: 0.6,
    Role.QUOTED: 0.15,
    Role.NUMBER: 0.2,
}
_SPELLING_WEIGHTS = {
    Spelling.SAME: 1.0,
    Spelling.JOINED: 1.0,
    Spelling.CONTRACTED: 0.8,
    Spelling.CLIPPED: 0.8,
    Spelling.SYNONYM: 0.9,
    Spelling.COMPOUND: 0.9,
    Spelling.PART: 0.5,
    Spelling.CORRECTED: 0.6,
    Spelling.TRANSLATED: 1.0,
    Spelling.COMPLETED: 0.5,
}
_MOST_SEARCHED_TERMS = 28
_RARITY_POWER = 0.7
_NAME_WEIGHT, _PLACE_WEIGHT, _DESCRIPTION_WEIGHT, _NOTE_WEIGHT = 2.0, 2.0, 0.4, 0.45
_SATURATION = 0.6
_WIDTH_EFFECT, _USUAL_WIDTH = 0.6, 20
_PARTIAL = 0.2
"""What a word is worth in a name whose other words the question lacks."""
_REPEATED = 0.2
"""What a word gains from being in many columns, by the logarithm of their number."""
_SURE_JOIN = 0.3
_CLEARLY_BETTER = 1.25
_SHORT_QUESTION, _LONG_QUESTION = 10, 30
"""In summed weights of words, each of which is worth two or three."""
_SHORT_DESCRIPTION = 3
_SLIGHT = 0.005
_TINY = 1e-9


@dataclass(frozen=True, slots=True)
class Terms:
    """A question as arrays. `term` and `weight` have one cell for each form of each mention."""

    terms: list[str]
    term: Integers
    weight: Floats
    starts: Integers
    """Where each mention's forms begin."""
    strength: Floats
    """For each of `terms`, how surely the question says it."""
    rarity: Floats
    phrases: Integers
    """Two rows: the first and the second term of each phrase."""

    @classmethod
    def of(cls, question: ParsedQuestion, lexicon: Lexicon) -> "Terms":
        strength: dict[str, float] = {}
        spelt: list[str] = []
        weight, starts = [], []
        for mention in question.mentions:
            starts.append(len(spelt))
            # A common word gains nothing from having a rare synonym.
            ceiling = lexicon.rarity(mention.forms[0].term)
            for form in mention.forms:
                sureness = _SPELLING_WEIGHTS[form.spelling] * form.closeness
                strength[form.term] = max(sureness, strength.get(form.term, 0))
                rarity = min(lexicon.rarity(form.term), ceiling) ** _RARITY_POWER
                spelt.append(form.term)
                weight.append(sureness * rarity * _ROLE_WEIGHTS[mention.role] * mention.emphasis)
        numbers = {term: number for number, term in enumerate(strength)}
        return cls(
            terms=list(strength),
            term=np.array([numbers[term] for term in spelt], np.intp),
            weight=np.array(weight),
            starts=np.array(starts, np.intp),
            strength=np.array(list(strength.values())),
            rarity=np.array([lexicon.rarity(term) for term in strength]),
            phrases=np.array(
                [[numbers[each[at]] for each in question.phrases] for at in (0, 1)], np.intp
            ),
        )

    def boosts(self) -> dict[str, float]:
        """Weigh the most telling terms for the index, which multiplies by rarity itself."""
        weight = np.zeros(len(self.terms))
        np.maximum.at(weight, self.term, self.weight)
        weight *= self.strength
        telling = np.argsort(-weight, kind="stable")[:_MOST_SEARCHED_TERMS].tolist()
        return {self.terms[at]: (weight[at] / self.rarity[at]).item() for at in telling}

    def by_mention(self, by_term: Floats) -> Floats:
        """Reduce a table-by-term array to the best weighted form of each mention."""
        return np.maximum.reduceat(by_term[:, self.term] * self.weight, self.starts, axis=1)


def total(signals: dict[str, Floats]) -> Floats:
    weights = HYBRID_WEIGHTS if "meaning" in signals else LEXICAL_WEIGHTS
    return np.asarray(np.sum([weight * signals[name] for name, weight in weights.items()], axis=0))


def verbatim(question: ParsedQuestion, profiles: Sequence[TableProfile]) -> dict[str, Floats]:
    """Mark the tables whose name, or whose columns' names, the question spells out."""
    held = np.array([[each.has_column(terms) for each in profiles] for terms in question.spellings])
    held = held.reshape(-1, len(profiles)).T
    named = [question.spells_out(each.id) for each in profiles]
    # A column that many candidates have, such as `customer_id`, says little about any one.
    telling = held / np.sqrt(np.maximum(held.sum(axis=0), 1))
    return {
        "spelt_out": np.array(named, np.float64),
        "columns_spelt_out": np.sqrt(telling.sum(axis=1)),
    }


def measure(terms: Terms, evidence: MatchSignals, meaning: Floats | None) -> dict[str, Floats]:
    """`meaning` holds the cosines to the question."""
    count = len(terms.terms)
    in_name, in_place, in_description, in_notes = (
        np.minimum(field.counts(count), 1)
        for field in (evidence.name, evidence.place, evidence.description, evidence.notes)
    )
    name_share = _name_share(terms, evidence)
    column_share = _column_share(terms, evidence)
    relative_width = evidence.columns.parts_per_table[:, None] / _USUAL_WIDTH
    width = 1 - _WIDTH_EFFECT + _WIDTH_EFFECT * np.sqrt(relative_width)
    name = in_name * (_PARTIAL + (1 - _PARTIAL) * name_share[:, None])
    columns = _PARTIAL * (column_share > 0) + (1 - _PARTIAL) * column_share
    columns += _REPEATED * np.log(np.maximum(evidence.columns.counts(count), 1))
    frequency = (
        _NAME_WEIGHT * name
        + _PLACE_WEIGHT * in_place
        + _DESCRIPTION_WEIGHT * in_description
        + (columns + _NOTE_WEIGHT * in_notes) / width
    )
    matches = terms.by_mention(frequency / (frequency + _SATURATION))
    scale = max(matches.sum(axis=1).max(), _TINY)
    matches /= scale
    named = terms.by_mention(name) * name_share[:, None] / scale
    whole_columns = terms.by_mention(column_share**2 / width) / scale
    schema = evidence.schema
    signals = {
        "name_share": name_share,
        "description_share": _description_share(terms, evidence) ** 2,
        "place": terms.by_mention(in_place).sum(axis=1) / scale,
        "schema_names": schema_best(named, schema).sum(axis=1),
        "schema_columns": schema_best(whole_columns, schema).sum(axis=1),
    }
    asked = max(terms.by_mention(np.ones((1, count))).sum(), _TINY)
    signals |= _in_phrases(terms, evidence, width, asked)
    standing = matches.sum(axis=1) + named.sum(axis=1) / 2
    signals |= _among_neighbours(matches, standing, schema)
    signals |= _through_joins(matches, standing, evidence)
    if meaning is not None:
        # One vector says less about one table the more things a question asks for.
        signals["meaning"] = meaning * min(1, _SHORT_QUESTION / asked)
        signals["schema_meaning"] = schema_best(meaning, schema)
    return signals


def _name_share(terms: Terms, evidence: MatchSignals) -> Floats:
    """Return the share of each table's name that the question says."""
    name = evidence.name
    said = np.bincount(name.table, terms.strength[name.term], len(evidence.schema))
    return np.minimum(1, said / np.maximum(evidence.name_length, 1))


def _description_share(terms: Terms, evidence: MatchSignals) -> Floats:
    """Where names are codes, such as `VBAK`, a short description stands in for the name."""
    found = evidence.description
    said = np.bincount(found.table, terms.strength[found.term], len(evidence.schema))
    return said / np.maximum(found.part_lengths, _SHORT_DESCRIPTION)


def _column_share(terms: Terms, evidence: MatchSignals) -> Floats:
    """For each table and term, return the most that the question says of a column holding it."""
    found = evidence.columns
    said = np.bincount(found.part, terms.strength[found.term], len(found.part_lengths))
    shares = np.zeros((len(evidence.schema), len(terms.terms)))
    share_of_column = said / np.maximum(found.part_lengths, 1)
    np.maximum.at(shares, (found.table, found.term), share_of_column[found.part])
    return shares


def _in_phrases(
    terms: Terms, evidence: MatchSignals, width: Floats, asked: float
) -> dict[str, Floats]:
    """Measure how much of the question a name repeats word for word, as in `promo_total_id`."""
    weight = terms.rarity[terms.phrases].min(axis=0) ** _RARITY_POWER / asked
    in_name = evidence.name.pairs(*terms.phrases) * weight
    in_columns = evidence.columns.pairs(*terms.phrases) * weight / width
    in_schema = schema_best(np.maximum(in_name, in_columns), evidence.schema).sum(axis=1)
    return {
        "description_phrases": np.sqrt(evidence.description.pairs(*terms.phrases) @ weight),
        "column_phrases": np.sqrt(in_columns.sum(axis=1)),
        "schema_phrases": in_schema * min(1, asked / _LONG_QUESTION),
    }


def _among_neighbours(matches: Floats, standing: Floats, schema: Integers) -> dict[str, Floats]:
    """Measure what each table says that the others of its schema do not."""
    energy = matches**2
    schema_energy = np.zeros((schema.max() + 1, matches.shape[1]))
    np.add.at(schema_energy, schema, energy)
    distinctive = (matches * energy / (schema_energy[schema] + _TINY)).sum(axis=1)
    leader = np.zeros(schema.max() + 1, np.intp)
    weakest_first = np.lexsort((-np.arange(len(schema)), standing))
    leader[schema[weakest_first]] = weakest_first
    gains = np.maximum(matches - _CLEARLY_BETTER * matches[leader[schema]], 0)
    leads = (standing >= standing[leader[schema]]) & (standing > 0)
    return {
        "distinctive": np.sqrt(distinctive),
        "schema_distinctive": schema_best(distinctive, schema),
        "complements": np.sqrt(gains.sum(axis=1) + _SLIGHT) - np.sqrt(_SLIGHT),
        "leads_schema": leads.astype(np.float64),
    }


def _through_joins(matches: Floats, standing: Floats, evidence: MatchSignals) -> dict[str, Floats]:
    """Measure how well each table is joined to the strong ones."""
    joins = np.maximum(evidence.joins, evidence.joins.T)
    standing = standing / max(standing.max(), _TINY)
    pull = standing * (standing / np.maximum(schema_best(standing, evidence.schema), _TINY)) ** 2
    table, partner = np.nonzero(joins > _SURE_JOIN)
    together = matches.sum(axis=1)
    np.maximum.at(together, table, np.maximum(matches[table], matches[partner]).sum(axis=1))
    return {"joined": (joins * pull).max(axis=1), "with_partner": together}


def schema_best(values: Floats, schema: Integers) -> Floats:
    """Give each table the highest value in its schema."""
    if values.ndim == 1:
        best = np.zeros(len(schema))
        np.maximum.at(best, schema, values)
        return best[schema]
    order = np.argsort(schema)  # `at` is slow in two dimensions.
    starts = np.searchsorted(schema[order], np.arange(schema.max() + 1))
    return np.maximum(np.maximum.reduceat(values[order], starts), 0)[schema]
