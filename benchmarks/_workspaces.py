"""A workspace as large as years of use would make it."""

import json
import random
from pathlib import Path

from workbench.history.database import History

RUNS_AN_EXPERIMENT = 50
_SETTINGS = {"preset": "base", "steps": 50_000, "layers": 6, "width": 512, "heads": 8}
_SETTINGS |= {"feed_forward": 2048, "batch_tokens": 4096, "learning_rate": 5e-4, "warmup": 0.06}
_SETTINGS |= {"decay": "linear", "adam_betas": [0.9, 0.98], "clip_norm": 1.0, "precision": "auto"}
_SETTINGS |= {"valid_steps": 2000, "checkpoint_steps": 1000, "checkpoint_minutes": 5.0}
_SETTINGS |= {"direction": "ug-zh", "label_smoothing": 0.1, "valid_beam": 1, "patience": 5}
_VERSIONS = dict.fromkeys(("python", "nmt-workbench", "numba", "numpy", "torch"), "1.23.4")


def _run(number: int, rng: random.Random) -> dict:
    experiment, seed = divmod(number - 1, RUNS_AN_EXPERIMENT)
    results = {"valid_ppl": {"zh": rng.uniform(5, 50)}, "valid_bleu": rng.uniform(5, 35)}
    return {
        "id": number,
        "name": f"study{experiment}/finetune/seed={seed}",
        "stage": "finetune",
        "kind": "model",
        "stage_version": 1,
        "status": "done",
        "settings": json.dumps(_SETTINGS | {"seed": seed, "dropout": rng.choice([0.1, 0.3])}),
        "results": json.dumps(results | {"steps": 50_000, "tokens_per_second": 1e5}),
        "versions": json.dumps(_VERSIONS),
        "seed": seed,
        **dict.fromkeys(("started", "claimed", "finished"), "2026-01-01 00:00:00"),
        "seconds": 3600,
        "progress": 1,
        "host": "box",
        "device": "cpu",
        "threads": 4,
        "attempt": 1,
        "folder": f"runs/{number}-finetune-000000",
        **dict.fromkeys(("fingerprint", "digest"), f"{rng.getrandbits(256):064x}"),
    }


def build(folder: Path, runs: int = 10_000, points: int = 10_000_000) -> None:
    """Finished runs in experiments of 50, which share the points equally among two curves each."""
    rng = random.Random(1)
    with History(folder) as history, history.writing(create=True) as db:
        history.tables().table("runs").insert_all(_run(n, rng) for n in range(1, runs + 1))
        group = f"(id - 1) / {RUNS_AN_EXPERIMENT}"
        for statement in (
            "INSERT INTO names SELECT name, id FROM runs",
            f"""INSERT INTO experiments (id, name, revision, recipe, overrides)
                SELECT DISTINCT {group} + 1, 'study' || ({group}), 1, '', '[]' FROM runs""",
            f"""INSERT INTO members (experiment_id, run_id, step, label, coordinates)
                SELECT {group} + 1, id, 'finetune', 'finetune/seed=' || seed,
                json_object('finetune.seed', seed) FROM runs""",
            """INSERT INTO inputs SELECT id, 'init', 0, id - 1, NULL, digest FROM runs
                WHERE seed % 5""",
            f"""WITH RECURSIVE steps(n) AS (
                    SELECT 1 UNION ALL SELECT n + 1 FROM steps WHERE n < {points // runs // 2}
                ), curves(name) AS (VALUES ('train_loss'), ('valid_ppl/zh'))
                INSERT INTO metrics SELECT id, curves.name, 100 * n, 5 + 900.0 / (n + seed), 7 * n
                FROM runs CROSS JOIN curves CROSS JOIN steps""",
        ):
            db.execute(statement)


def lengthen_curve(folder: Path, run: int, points: int) -> None:
    with History(folder) as history, history.writing() as db:
        db.execute(
            """WITH RECURSIVE steps(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM steps WHERE n < ?)
                REPLACE INTO metrics
                SELECT ?, 'valid_ppl/zh', n, 5 + 9e5 / (n + 9e3) + n * 7919 % 97 / 50.0, n
                FROM steps""",
            [points, run],
        )
