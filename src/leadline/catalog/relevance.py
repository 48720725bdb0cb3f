"""Whether a search found anything, or only what any string would find by coincidence."""

import math

from leadline.catalog.evidence import Floats, MatchSignals
from leadline.catalog.lexicon import Form, Lexicon, Spelling
from leadline.catalog.question import ParsedQuestion
from leadline.catalog.scoring import Terms

_GUESSES = (Spelling.CLIPPED, Spelling.SYNONYM, Spelling.TRANSLATED)
_LEAST_CLOSENESS = 0.3
_OBSCURE = math.log(1_000)
"""The rarity of a term that one table in a thousand holds. Nonsense resembles some such term."""
_CHANCE_COSINE, _CHANCE_GROWTH = 0.26, 0.023
"""The best cosine that nonsense reaches, which grows with the logarithm of the catalog's size."""


def matches_a_word(
    question: ParsedQuestion, terms: Terms, evidence: MatchSignals, lexicon: Lexicon
) -> bool:
    def counts(form: Form) -> bool:
        is_likely = form.closeness >= _LEAST_CLOSENESS and lexicon.rarity(form.term) < _OBSCURE
        return is_likely or form.spelling not in _GUESSES

    fields = evidence.name, evidence.place, evidence.columns, evidence.description, evidence.notes
    held = {terms.terms[at] for field in fields for at in field.term.tolist()}
    forms = (form for mention in question.mentions for form in mention.forms)
    return any(form.term in held and counts(form) for form in forms)


def matches_in_meaning(cosines: Floats | None, tables: int) -> bool:
    chance = _CHANCE_COSINE + _CHANCE_GROWTH * math.log(tables)
    return cosines is not None and bool(cosines.max() > chance)
