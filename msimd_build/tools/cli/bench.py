"""Time a statement as timeit does, on each variant that this CPU can run, and say which targets earn their size.

It works for kernel modules, built or not, and for extensions. Each round gives every variant a fresh process. A target
pays if it is 5% faster than what its CPUs would get without it. The statement's value is compared between variants:
that of its last expression or, if that is None, the contents of the arrays that it names.

example:
  msimd bench -s "import numpy as np; from lookalike import search" \\
              -s "scores = np.random.default_rng(0).random(10_000, np.float32)" "search.best_match(scores)"
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

from msimd_build.errors import error
from msimd_build.tools.bench.chart import Bar, ratio_chart
from msimd_build.tools.bench.timer import Job
from msimd_build.tools.bench.trials import run_trials
from msimd_build.tools.bench.verdicts import Result, judge
from msimd_build.tools.cli import kernel_files
from msimd_build.tools.cli.output import (
    add_json_option,
    print_json,
    print_table,
    printable,
    progress,
    size_text,
    styled,
)

JSON_VERSION = 1
_FEWEST_ROUNDS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("statement", nargs="+", metavar="STATEMENT", help="what to time; each argument is a line")
    parser.add_argument("-s", "--setup", action="append", default=[], help="a line to run first, in each process")
    kernel_files.add_target_option(parser, "all that the modules have; the baseline is always timed")
    parser.add_argument("-r", "--rounds", type=int, default=7, metavar="N", help="processes per variant (default: 7)")
    parser.add_argument("-n", "--number", type=int, metavar="N", help="executions per sample (default: 0.2 ms' worth)")
    parser.add_argument("--plot", type=Path, metavar="FILE.svg", help="save a chart of the speed-ups")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    _check(arguments)
    job = Job(setup="\n".join(arguments.setup), statement="\n".join(arguments.statement), number=arguments.number)
    named = kernel_files.named_targets(arguments) if arguments.target else None
    with progress() as show:
        trials = run_trials(job, named, arguments.rounds, show)
    results = judge(trials)
    if arguments.json:
        not_run = [{"target": target.name, "reason": why} for target, why in trials.not_run.items()]
        variants = list(map(_fields, results))
        print_json("bench", JSON_VERSION, {**job, "rounds": arguments.rounds, "variants": variants, "not_run": not_run})
    else:
        print_table(["target", "time", "speed-up", "noise", "size", "value", ""], list(map(_row, results)), "<>>>>")
        if remarks := [*_remarks(results), *(f"Not run: {target}: {why}." for target, why in trials.not_run.items())]:
            print("", *remarks, sep="\n")
    if arguments.plot:
        try:
            arguments.plot.write_text(_chart(printable("; ".join(arguments.statement)), results), "utf-8")
        except OSError as problem:
            raise error(f"cannot write {arguments.plot}: {problem.strerror}") from None
    return 0


def _check(arguments: argparse.Namespace) -> None:
    if arguments.rounds < _FEWEST_ROUNDS:
        raise error(f"--rounds must be at least {_FEWEST_ROUNDS}, or the noise cannot be told")
    if arguments.number is not None and arguments.number < 1:
        raise error("--number must be at least 1")
    if (plot := arguments.plot) and plot.suffix.lower() != ".svg":
        raise error("the chart is drawn as SVG", f"name it {plot.stem or 'chart'}.svg")
    if plot and not plot.parent.is_dir():
        raise error(f"cannot write {plot}: there is no folder {plot.parent}")


def _fields(result: Result) -> dict[str, object]:
    return {
        **vars(result),
        "target": result.target.name,
        "fallback": result.fallback and result.fallback.name,
        "speedup": result.speedup._asdict(),
        "gain": result.gain._asdict(),
    }


def _row(result: Result) -> list[str]:
    verdict = {
        "baseline": "",
        "unused": "no module chose this target",
        "pays": styled("pays", "green"),
    }.get(result.verdict, styled(result.verdict, "yellow"))
    is_compared = result.verdict not in ("baseline", "unused")
    return [
        result.target.name,
        _time_text(result.seconds),
        f"{result.speedup.median:.2f}x",
        f"{result.speedup.noise / result.speedup.median:.0%}" if result.fallback else "",
        size_text(result.size) if result.size else "",
        {"none": "", "differs": styled("DIFFERS", "red")}.get(result.value, result.value),
        f"{verdict}: {result.gain.median:.2f}x {result.fallback}" if is_compared else verdict,
    ]


def _remarks(results: Sequence[Result]) -> Iterator[str]:
    if idle := [each for each in results if each.verdict == "does not pay"]:
        names, saved = ", ".join(each.target.name for each in idle), sum(each.size or 0 for each in idle)
        yield f"Not worth shipping, for this statement on this CPU: {names} ({size_text(saved)} installed)."
    if any(each.verdict == "unclear" for each in results):
        yield "Where it is unclear, try more --rounds, or a quieter machine."
    if any(each.value == "differs" for each in results):
        yield "The value differs between variants: look for fastmath, fp-contract, or target-dependent C code."
    if any(each.value == "varies" for each in results):
        yield "The value varies between processes of one variant, so it was not compared: is an input random, or empty?"


def _time_text(seconds: float) -> str:
    unit, scale = next((each for each in (("s", 1), ("ms", 1e-3), ("us", 1e-6)) if seconds >= each[1]), ("ns", 1e-9))
    return f"{seconds / scale:#.4g}".rstrip(".") + f" {unit}"


def _chart(title: str, results: Sequence[Result]) -> str:
    def bar(result: Result) -> Bar:
        low, median, high = result.speedup
        return Bar(median, (low, high), result.verdict, is_grey=result.verdict != "pays")

    return ratio_chart(
        title, [f"speed-up over {results[0].target}"], {each.target.name: [bar(each)] for each in results}
    )
