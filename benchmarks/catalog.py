"""Recall of table search, beside stock bm25s and plain MiniLM.

    python -m benchmarks.catalog FOLDER --home HOME [--limit 1200] [--without minilm]

FOLDER holds tables.jsonl.xz and questions.jsonl. The index and all embeddings are kept in HOME;
making them takes about ten minutes of one core for each of `hybrid` and `minilm`.
"""

import argparse
import time
from contextlib import closing
from pathlib import Path

import bm25s
import numpy as np

from leadline.catalog import Catalog
from leadline.evals.catalog import export_in, read_questions, recalls, summarise
from leadline.sources.export import CatalogExport

K = 7
METHODS = ("bm25s", "minilm", "lexical", "hybrid")
LARGE_DATABASES = ("spider2", "beaver")
"""The sets in which a search within the question's database can miss."""
MINILM, MINILM_TOKENS = "Xenova/all-MiniLM-L6-v2", 96


def stock_bm25s(tables):
    """Index ids, descriptions and columns with bm25s's defaults."""
    texts = [
        " ".join([t.id, t.description, *(f"{c.name} {c.description}" for c in t.columns)])
        for t in tables
    ]
    index = bm25s.BM25()
    index.index(bm25s.tokenize(texts, stopwords="en", show_progress=False), show_progress=False)

    def scores(question):
        (terms,) = bm25s.tokenize(question, stopwords="en", return_ids=False, show_progress=False)
        return index.get_scores(terms) if terms else np.zeros(len(texts))

    return scores


def plain_minilm(tables, cache):
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MINILM_TOKENS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = hf_hub_download(MINILM, "onnx/model_quantized.onnx")
    session = onnxruntime.InferenceSession(model, options)

    def embed(text):
        ids = np.array([tokenizer.encode(text).ids])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        vector = session.run(None, inputs)[0][0].mean(axis=0)
        return vector / np.linalg.norm(vector)

    if not cache.exists():
        cache.parent.mkdir(parents=True, exist_ok=True)
        np.save(cache, [embed(" ".join([t.id, t.description, *t.column_names])) for t in tables])
    vectors = np.load(cache)
    return lambda question: vectors @ embed(question)


def baseline(name, source, home):
    ids, databases = zip(*((table.id, table.path[0]) for table in source.tables()), strict=True)
    databases = np.array(databases)
    if name == "bm25s":
        scores = stock_bm25s(source.tables())
    else:
        scores = plain_minilm(source.tables(), home / f"minilm-{len(ids)}.npy")

    def find(question, database):
        rows = np.flatnonzero(databases == database) if database else np.arange(len(ids))
        return [ids[row] for row in rows[np.argsort(-scores(question)[rows])[:K]]]

    return find


def report(name, find, asked):
    for scoped in (False, True):
        questions = [each for each in asked if not scoped or each.group in LARGE_DATABASES]
        started = time.process_time()
        summary = summarise(questions, recalls(find, questions, scoped=scoped), K)
        cpu_ms = 1000 * (time.process_time() - started) / len(questions)
        print(f"{name}, {'scoped' if scoped else 'pooled'} ({cpu_ms:.1f} CPU ms a question)")
        for metric in summary["mean"]:
            cells = (f"{group} {row[metric]}" for group, row in summary.items())
            print(f"  {metric:16}", "  ".join(cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--limit", type=int)
    parser.add_argument("--without", nargs="*", choices=METHODS, default=())
    arguments = parser.parse_args()
    questions = read_questions(arguments.folder, arguments.limit)
    source = CatalogExport(export_in(arguments.folder), name="tables")
    for name in (name for name in METHODS if name not in arguments.without):
        if name in ("bm25s", "minilm"):
            report(name, baseline(name, source, arguments.home), questions)
            continue
        hybrid = name == "hybrid"
        with closing(Catalog([source], home=arguments.home, embeddings=hybrid)) as catalog:
            catalog.refresh(embed=hybrid)

            def find(question, database):
                return [hit.table.id for hit in catalog.search(question, k=K, database=database)]

            report(name, find, questions)


if __name__ == "__main__":
    main()
