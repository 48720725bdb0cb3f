"""Miniature benchmarks in the official layouts."""

import json
import sqlite3
from contextlib import closing

PETS = """
CREATE TABLE owner (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE pet (name TEXT, kind TEXT, age INTEGER, owner_id INTEGER REFERENCES owner (id));
INSERT INTO owner VALUES (1, 'Ada'), (2, 'Ben');
INSERT INTO pet VALUES ('Rex', 'dog', 3, 1), ('Tom', 'cat', 5, 1), ('Fido', 'dog', 8, 2);
"""
QUERIES = {
    "How many pets are there?": "SELECT count(*) FROM pet",
    "Which pets are dogs?": 'SELECT name FROM pet WHERE kind = "dog"',
    "List the pets from old to young.": "SELECT name, age FROM pet ORDER BY age DESC",
    "Which pets are fish?": "SELECT name FROM pet WHERE kind = 'fish'",
    "Who owns the pet Fido?": "SELECT o.name FROM owner o JOIN pet p ON p.owner_id = o.id "
    "WHERE p.name = 'Fido'",
}
SALES = [["City", "Sales"], ["Zürich", "1,200"], ["Oslo", "300"]]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return path


def write_database(path, script=PETS):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


def spider(folder, script=PETS):
    write_database(folder / "database/pets/pets.sqlite", script)
    entries = [{"db_id": "pets", "question": q, "query": sql} for q, sql in QUERIES.items()]
    write(folder / "dev.json", entries)
    return folder


def bird(folder):
    write_database(folder / "dev_databases/pets/pets.sqlite")
    common = {"db_id": "pets", "evidence": "Ages are in years.", "difficulty": "simple"}
    write(folder / "dev.json", [{"question": q, "SQL": s, **common} for q, s in QUERIES.items()])
    return folder


def wtq(folder):
    write(folder / "csv/1-csv/0.tsv", "".join("\t".join(row) + "\n" for row in SALES))
    write(folder / "misc/table-metadata.tsv", "contextId\ttitle\ncsv/1-csv/0.csv\tShops\n")
    write(
        folder / "tagged/data/pristine-seen-tables.tagged",
        "id\tutterance\tcontext\ttargetValue\ttargetCanon\n"
        "ns-1\twhat were the sales in all?\tcsv/1-csv/0.csv\t1,500\t1500.0\n",
    )
    return folder


def tatqa(folder):
    question = {
        "uid": "q1",
        "question": "What were the sales in all?",
        "answer": 1500,
        "answer_type": "arithmetic",
        "scale": "",
    }
    paragraphs = [{"text": "Both shops opened in May."}]
    context = {"table": {"table": SALES}, "paragraphs": paragraphs, "questions": [question]}
    write(folder / "tatqa_dataset_dev.json", [context])
    return folder


def crt(folder):
    write(folder / "all_csv/1.html.csv", "".join("#".join(row) + "\n" for row in SALES))
    question = {"Question name": "What were the sales in all?", "Tittle": "shops", "Answer": "1500"}
    write(folder / "dataset.json", {"1.html.csv": [question]})
    return folder


def scitab(folder):
    claim = {
        "id": "c1",
        "paper": "On shops",
        "table_caption": "Table 1: Sales.",
        "table_column_names": SALES[0],
        "table_content_values": [["Zürich", "[BOLD] 1,200"], SALES[2]],
        "claim": "Sales came to 1500 in all.",
        "label": "supports",
    }
    write(folder / "sci_tab.json", [claim])
    return folder


def mmqa(folder):
    tables = [{"table_columns": SALES[0], "table_content": SALES[1:]}] * 2
    question = {
        "id_": 1,
        "Question": "What were the sales in all?",
        "table_names": ["data", "../plans"],
        "tables": tables,
        "answer": {"columns": ["total"], "index": [0], "data": [[1500]]},
    }
    write(folder / "mmqa_two_table.json", [question])
    return folder
