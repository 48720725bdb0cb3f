"""Count the files that each encoding detector reads with every letter intact.

    pip install charset-normalizer cchardet chardetng-py turbohtml
    python benchmarks/files_encodings.py DATA CHAR_DATASET

DATA holds `wtq` and `spreadsheets`. CHAR_DATASET is a checkout of Ousret/char-dataset, whose
folders are named after the encoding of their files. Names of places come from Debian's iso-codes.
"""

import argparse
import codecs
import gettext
import json
from collections import Counter
from contextlib import suppress
from pathlib import Path

import cchardet
import chardet
import chardetng_py
import charset_normalizer
import turbohtml.detect

from leadline.core.decoding import encoding_of

DETECTORS = {
    "Leadline": encoding_of,
    "without cp1250": lambda data: chardet.detect(
        data, encoding_era=chardet.EncodingEra.MODERN_WEB, exclude_encodings=["cp1250", "cp1257"]
    )["encoding"],
    "chardet": lambda data: chardet.detect(data)["encoding"],
    "cchardet": lambda data: cchardet.detect(data)["encoding"],
    "chardetng": lambda data: chardetng_py.detect(data, allow_utf8=True),
    "turbohtml": lambda data: turbohtml.detect.detect(data).codec,
    "charset-normalizer": lambda data: charset_normalizer.detect(data)["encoding"],
}
SPREADSHEETS = {
    "21341-0001_F_2010-2020.csv": "cp1252",
    "spanish_chars.csv": "cp1252",
    "characters.csv": "big5",
    "utf-16le_encoded.csv": "utf-16",
}
LANGUAGES = {
    "cp1250": "pl cs hu sk hr",
    "cp1251": "ru uk bg",
    "cp1252": "de fr es pt sv",
    "cp1253": "el",
    "cp1254": "tr",
    "cp1255": "he",
    "cp1256": "ar",
    "cp1257": "lt lv",
    "cp874": "th",
    "cp932": "ja",
    "cp949": "ko",
    "cp950": "zh_TW",
    "gb18030": "zh_CN",
    "mac_roman": "de fr",
    "cp850": "de fr",
}
REGIONS = {
    "cp1252": "ES FR DE PT BR MX CO CL AR PE SE NO DK FI IS IT CH AT GT HN VE EC",
    "cp1250": "PL CZ SK HU SI HR",
}
WESTERN = (
    "Núñez Müller Señor Françoise Peña Muñoz José García Hélène François Søren Åsa Björk João "
    "Conceição Zürich Köln Straße Niccolò Città Genève Noël Ibáñez Málaga Crème Tromsø"
)


def documents(folder):
    for path in sorted(folder.glob("*/*")):
        with suppress(LookupError, UnicodeError, OSError):
            data = path.read_bytes()
            yield "documents as found", data, data.decode(codecs.lookup(path.parent.name).name)


def tables(data):
    for name, encoding in SPREADSHEETS.items():
        raw = (data / "spreadsheets" / name).read_bytes()
        yield "CSV as found", raw, raw.decode(encoding)
    for path in sorted(data.glob("wtq/wtq/csv/*/*.csv")):
        text = path.read_text("utf-8")
        if text.isascii():
            continue
        unicode = ("utf-8", "utf-8-sig", "utf-16")[len(text) % 3]
        yield "Wikipedia tables in UTF-8 or UTF-16", text.encode(unicode), text
        for encoding in ("cp1252", "cp1250", "cp1254", "cp1257", "cp1251", "cp932"):
            with suppress(UnicodeError):
                yield "Wikipedia tables in a code page", text.encode(encoding), text
                break


def countries():
    listed = json.loads(Path("/usr/share/iso-codes/json/iso_3166-1.json").read_text())["3166-1"]
    for encoding, languages in LANGUAGES.items():
        for language in languages.split():
            name = gettext.translation("iso_3166-1", "/usr/share/locale", [language]).gettext
            lines = [f"{c['alpha_2']};{name(c['name'])};{c['numeric']}\n" for c in listed]
            for size in (5, 50):
                for start in range(0, 250, 50):
                    text = "code;name;number\n" + "".join(lines[start : start + size])
                    data = text.encode(encoding, errors="ignore")
                    if not data.isascii():
                        yield f"{size} countries in a code page", data, data.decode(encoding)


def regions():
    listed = json.loads(Path("/usr/share/iso-codes/json/iso_3166-2.json").read_text())["3166-2"]
    for encoding, codes in REGIONS.items():
        for code in codes.split():
            own = [each for each in listed if each["code"].startswith(code)]
            lines = [f"{each['code']},{each['name']},10.50\n" for each in own]
            for size in (3, 10):
                for start in range(0, min(len(lines), 40), size):
                    text = "code,region,sales\n" + "".join(lines[start : start + size])
                    with suppress(UnicodeError):
                        if not text.isascii():
                            yield f"3 or 10 regions in {encoding}", text.encode(encoding), text


def signs():
    for cell in ("£{}.50", "-£{}.00", "{},50 €", "€{}", "{}°C", "{} m²", "{} µg", "1–{}", "¥{}"):
        for size in (3, 10, 30, 100, 300):
            for header, label in (("item;amount", "pen"), ("Date;Description", "TESCO STORES")):
                text = f"{header}\n" + "".join(f"{label};{cell.format(n)}\n" for n in range(size))
                yield "ASCII but for one sign, such as £", text.encode("cp1252"), text


def names():
    words = WESTERN.split()
    for size in (1, 2, 4):
        for start in range(len(words)):
            some = (words * 2)[start : start + size]
            for header, row in (("name,amount", "{},10"), ("id;customer;total", "7;{};12,50")):
                text = "\n".join([header, *map(row.format, [*some, "Smith"])]) + "\n"
                yield "1 to 4 Western names in cp1252", text.encode("cp1252"), text


def reads(detector, data, text):
    with suppress(LookupError, UnicodeError, TypeError):
        return data.decode(detector(data)).lstrip("\ufeff") == text.lstrip("\ufeff")
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("char_dataset", type=Path)
    arguments = parser.parse_args()
    files, right = Counter(), Counter()
    cases = [*documents(arguments.char_dataset), *tables(arguments.data), *countries()]
    cases += [*regions(), *signs(), *names()]
    for group, data, text in cases:
        files.update([group, "all"])
        for name, detector in DETECTORS.items():
            if reads(detector, data, text):
                right.update([(group, name), ("all", name)])
    print("|Files|Count|" + "|".join(DETECTORS) + "|")
    for group in sorted(files):
        print(f"|{group}|{files[group]}|{'|'.join(str(right[group, n]) for n in DETECTORS)}|")


if __name__ == "__main__":
    main()
