"""The tables of boards. The database itself refuses to change an edition or a notice."""

from sqlalchemy import DDL, Boolean, Column, Date, ForeignKey, Integer, Table, Text, UniqueConstraint, event

from truemark.store.schema.base import Json, Prose, metadata


def _board() -> Column[str]:
    return Column("board", Prose, ForeignKey("boards.name"), primary_key=True)


boards = Table(
    "boards",
    metadata,
    Column("name", Prose, primary_key=True),
    Column("suite", Prose, nullable=False),
    Column("by_columns", Json, nullable=False),
    # The newest edition's hash. No later edition vouches for that one, so its loss would go unseen.
    Column("head", Text),
)

editions = Table(
    "editions",
    metadata,
    _board(),
    Column("month", Text, primary_key=True),
    Column("number", Integer, nullable=False),
    Column("hash", Text, nullable=False),
    Column("body", Text, nullable=False),
    UniqueConstraint("board", "number"),
)

notices = Table(
    "notices",
    metadata,
    _board(),
    Column("number", Integer, primary_key=True),
    Column("day", Date, nullable=False),
    Column("month", Text, nullable=False),
    Column("hides", Boolean, nullable=False),
    Column("only", Json, nullable=False),
    Column("reason", Prose, nullable=False),
)

imported_runs = Table(
    "imported_runs",
    metadata,
    _board(),
    Column("run", Prose, primary_key=True),
    Column("month", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("body", Text, nullable=False),
)

# What each published page last held, so that a sitemap can say when it really changed.
pages = Table(
    "board_pages",
    metadata,
    _board(),
    Column("address", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("changed_on", Date, nullable=False),
)


def _only_grows(table: Table, clash: str) -> None:
    """Add the triggers. `clash` finds the row that SQLite's INSERT OR REPLACE would delete unseen."""
    name = table.name
    refusal = f"'the {name} of a board are never changed'"
    abort = f"BEGIN SELECT RAISE(ABORT, {refusal}); END"
    statements = {
        "sqlite": [
            f"CREATE TRIGGER {name}_no_update BEFORE UPDATE ON {name} {abort}",
            f"CREATE TRIGGER {name}_no_delete BEFORE DELETE ON {name} {abort}",
            f"CREATE TRIGGER {name}_no_replace BEFORE INSERT ON {name} "
            f"WHEN EXISTS (SELECT 1 FROM {name} WHERE board = NEW.board AND ({clash})) {abort}",
        ],
        "postgresql": [
            f"CREATE OR REPLACE FUNCTION {name}_refuse() RETURNS trigger LANGUAGE plpgsql "
            f"AS $$ BEGIN RAISE EXCEPTION {refusal}; END $$",
            f"CREATE TRIGGER {name}_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON {name} "
            f"FOR EACH STATEMENT EXECUTE FUNCTION {name}_refuse()",
        ],
    }
    for dialect, texts in statements.items():
        for text in texts:
            event.listen(table, "after_create", DDL(text).execute_if(dialect=dialect))  # type: ignore[no-untyped-call]


_only_grows(editions, "month = NEW.month OR number = NEW.number")
_only_grows(notices, "number = NEW.number")
