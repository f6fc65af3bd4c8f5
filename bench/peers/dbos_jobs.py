"""A DBOS worker for python/bench/jobs.py. It starts its own workflows, since a queue would poll and cost it writes.

Usage: dbos_jobs.py URL NAME
"""

import json
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from dbos import DBOS, SetWorkflowID
from sqlalchemy import Engine, event

from job_shape import AT_ONCE, STEPS, expected, output, summary


@event.listens_for(Engine, "connect")
def use_a_synced_log(connection: object, _record: object) -> None:
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")


@DBOS.step()
def step(name: str, number: int) -> str:
    return output(name, number)


@DBOS.workflow()
def child(name: str) -> str:
    return summary([step(name, number) for number in range(STEPS)])


@DBOS.workflow()
def job(name: str) -> str:
    return child(name)


def run(name: str) -> None:
    with SetWorkflowID(name):
        job(name)


def main() -> None:
    url, worker = sys.argv[1:]
    DBOS(
        config={
            "name": "peer",
            "system_database_url": url,
            "executor_id": worker,
            "sys_db_pool_size": AT_ONCE + 1,
            "use_listen_notify": False,
            "log_level": "ERROR",
        }
    )
    DBOS.launch()
    print("null", flush=True)
    with ThreadPoolExecutor(AT_ONCE) as threads:
        while line := sys.stdin.readline():
            names = json.loads(line)
            list(threads.map(run, names))
            ended = time.time()
            print("null", flush=True)
            sys.stdin.readline()
            for name in names:
                assert DBOS.retrieve_workflow(name).get_result() == expected(name), name
            print(ended, flush=True)
    DBOS.destroy()


if __name__ == "__main__":
    main()
