import os
import subprocess
import sys


def test_find_imports_no_engine(home):
    program = """
import sys
from leadline.cli.app import app
app(["find", "cancelled orders", "-s", "demo"], standalone_mode=False)
print(sorted({"duckdb", "jinja2", "pyarrow", "sqlglot"} & sys.modules.keys()))
"""
    environment = os.environ | {"LEADLINE_HOME": str(home)}
    for _ in ("builds the index", "finds it built"):
        printed = subprocess.check_output(
            [sys.executable, "-c", program], env=environment, text=True
        )

    assert printed.startswith("1. demo.orders")
    assert printed.endswith("[]\n")
