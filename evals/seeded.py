"""Makes fresh jobs by changing one token in a function of an installed library.

The request quotes one call whose value changed. The check tries many more, and the library as it
is installed gives the right values. A seed gives the same jobs until a library changes.
"""

import ast
import io
import json
import subprocess
import tempfile
import tokenize
from itertools import permutations
from pathlib import Path
from random import Random

from evals.checking import definitions, rounded
from evals.job import BrokenJob, Edit, Files, Job, source_of, write_files
from evals.verdict import run_in

# For each module: its functions, each with a call whose blanks are filled by `random_call`.
CALLS = {
    "calendar": {
        "isleap": "isleap({year})",
        "leapdays": "leapdays({year}, 2500)",
        "_nextmonth": "_nextmonth({year}, {n})",
        "_prevmonth": "_prevmonth({year}, {n})",
        "timegm": "timegm(({year}, {n}, {big}, {small}, {big}, {n}))",
    },
    "difflib": {
        "_format_range_unified": "_format_range_unified({small}, {n})",
        "_format_range_context": "_format_range_context({small}, {n})",
        "SequenceMatcher.quick_ratio": "SequenceMatcher(None, {word}, {other}).quick_ratio()",
        "SequenceMatcher.get_opcodes": "SequenceMatcher(None, {word}, {other}).get_opcodes()",
    },
    "fractions": {
        "Fraction.__round__": "round(Fraction({big}, {n}))",
        "Fraction.__ceil__": "Fraction({big}, {n}).__ceil__()",
        "Fraction.limit_denominator": "Fraction({year}, 997).limit_denominator({big})",
    },
    "ipaddress": {
        "_BaseNetwork.supernet": "ip_network('{n}.0.0.0/{big}').supernet({small})",
        "_BaseNetwork.subnets": "list(ip_network('{n}.0.0.0/{big}').subnets())",
        "_count_righthand_zero_bits": "_count_righthand_zero_bits({big}, {n})",
    },
    "packaging.version": {
        "Version.major": "Version({version}).major",
        "Version.minor": "Version({version}).minor",
        "Version.is_prerelease": "Version({version}).is_prerelease",
    },
    "sortedcontainers.sortedlist": {
        "SortedList.count": "SortedList({numbers}).count({n})",
        "SortedList.index": "SortedList({numbers}).index({n})",
        "SortedList.bisect_right": "SortedList({numbers}).bisect_right({n})",
    },
    "statistics": {
        "median": "median({numbers})",
        "median_high": "median_high({numbers})",
        "median_grouped": "median_grouped({numbers})",
        "multimode": "multimode({numbers})",
        "quantiles": "quantiles({numbers})",
        "variance": "variance({numbers})",
    },
}
SWAPS = ["+ -", "+= -=", "* /", "// %", "< <=", "> >=", "== !=", "and or", "min max", "0 1", "2 3"]
SLIPS = {old: new for swap in SWAPS for old, new in permutations(swap.split())}
WORDINGS = [
    "{call} gives {wrong}, but it should be {right}",
    "I get {wrong} from {call}. Shouldn't that be {right}? Please sort it out.",
    "Something is off: {call} returns {wrong} instead of {right}",
    "expected {right} from {call}, got {wrong}",
]
WORDS = ["stone", "notes", "tones", "store", "restore", "banana", "bandana", "nation", "station"]
CALLS_CHECKED = 60


def make_jobs(seed: int, count: int = 12) -> list[Job]:
    """Each job is in another function."""
    random = Random(seed)
    functions = [(module, name) for module, calls in CALLS.items() for name in calls]
    random.shuffle(functions)
    jobs: list[Job] = []
    while functions and len(jobs) < count:
        if job := make_job(*functions.pop(), random):
            jobs.append(job)
    return jobs


def make_job(module: str, function: str, random: Random) -> Job | None:
    """Give None if no slip in the function changes a value without raising an error."""
    library, path = module.partition(".")[0], module.replace(".", "/") + ".py"
    files = source_of(library)
    calls = sorted({random_call(CALLS[module][function], random) for _ in range(CALLS_CHECKED)})
    rights = values_in(files, module, calls)
    faults = possible_faults(path, files[path], function)
    random.shuffle(faults)
    for fault in faults:
        wrongs = values_in(fault.applied(files), module, calls)
        examples = [
            {"call": call, "right": right, "wrong": wrong}
            for call, right, wrong in zip(calls, rights, wrongs, strict=False)
            if rounded(right) != rounded(wrong) and "raises" not in right + wrong
        ]
        if examples:
            return Job(
                name=f"{library}.{function}",
                prompt=random.choice(WORDINGS).format(**random.choice(examples)),
                check=f"assert rounded(values({module!r}, {calls!r})) == rounded({rights!r}); "
                f"only({path!r}, {function!r})",
                library=library,
                fault=fault,
            )
    return None


def random_call(template: str, random: Random) -> str:
    word, other = random.sample(WORDS, 2)
    release = ".".join(map(str, random.sample(range(10), random.randint(1, 3))))
    return template.format(
        small=random.randint(0, 3),
        n=random.randint(1, 12),
        big=random.randint(8, 28),
        year=random.choice([random.randint(1970, 2100), random.randrange(1600, 2500, 100)]),
        numbers=random.choices(range(1, 13), k=random.randint(2, 8)),
        word=repr(word),
        other=repr(other),
        version=repr(release + random.choice(["", "rc1", ".dev2", ".post1"])),
    )


def possible_faults(path: str, source: str, function: str) -> list[Edit]:
    node = dict(definitions(ast.parse(source))).get(function)
    if not node:
        raise BrokenJob(f"{path} no longer has {function}. Take it out of evals/seeded.py.")
    lines = source.split("\n")[node.lineno - 1 : node.end_lineno]
    text, faults = "\n".join(lines), []
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        (row, start), (_, end) = token.start, token.end
        if token.string in SLIPS:
            line = lines[row - 1][:start] + SLIPS[token.string] + lines[row - 1][end:]
            faults.append(Edit(path, text, "\n".join([*lines[: row - 1], line, *lines[row:]])))
    return faults


def values_in(files: Files, module: str, calls: list[str]) -> list[str]:
    """Give no values if the module cannot be imported, or a call does not end."""
    with tempfile.TemporaryDirectory(prefix="letscode-eval-") as folder:
        write_files(files, Path(folder))
        code = f"print(json.dumps(values({module!r}, {calls!r})))"
        try:
            return json.loads(run_in(Path(folder), code, seconds=10).stdout or "[]")
        except subprocess.TimeoutExpired:
            return []
