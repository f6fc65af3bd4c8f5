"""Times each feature through each interface, checks every answer, and prints a Markdown table for each store."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from random import Random
from statistics import median

import interfaces
from database import Server
from features import Feature, features, history, op
from interfaces import COMMAND_LINE, NAMES, Driver, Protocol, run_command

# A title or a message may have at most 64 KiB. The texts are random, so that PostgreSQL cannot compress them away.
TEXTS = {"100 B": Random(1).randbytes(50).hex(), "60 kB": Random(2).randbytes(30_000).hex()}
REPEATS_OF_SLOW = 3
TIME_TO_BEGIN_WAITING_S = 0.003


def has(whole: object, part: object) -> bool:
    """Whether `whole` has each field or item of `part`, at any depth. An empty list matches only itself."""
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(
            name in whole and has(whole[name], part[name]) for name in part
        )
    if isinstance(part, list) and part:
        return isinstance(whole, list) and all(any(has(item, wanted) for item in whole) for wanted in part)
    return whole == part


def measure(name: str, host: Driver, batonlog: Path, place: str, repeats: list[Feature]) -> float:
    """The median time of a feature's repeats, in microseconds."""
    host.run([request for each in repeats for request in each.before])
    if name == COMMAND_LINE:
        done = [run_command(batonlog, place, each.command) for each in repeats if each.command]
    elif repeats[0].woken_by:
        done = []
        with closing(Protocol(batonlog, place)) as other:
            other.run([op("hello")])
            for each in repeats:
                assert each.woken_by
                host.begin([each.request])
                time.sleep(TIME_TO_BEGIN_WAITING_S)
                other.begin([each.woken_by])
                done.append(host.finish()[0]._replace(began=other.finish()[0].began))
    else:
        done = host.run([each.request for each in repeats])

    checks = [(timed.reply, each.reply) for timed, each in zip(done, repeats, strict=True)]
    shown = host.run([op("task", task=each.request["task"]) for each in repeats if each.shows])
    checks += [(timed.reply, repeats[n].shows or {}) for n, timed in enumerate(shown)]
    for whole, part in checks:
        if not has(whole, part):
            sys.exit(f"{repeats[0].name} through {name} gave {whole!s:.2000}, which lacks {part!s:.500}")
    return median(timed.ended - timed.began for timed in done) / 1000


def rows(options: argparse.Namespace) -> dict[str, list[Feature]]:
    """Each row's repeats. A feature that carries a text has a row for each size."""
    found: dict[str, list[Feature]] = {}
    for index, plain in enumerate(features("", "", 0, options.trees)):
        has_text = plain != features("", "text", 0, options.trees)[index]
        count = REPEATS_OF_SLOW if plain.is_slow else options.repeats
        for size, text in TEXTS.items() if has_text else [("", "")]:
            found[f"{plain.name}, {size}" if size else plain.name] = [
                features(f"task-{len(found)}-{n}", text, n, options.trees)[index] for n in range(count)
            ]
    return {title: repeats for title, repeats in found.items() if options.only in title}


def print_table(store: str, places: list[str], seed: Path, options: argparse.Namespace) -> None:
    batonlog = options.programs / "batonlog"
    with ExitStack() as stack:
        hosts = []
        for name, place in zip(NAMES, places, strict=True):
            subprocess.run([batonlog, "copy", seed, place], check=True, stdout=subprocess.DEVNULL)
            host = interfaces.start(name, options.programs, options.packages, place)
            hosts.append(stack.enter_context(closing(host)))
        for host in hosts:
            host.run([op("start")])
        print(f"\n| {store}, median µs | {' | '.join(NAMES)} |\n| --- |{' ---: |' * len(NAMES)}")
        for title, repeats in rows(options).items():
            cells = []
            for name, host, place in zip(NAMES, hosts, places, strict=True):
                if name != COMMAND_LINE:
                    cells.append(f"{measure(name, host, batonlog, place, repeats):,.0f}")
                elif repeats[0].command:
                    cells.append(f"{measure(name, host, batonlog, place, repeats[:REPEATS_OF_SLOW]):,.0f}")
                else:
                    cells.append("")
            print(f"| {title} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/matrix/run [--built | --debug]", description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--packages", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--store", choices=["folder", "postgres"], help="only this store")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the rows with this in their name")
    parser.add_argument("--trees", type=int, default=2000, help="the history's trees, at least 30 (2000)")
    parser.add_argument("--repeats", type=int, default=21, help="the calls for each cell (21)")
    options = parser.parse_args()
    if options.trees < 30 or options.repeats < 1:
        parser.error("it needs at least 30 trees and one repeat")

    # The ledgers go beside the build, since /tmp may be memory.
    with tempfile.TemporaryDirectory(dir=options.programs) as folder:
        seed, requests = Path(folder, "seed"), history(options.trees)
        lines = "".join(json.dumps(request) + "\n" for request in requests).encode()
        replies = subprocess.check_output(
            [options.programs / "batonlog", "host", "--ledger", seed], input=lines
        )
        if sum(json.loads(line)["ok"] for line in replies.splitlines()) != len(requests):
            sys.exit("a command of the history was refused")
        print(f"Each ledger starts with {len(requests):,} commands. The build is `{options.programs.name}`.")
        if options.store != "postgres":
            print_table("A folder", [f"{folder}/{n}" for n in range(len(NAMES))], seed, options)
        if options.store != "folder":
            with Server(fsync=True) as server:
                places = [f"{server.url}?sslmode=disable#ledger{n}" for n in range(len(NAMES))]
                print_table("PostgreSQL", places, seed, options)


if __name__ == "__main__":
    main()
