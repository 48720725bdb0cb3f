"""Load 17 public spreadsheets, and check two figures of each against the file's own cells.

    python benchmarks/files_spreadsheets.py FOLDER

The expected figure is the sum (or the count) of a range of cells, read without Leadline.
"""

import argparse
import csv
import re
import sys
import tempfile
import time
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import python_calamine

from leadline.core.deadline import Deadline
from leadline.sources.files import FileSource

# A file's encoding and separator, or its sheet; then each check as an expression and a range.
CHECKS = {
    "21341-0001_F_2010-2020.csv": (
        "cp1252 ;",
        ('sum("2020") FILTER (level = 1)', "M85:M85"),
        ("sum(\"2010\") FILTER (column_1 = 'Professoren')", "C16:C16"),
    ),
    "TransactionHistory_20180418043121.csv": (
        "ascii ,",
        ('sum("Withdrawals (SGD)")', "D7:D22"),
        ("count(*)", "A7:A22"),
    ),
    "australian-industry.xlsx": (
        "Table_1",
        ("sum(\"Total income\") FILTER (section = 'MINING')", "E20:E30"),
        ('sum("Wages and salaries")', "C8:C222"),
    ),
    "begrotingsanalyse-2011.csv": (
        "ascii ,",
        ('sum("provincie A Groningen") FILTER ("NR." < 6)', "C13:C13"),
        ("sum(\"provincie E Gelderland\") FILTER (Cluster = 'Aantal inwoners')", "G42:G42"),
    ),
    "characters.csv": ("big5 ,", ('sum("X坐標")', "G2:G383"), ("count(*)", "A2:A383")),
    "consumer-price-index.xlsx": (
        "Data1",
        ('sum("Index Numbers ; All groups CPI ; Sydney ;")', "B11:B292"),
        ("count(year(column_1))", "A11:A292"),
    ),
    "deaths.xls": ("other", ("sum(Age)", "C6:C15"), ("count(*)", "A6:A15")),
    "dirty_data.xlsx": (
        "Sheet1",
        ('sum("% Allocated")', "F3:F15"),
        ('count(year("Hire Date"))', "E3:E15"),
    ),
    "export_BE11123456789012_20180304_1422.csv": (
        "ascii ;",
        ("sum(Bedrag)", "I2:I2"),
        ("sum(Saldo)", "J2:J2"),
    ),
    "groundwater.xlsx": (
        "Sheet1",
        ('sum("ground water A")', "C4:C8"),
        ('sum("ground water D")', "I4:I8"),
    ),
    "mixedGLB.csv": ("utf-8 ,", ("sum(Jan)", "B5:B137"), ("sum(DJF)", "P5:P137")),
    "newresconst.xlsx": (
        "Table 1 - Permits",
        ("sum(\"United States Total\") FILTER (section = '2018')", "B9:B18"),
        ("sum(\"West 1 unit\") FILTER (section = '2019' AND Period = 'January')", "M21:M21"),
    ),
    "ozmarriage.xlsx": (
        "Table 2",
        ('sum("Response clear Yes no.")', "B183:B183"),
        ("sum(\"Response clear No no.\") FILTER (section LIKE 'New South Wales%')", "D56:D56"),
    ),
    "purpose.xlsx": (
        "up-left left-up",
        ('sum("Male 7 - 10")', "G4:G23"),
        ("sum(\"Female 0 - 6\") FILTER (column_1 = 'Certificate')", "D8:D11"),
    ),
    "spanish_chars.csv": (
        "cp1252 ,",
        ('sum("Gasto total 2011")', "G2:G115"),
        ('sum("Gasto total 2011") FILTER (level = 1 AND GF_ID = 1)', "G2:G2"),
    ),
    "utf-16le_encoded.csv": (
        "utf-16 ,",
        ("sum(Total_informal_admissions)", "I2:I328"),
        ("count(*)", "A2:A328"),
    ),
    "vaccinations.xlsx": (
        "SVV Coverage Trend Data",
        ('sum("School Assessment - MMR Vaccination All kindergartners 2009-10")', "B4:B55"),
        ("count(*)", "A4:A55"),
    ),
}


def raw_cells(path, how, cell_range):
    if path.suffix == ".csv":
        encoding, delimiter = how.split()
        with path.open(encoding=encoding, newline="") as file:
            rows = list(csv.reader(file, delimiter=delimiter))
    else:
        sheet = python_calamine.load_workbook(path).get_sheet_by_name(how)
        rows = sheet.to_python(skip_empty_area=False)
    letter, top, bottom = re.fullmatch(r"(\w)(\d+):\w(\d+)", cell_range).groups()
    index = ord(letter) - ord("A")
    cells = (str(row[index]).strip() for row in rows[int(top) - 1 : int(bottom)] if row[index:])
    return [cell for cell in cells if cell]


def expected(path, how, expression, cell_range):
    cells = raw_cells(path, how, cell_range)
    if expression.startswith("count"):
        return len(cells)
    plain = (cell.replace(",", "." if how.endswith(";") else "") for cell in cells)
    return sum(Decimal(cell) for cell in plain if re.fullmatch(r"[-+]?[\d.]*\d", cell))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    right = 0
    with tempfile.TemporaryDirectory() as home:
        for name, (how, *checks) in CHECKS.items():
            source = FileSource(folder / name, name="file", home=Path(home))
            table = next(t for t in source.tables() if source.layout(t.id).get("sheet", how) == how)
            for expression, cell_range in checks:
                query = SimpleNamespace(sql=f'SELECT {expression} FROM "{table.native[-1]}"')
                (batch,) = source.run(query, Deadline(60))
                got, want = (
                    batch[0][0].as_py(),
                    expected(folder / name, how, expression, cell_range),
                )
                agrees = want != 0 and abs(Decimal(str(got)) - want) < Decimal("1e-9")
                right += agrees
                print(
                    f"{'ok   ' if agrees else 'WRONG'} {name[:30]:30} {cell_range:9} {got} {want}"
                )
            source.close()
    print(f"{right} of {2 * len(CHECKS)} figures agree; CPU time {time.process_time():.1f} s")
    sys.exit(right != 2 * len(CHECKS))


if __name__ == "__main__":
    main()
