"""TPC-H's queries, and its tables at scale 0.01 for the engines that cannot generate them."""

import subprocess
import sysconfig
from pathlib import Path

import pyarrow.parquet as pq

from tests.support.servers import find_program

QUERIES = (Path(__file__).parents[1] / "cases/tpch.sql").read_text().strip(";\n").split(";\n")
LOADING = {
    "ClickHouse": "CREATE TABLE {0} ORDER BY () AS SELECT * FROM file('{1}')",
    "Spark": "CREATE TABLE {0} USING parquet LOCATION '{1}'",
}


def load_tpch(server):
    """Fill the database `tiny`, with Trino's names for the columns, and return its URL."""
    folder = server.folder / "tpch"
    generator = find_program("tpchgen-cli", sysconfig.get_path("scripts"))
    subprocess.run([generator, "parquet", "-s", "0.01", "--output-dir", folder], check=True)
    files = list(folder.glob("*.parquet"))
    for file in files:
        table = pq.read_table(file)
        pq.write_table(
            table.rename_columns([n.partition("_")[2] for n in table.column_names]), file
        )
    loading = LOADING[type(server).__name__]
    return server.create("tiny", ";\n".join(loading.format(file.stem, file) for file in files))
