"""A DBOS worker for python/bench/jobs.py. It starts its own workflows, since a queue would poll and cost it writes.

Usage: dbos_jobs.py URL NAME [takeover]
"""

import json
import sqlite3
import sys
import threading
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


@DBOS.workflow()
def endless_job() -> None:
    print(time.time(), flush=True)
    threading.Event().wait()


def take_over() -> None:
    """Launches once it is told to, which recovers the jobs of a worker with its name. `true` starts a job as well."""
    print("null", flush=True)
    is_first = json.loads(sys.stdin.readline())
    DBOS.launch()
    if is_first:
        DBOS.start_workflow(endless_job)
    threading.Event().wait()


def run(name: str) -> None:
    with SetWorkflowID(name):
        job(name)


def main() -> None:
    url, worker, *role = sys.argv[1:]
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
    if role:
        return take_over()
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
