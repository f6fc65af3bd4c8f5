"""Round trips through DBOS on SQLite: a workflow starts a child and waits for it. Queues would poll."""

import sqlite3

from dbos import DBOS
from sqlalchemy import Engine, event

from trips import DATABASE, RESULT, serve


@event.listens_for(Engine, "connect")
def use_a_synced_log(connection: sqlite3.Connection, _record: object) -> None:
    """As durable as the rollback journal that DBOS ships with, for a quarter of the syncs."""
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")


@DBOS.workflow()
def child() -> str:
    return RESULT


@DBOS.workflow()
def parent() -> str:
    return DBOS.start_workflow(child).get_result()


def main() -> None:
    DBOS(config={"name": "peer", "system_database_url": f"sqlite:///{DATABASE}", "log_level": "ERROR"})
    DBOS.launch()
    serve(parent)
    DBOS.destroy()


if __name__ == "__main__":
    main()
