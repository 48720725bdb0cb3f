"""Seeded sales, with one planted cause of a change in April 2025 or with none."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

CAUSES = ("dimension", "pair", "mix", "joined")
FIRST = np.datetime64("2024-11-01")
MARCH, APRIL, DAYS = 120, 151, 181


@dataclass(frozen=True)
class Warehouse:
    sales: pa.Table
    stores: pa.Table
    measure: str
    cause: dict


def warehouse(seed, cause=None, per_day=150):
    """Every one has its own growth, weekly and yearly cycle, tails, gaps and kind of date."""
    chance = np.random.default_rng(seed)
    t = np.arange(DAYS)
    level = per_day * (1 + chance.uniform(0, 0.003)) ** (t - MARCH)
    level *= 1 + chance.uniform(0, 0.3) * np.sin(t * 2 * np.pi / 7)
    level *= 1 + chance.uniform(0, 0.2) * np.sin(t * 2 * np.pi / 365 + chance.uniform(0, 6))
    day = np.repeat(t, chance.poisson(level * chance.lognormal(0, 0.08, DAYS)))
    sizes = {"channel": 3, "plan": 2, "device": 4, "country": 8, "campaign": 150, "store_id": 60}
    codes = {name: _draw(chance, size, day) for name, size in sizes.items()}
    regions = chance.permutation(60) % 5
    codes["stores.region"] = regions[codes["store_id"]]
    tail = chance.choice([0.5, 1.0, 1.5])
    amount = chance.lognormal(3, tail, len(day))
    for name in ("channel", "plan", "country"):
        amount *= chance.lognormal(0, 0.3, sizes[name])[codes[name]]
    amount *= 1 + chance.uniform(0, 0.05) * (day >= APRIL)
    measure, planted, kept = chance.choice(["SUM(amount)", "AVG(amount)"]), {}, day >= 0
    if cause:
        own = list(chance.permutation(["channel", "device", "country"]))
        names = {"pair": own[:2], "joined": ["stores.region"]}.get(cause, own[:1])
        planted = {name: int(chance.integers(2 if cause == "pair" else 3)) for name in names}
        inside = np.all([codes[name] == code for name, code in planted.items()], axis=0)
        later = day >= APRIL + chance.choice([0, 0, 3, 8])
        if cause == "mix":
            measure = "AVG(amount)"
            moved = later & (chance.random(len(day)) < chance.uniform(0.12, 0.25))
            codes[names[0]][moved] = planted[names[0]]
            amount[inside | moved] *= 0.35
        elif measure == "SUM(amount)" and chance.random() < 0.6:
            kept = ~(inside & later & (chance.random(len(day)) < chance.uniform(0.4, 0.8)))
        else:
            amount[inside & later] *= chance.uniform(0.35, 0.6)
    dates = FIRST + day
    sales = {
        "id": np.arange(len(day)),
        "sold_on": dates.astype(str) if seed % 3 == 0 else dates,
        "amount": amount.round(2),
        "store_id": codes["store_id"],
        **{name: [_label(name, c) for c in codes[name]] for name in list(sizes)[:-1]},
    }
    stores = {"id": np.arange(60), "region": [_label("stores.region", c) for c in regions]}
    named = {str(name): _label(name, code) for name, code in planted.items()}
    return Warehouse(pa.table(sales).filter(kept), pa.table(stores), str(measure), named)


def _draw(chance, size, day):
    """Shares fall off with rank, and wobble from day to day."""
    shares = chance.lognormal(0, 0.1, (DAYS, size)) / np.arange(1, size + 1) ** 0.7
    bounds = np.cumsum(shares / shares.sum(axis=1, keepdims=True), axis=1)
    flat = (bounds + np.arange(DAYS)[:, None]).ravel()
    return np.minimum(np.searchsorted(flat, day + chance.random(len(day))) - day * size, size - 1)


def _label(name, code):
    return None if (name, code) == ("device", 1) else f"{name.rpartition('.')[2]}-{code}"
