"""The schema, in steps. Append one and raise `database.FORMAT`; never edit a released one."""

from sqlite_utils import Database, Migrations

migrations = Migrations("workbench")

_RUN = "run_id INTEGER NOT NULL REFERENCES runs(id) ON DELETE CASCADE"
_TOUCH = "UPDATE runs SET changed = (SELECT max(changed) + 1 FROM runs) WHERE id = new.id"


@migrations()
def m001_tables(db: Database) -> None:
    for statement in (
        """CREATE TABLE runs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            name TEXT,
            stage TEXT NOT NULL,
            status TEXT NOT NULL DEFAULT 'queued',
            cause TEXT,
            settings TEXT NOT NULL,
            results TEXT NOT NULL DEFAULT '{}',
            seed INTEGER,
            note TEXT,
            created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
            started TEXT,
            claimed TEXT,
            finished TEXT,
            seconds REAL NOT NULL DEFAULT 0,
            progress REAL,
            progress_note TEXT,
            seconds_left REAL,
            wanted_device TEXT NOT NULL DEFAULT 'cpu',
            host TEXT,
            device TEXT,
            gpu TEXT,
            core_set TEXT,
            threads INTEGER,
            pid INTEGER,
            folder TEXT,
            main_file TEXT,
            kind TEXT NOT NULL,
            stage_version INTEGER NOT NULL,
            versions TEXT NOT NULL DEFAULT '{}',
            fingerprint TEXT NOT NULL,
            digest TEXT NOT NULL UNIQUE,
            attempt INTEGER NOT NULL DEFAULT 0,
            events_read INTEGER NOT NULL DEFAULT 0,
            changed INTEGER NOT NULL DEFAULT 0
        )""",
        f"CREATE TRIGGER run_added AFTER INSERT ON runs BEGIN {_TOUCH}; END",
        f"""CREATE TRIGGER run_changed AFTER UPDATE ON runs WHEN new.changed = old.changed
            BEGIN {_TOUCH}; END""",
        f"""CREATE TABLE inputs (
            {_RUN},
            setting TEXT NOT NULL,
            position INTEGER NOT NULL,
            input_run_id INTEGER REFERENCES runs(id),
            path TEXT,
            digest TEXT NOT NULL,
            PRIMARY KEY (run_id, setting, position)
        )""",
        f"CREATE TABLE names (name TEXT PRIMARY KEY, {_RUN})",
        f"CREATE TABLE tags ({_RUN}, tag TEXT NOT NULL, PRIMARY KEY (run_id, tag))",
        """CREATE TABLE experiments (
            id INTEGER PRIMARY KEY,
            name TEXT NOT NULL,
            revision INTEGER NOT NULL,
            recipe TEXT NOT NULL,
            overrides TEXT NOT NULL,
            created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
            UNIQUE (name, revision)
        )""",
        f"""CREATE TABLE members (
            experiment_id INTEGER NOT NULL REFERENCES experiments(id),
            {_RUN},
            step TEXT NOT NULL,
            label TEXT NOT NULL,
            coordinates TEXT NOT NULL,
            PRIMARY KEY (experiment_id, label)
        )""",
        f"""CREATE TABLE metrics (
            {_RUN},
            name TEXT NOT NULL,
            step INTEGER NOT NULL,
            value REAL,
            seconds REAL NOT NULL,
            PRIMARY KEY (run_id, name, step)
        ) WITHOUT ROWID""",
        f"""CREATE TABLE scores (
            {_RUN},
            name TEXT NOT NULL,
            direction TEXT NOT NULL,
            test_set TEXT NOT NULL,
            bleu REAL,
            chrf REAL,
            signature TEXT NOT NULL,
            references_hash TEXT NOT NULL,
            PRIMARY KEY (run_id, name)
        )""",
    ):
        db.execute(statement)
    for table, column in (
        *(("runs", column) for column in ("status", "fingerprint", "changed")),
        ("inputs", "input_run_id"),
        ("names", "run_id"),
        ("members", "run_id"),
    ):
        db.table(table).create_index([column])


@migrations()
def m002_views(db: Database) -> None:
    db.create_view(
        "best_bleu",
        """SELECT direction, test_set, max(bleu) AS bleu, chrf, run_id, runs.name,
                  signature, references_hash
           FROM scores JOIN runs ON runs.id = run_id
           WHERE status = 'done' AND scores.name = 'output'
           GROUP BY direction, signature, references_hash""",
    )
    db.create_view(
        "setting_differences",
        """SELECT a.id AS run_a, b.id AS run_b, each.key AS setting, each.value AS value_a,
                  json_extract(b.settings, each.fullkey) AS value_b
           FROM runs AS a JOIN runs AS b ON a.stage = b.stage, json_each(a.settings) AS each
           WHERE each.value IS NOT json_extract(b.settings, each.fullkey)
           UNION ALL
           SELECT a.id, b.id, x.setting, coalesce('run ' || x.input_run_id, x.path),
                  coalesce('run ' || y.input_run_id, y.path)
           FROM runs AS a JOIN runs AS b ON a.stage = b.stage
           JOIN inputs AS x ON x.run_id = a.id
           LEFT JOIN inputs AS y
             ON (y.run_id, y.setting, y.position) = (b.id, x.setting, x.position)
           WHERE x.digest IS NOT y.digest
           UNION ALL
           SELECT a.id, b.id, y.setting, NULL, coalesce('run ' || y.input_run_id, y.path)
           FROM runs AS a JOIN runs AS b ON a.stage = b.stage
           JOIN inputs AS y ON y.run_id = b.id
           WHERE NOT EXISTS (SELECT 1 FROM inputs AS x
             WHERE (x.run_id, x.setting, x.position) = (a.id, y.setting, y.position))""",
    )
    db.create_view(
        "lineage",
        """WITH RECURSIVE above(run_id, ancestor_id) AS (
               SELECT id, id FROM runs
               UNION
               SELECT above.run_id, input_run_id
               FROM above JOIN inputs ON inputs.run_id = ancestor_id
               WHERE input_run_id IS NOT NULL
           )
           SELECT above.run_id, ancestor_id AS read_by, stage, setting,
                  input_run_id, path, inputs.digest
           FROM above JOIN inputs ON inputs.run_id = ancestor_id
           JOIN runs ON runs.id = ancestor_id""",
    )
    db.create_view(
        "experiment_hours",
        """SELECT experiment, count(*) AS runs,
                  total(seconds * (1 + length(gpu) - length(replace(gpu, ',', '')))) / 3600
                      AS gpu_hours,
                  total(seconds * threads) / 3600 AS core_hours
           FROM runs JOIN (
               SELECT DISTINCT name AS experiment, run_id
               FROM members JOIN experiments ON id = experiment_id
           ) ON run_id = runs.id
           GROUP BY experiment""",
    )


@migrations()
def m003_changing_course(db: Database) -> None:
    for column in ("priority", "alone", "collisions", "mixed_code"):
        db.execute(f"ALTER TABLE runs ADD COLUMN {column} INTEGER NOT NULL DEFAULT 0")
    db.execute("ALTER TABLE experiments ADD COLUMN announced TEXT")
    db.execute("CREATE TABLE preferences (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
    db.execute(
        f"""CREATE TABLE code (
            {_RUN},
            digest TEXT NOT NULL,
            content BLOB NOT NULL,
            PRIMARY KEY (run_id, digest)
        )"""
    )
    view = db.view("setting_differences")
    definition = view.schema
    for side in "xy":  # what follows the hash in a digest is `@STEP` or `:NAME`
        member = f"substr({side}.digest, 65)"
        definition = definition.replace(f"{side}.path)", f"{side}.path) || {member}")
    view.drop()
    db.execute(definition)


@migrations()
def m004_additions(db: Database) -> None:
    db.execute("ALTER TABLE members ADD COLUMN beside INTEGER")
