"""The job that both sides of python/bench/jobs.py run: a child with ten steps of 2 kB."""

import hashlib

AT_ONCE, STEPS = 8, 10


def output(name: str, number: int) -> str:
    """2,000 characters that differ for each step, so that a store cannot compress them away."""
    return hashlib.shake_128(f"{name} {number}".encode()).hexdigest(1000)


def summary(outputs: list[str]) -> str:
    return "sha256:" + hashlib.sha256("".join(outputs).encode()).hexdigest()


def expected(name: str) -> str:
    return summary([output(name, number) for number in range(STEPS)])
