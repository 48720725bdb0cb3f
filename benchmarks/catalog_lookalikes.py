"""How often the table in use comes first among its lookalikes.

    python -m benchmarks.catalog_lookalikes FOLDER [--seeds 10]

FOLDER/dbt holds published dbt artifacts. Each project's tables are listed as its catalog.json has
them, without descriptions or lineage, and the project is given as `--dbt` would give it. A case is
a staging model with a `_tmp` twin: the model is in use, while its twin and the raw table only feed
it. The second test is a generated warehouse, under seeds that the unit tests do not use.
"""

import argparse
import json
import lzma
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from leadline.catalog import Catalog
from leadline.core.tables import Column, Table
from tests.support.catalogs import Described, lookalike_warehouse

FIRST_SEED = 1000
WORDINGS = ("How many {} records are there?", "List each {}", "Show the latest {} rows")


def relations(built):
    for node in (built["nodes"] | built["sources"]).values():
        path = tuple(node["metadata"][part] for part in ("database", "schema", "name"))
        columns = tuple(map(Column, node["columns"]))
        yield Table(".".join(path), columns, native=path)


def dbt_project(path, scratch):
    """Return how many cases were right, and how many there were."""
    name = path.name.partition(".")[0]
    folder = scratch / name
    folder.mkdir()
    for artifact in path.parent.glob(f"{name}.*"):
        shutil.copy(artifact, folder)
    tables = {each.id: each for each in relations(json.loads(lzma.decompress(path.read_bytes())))}
    source = Described(tables.values(), location="")
    outcomes = []
    with closing(Catalog([source], home=scratch, dbt=[folder], embeddings=False)) as catalog:
        for in_use in (each for each in tables if f"{each}_tmp" in tables):
            twin = catalog.get(f"{in_use}_tmp")
            group = {in_use, twin.id, *twin.upstream}
            topic = in_use.rpartition("__")[2].replace("_", " ")
            for wording in WORDINGS:
                found = [hit.table.id for hit in catalog.search(wording.format(topic))]
                outcomes.append(next(filter(group.__contains__, found), None) == in_use)
    return sum(outcomes), len(outcomes)


def generated(seeds, scratch):
    outcomes = []
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        tables, cases = lookalike_warehouse(seed)
        source = Described(tables, location="")
        with closing(Catalog([source], home=scratch, embeddings=False)) as catalog:
            outcomes += [catalog.search(text, k=1)[0].table.id == id for text, id in cases]
    return sum(outcomes), len(outcomes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        projects = sorted((arguments.folder / "dbt").glob("*.catalog.json.xz"))
        results = {path.name: dbt_project(path, Path(scratch)) for path in projects}
        results["generated warehouses"] = generated(arguments.seeds, Path(scratch))
    for name, (right, total) in results.items():
        print(f"{name}: {right} of {total} ({right / total:.1%})")


if __name__ == "__main__":
    main()
