"""From text to the tree of exactly one query."""

import re
from dataclasses import dataclass
from itertools import accumulate, pairwise

from sqlglot import ParseError, TokenError, exp
from sqlglot.tokenizer_core import Token, TokenType

from leadline.core.errors import InvalidQuery, Refused
from leadline.dialects import dialect_named
from leadline.guard import syntax
from leadline.guard.messages import place_at

MAX_CHARACTERS = 100_000
MAX_NESTING = 32

_QUERY_WORDS = {"SELECT", "WITH", "FROM", "VALUES", "PIVOT", "UNPIVOT", "SUMMARIZE"}
_BEFORE_A_QUERY = {
    *(TokenType.L_PAREN, TokenType.R_PAREN, TokenType.ALL, TokenType.DISTINCT),
    *(TokenType.UNION, TokenType.EXCEPT, TokenType.INTERSECT),
}
_WRITE = "INSERT|UPDATE|DELETE|MERGE|COPY|CREATE|DROP|ALTER"
_COMMAND = re.compile(
    rf"{_WRITE}|ABORT|ANALY[SZ]E|ATTACH|BACKUP|BEGIN|BINLOG|CACHE|CALL|CHANGE|CHECK|CHECKPOINT"
    r"|CHECKSUM|CLONE|CLOSE|CLUSTER|COMMENT|COMMIT|CONNECT|DEALLOCATE|DECLARE|DENY|DESC|DESCRIBE"
    r"|DETACH|DISCARD|DO|END|EXEC|EXECUTE|EXPLAIN|EXPORT|FETCH|FLUSH|FORCE|GET|GRANT|HANDLER|HELP"
    r"|IMPORT|INSTALL|KILL|LISTEN|LOAD|LOCK|MOVE|NOTIFY|OPTIMIZE|PRAGMA|PREPARE|PURGE|REASSIGN"
    r"|REFRESH|REINDEX|RELEASE|RENAME|REPAIR|REPLACE|RESET|RESTART|REVOKE|ROLLBACK|SAVEPOINT"
    r"|SECURITY|SET|SHOW|SHUTDOWN|SIGNAL|START|STOP|SYSTEM|TRUNCATE|UNINSTALL|UNLISTEN|UNLOCK"
    r"|UPSERT|USE|VACUUM|XA|ADD|ASSERT|EXCHANGE|EXISTS|FOR|IF|LIST|LOOP|LS|MSCK|PUT|REMOVE"
    r"|REPEAT|RESTORE|RM|UNCACHE|UNDROP|UNSET|WATCH|WHILE"
)
_INNER_COMMAND = re.compile(
    rf"[()>] ({_WRITE}|SHOW|DESCRIBE|CALL|PRAGMA|EXPLAIN) (?![(),.=])"
    r"|\( (COPY|MODEL) | INTO | PROCEDURE | FOR (UPDATE|SHARE)|NEXT VALUE FOR"
)


@dataclass(frozen=True, slots=True)
class Statement:
    tree: exp.Expr
    text: str
    """What the tree's positions refer to."""
    display: str
    """The text without its comments and final semicolon."""


def read_statement(text: str, dialect: str) -> Statement:
    """Parse a person's or a model's text, within the stated limits."""
    if len(text) > MAX_CHARACTERS:
        raise Refused(
            f"The statement has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}.",
            rule="length",
            remedy="Put long lists of values in a file, and join it as a source.",
        )
    text = text.removeprefix("\ufeff")
    tokens = _one_statement(text, dialect)
    if (spelt := _with_select(tokens, text)) != text:
        text, tokens = spelt, _one_statement(spelt, dialect)
    if max(accumulate(map(syntax.nesting_step, tokens))) > MAX_NESTING:
        raise Refused(
            f"The statement nests brackets more than {MAX_NESTING} deep.",
            rule="nesting",
            remedy="Move inner queries into WITH clauses.",
        )
    _require_query(tokens)
    return Statement(_parse(tokens, text, dialect), text, _display(tokens, text))


def parse_text(text: str, dialect: str) -> exp.Expr:
    """Parse a row filter or the guard's own output, to which those limits do not apply."""
    return _parse(_one_statement(text, dialect), text, dialect)


def _one_statement(text: str, dialect: str) -> list[Token]:
    if re.search(r"[\x00\ud800-\udfff]", text):
        raise _mistake("The statement holds a NUL or an invalid character.", "Remove it.")
    try:
        tokens = syntax.tokenize(text, dialect)
    except TokenError as error:
        raise _mistake(
            "The statement has an unclosed quote or comment, or a malformed literal.",
            "Close it. A quote inside a string is written twice.",
        ) from error
    if dialect_named(dialect).syntax.executable_comments:
        _refuse_executable_comments(tokens or syntax.tokenize(f"{text}\n;", dialect))
    kept = [token for token in tokens if token.token_type != TokenType.SEMICOLON]
    if not kept:
        raise _mistake("The statement is empty.", "Write one SELECT query.")
    for before, token in pairwise(tokens[tokens.index(kept[0]) :]):
        if before.token_type == TokenType.SEMICOLON and token.token_type != TokenType.SEMICOLON:
            raise Refused(
                f"Only one statement may run, and a second begins{_place(token)}.",
                rule="one-statement",
                remedy="Send one SELECT query.",
            )
    return kept


def _with_select(tokens: list[Token], text: str) -> str:
    """Spell out the standard's `TABLE orders`, which sqlglot does not read everywhere."""
    for at in reversed(range(len(tokens) - 1)):
        word = tokens[at]
        if word.token_type == TokenType.TABLE and tokens[at + 1].token_type != TokenType.L_PAREN:
            opens_a_query = at == 0 or tokens[at - 1].token_type in _BEFORE_A_QUERY
            if opens_a_query and re.match(r"\s+[\w\"`\[]", text[word.end + 1 :]):
                text = f"{text[: word.start]}SELECT * FROM{text[word.end + 1 :]}"
    return text


def _parse(tokens: list[Token], text: str, dialect: str) -> exp.Expr:
    try:
        tree = syntax.parse(tokens, text, dialect)
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise syntax.too_intricate() from error
        words = " ".join("?" if t.token_type in syntax.QUOTED else t.text.upper() for t in tokens)
        if command := _INNER_COMMAND.search(words):
            raise not_a_read(command[0].strip("()> "), "") from error
        raise _syntax_error(error, dialect) from error
    except (AttributeError, IndexError, KeyError, TypeError, ValueError, TokenError) as error:
        # sqlglot trips over some malformed input instead of reporting it.
        raise _mistake("The statement cannot be parsed.", "Check its syntax.") from error
    if tree is None:
        raise _mistake("The statement is empty.", "Write one SELECT query.")
    return tree


def not_a_read(what: str, where: str) -> Refused:
    return Refused(
        f"Only a read-only SELECT may run, and the statement uses {what}{where}.",
        rule="read-only",
        remedy="Write one SELECT query.",
    )


def _require_query(tokens: list[Token]) -> None:
    first = next((token for token in tokens if token.token_type != TokenType.L_PAREN), tokens[0])
    word = first.text.upper().partition(" ")[0]
    if _COMMAND.fullmatch(word):
        raise not_a_read(word, _place(first))
    if word not in _QUERY_WORDS or first.token_type in syntax.QUOTED:
        raise _mistake(
            f"A query cannot begin with {first.text[:40]!r}{_place(first)}.",
            "Begin with SELECT or WITH.",
        )


def _refuse_executable_comments(tokens: list[Token]) -> None:
    for token in tokens:
        if any(re.match(r"M?!", comment) for comment in token.comments):
            raise Refused(
                f"MySQL would run the contents of a /*! comment{_place(token)}.",
                rule="executable-comment",
                remedy="Remove the comment.",
            )


def _syntax_error(error: ParseError, dialect: str) -> InvalidQuery:
    detail = error.errors[0] if error.errors else {}
    fragment = detail.get("highlight") or ""
    where = place_at(detail["line"], detail["col"] - len(fragment) + 1) if fragment else ""
    # Other descriptions name the parser's own classes.
    expected = re.match(r"Expect(ing|ed) [^<]+?(?= but got|$)", detail.get("description") or "")
    engine = dialect_named(dialect)
    return _mistake(
        f"Syntax error near {fragment[:40]!r}{where}.{f' {expected[0]}.' if expected else ''}",
        f"Write {engine.title} SQL, and quote any name that is a keyword or holds "
        f"spaces, as in {engine.quote('order')}.",
    )


def _display(tokens: list[Token], text: str) -> str:
    pieces = []
    done = tokens[0].start
    for token in tokens:
        gap = text[done : token.start]
        if gap.strip():
            gap = "\n" + re.split(r"[^ \t]", gap.rpartition("\n")[2])[0] if "\n" in gap else " "
        pieces += [gap, text[max(done, token.start) : token.end + 1]]
        done = max(done, token.end + 1)
    return "".join(pieces)


def _place(token: Token) -> str:
    return place_at(token.line, token.col - (token.end - token.start))


def _mistake(problem: str, remedy: str) -> InvalidQuery:
    return InvalidQuery(problem, rule="syntax", remedy=remedy)
