import json

from typer.testing import CliRunner

from leadline import Analyst
from leadline.cli.app import app
from leadline.gateway.trails import TrailStore


def old_trail(home, source, **settings):
    """Leave a trail with stored rows that was made in 2020."""
    with Analyst(source, **settings) as analyst:
        path = home / "trails" / f"{analyst.sql('SELECT * FROM few').trail_id}.json"
    record = json.loads(path.read_bytes())
    record["id"] = "2020" + record["id"][4:]
    path.with_stem(record["id"]).write_text(json.dumps(record))
    path.unlink()
    return record["id"]


def stored(home):
    return {trail.id for trail in TrailStore(home).recent()}


def test_a_retention_deletes_only_the_trails_of_the_policy_that_sets_it(tmp_path, home):
    (few := tmp_path / "few.csv").write_text("n\n1\n")
    (policy := tmp_path / "policy.toml").write_text("[roles.audit]")
    expiring = old_trail(home, few, policy=policy)
    others = {old_trail(home, few), old_trail(home, few, policy=policy, role="audit")}
    assert stored(home) == {expiring, *others}
    policy.write_text("[storage]\ntrail_retention_days = 90\n[roles.audit]")
    with Analyst(few, policy=policy) as analyst:
        new = analyst.sql("SELECT n FROM few").trail_id
    assert stored(home) == {new, *others}


def test_trails_and_their_rows_are_deleted_once_confirmed(tmp_path, home):
    def delete(*words, reply=""):
        return CliRunner().invoke(app, ["trail", "--delete", *words], input=reply).exit_code

    (few := tmp_path / "few.csv").write_text("n\n1\n")
    old_trail(home, few)
    with Analyst(few) as analyst:
        new = analyst.sql("SELECT n FROM few").trail_id
    assert (delete("--yes"), delete("--older-than", "30", reply="n\n")) == (2, 1)
    assert len(stored(home)) == 2
    assert (delete("--older-than", "30", reply="y\n"), stored(home)) == (0, {new})
    assert (delete("last", "--yes"), stored(home)) == (0, set())
    assert not list((home / "results").glob("*.parquet"))
