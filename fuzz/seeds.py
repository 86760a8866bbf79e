"""Fills a fuzz target's corpus from fuzz/seeds and the test data: seeds.py TARGET FOLDER"""

import hashlib
import json
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def files(*patterns):
    """The text of each file that a pattern names."""
    return [path.read_bytes().decode() for pattern in patterns for path in sorted(ROOT.glob(pattern))]


def lines(*patterns):
    return [line for text in files(*patterns) for line in text.splitlines()]


def samples(target):
    """The parts of fuzz/seeds/TARGET.txt, between lines of `====`."""
    return [part for text in files(f"fuzz/seeds/{target}.txt") for part in text.rstrip("\n").split("\n====\n")]


def cases(*patterns):
    """The policy's test cases in these files of tests/policy."""
    every = lines(*(f"tests/policy/{pattern}.jsonl" for pattern in patterns))
    return [json.loads(line) for line in every if line.startswith("{")]


def command_of(case):
    return case.get("command") or case.get("input", {}).get("command")


def commands(*patterns):
    return [command for command in map(command_of, cases(*patterns)) if isinstance(command, str)]


def as_call(case):
    """A case in the form that the `project` target reads."""
    if "command" in case:
        return "-- $\n" + case["command"]
    call = "-- @" + case["tool"]
    for name, value in case.get("input", {}).items():
        text = value if isinstance(value, str) else json.dumps(value)
        call += f"\n: {name}\n{text}"
    return call


def scripts():
    """Each call of scripts.txt, with the files of its project that it may reach."""
    [text] = files("tests/suites/policy/scripts.txt")
    for project in text.split("\n== ")[1:]:
        listing, *calls = project.split("\n$ ")
        parts = listing.split("\n-- ")[1:]
        for call in calls:
            command = call.rsplit(" => ", 1)[0]
            named = [part for part in parts if part.split("\n")[0] in command]
            yield "".join(f"-- {part}\n" for part in named or parts) + "-- $\n" + command


def secrets():
    """The strings in the tests of masking, with a password in each gap."""
    [source] = files("tests/suites/policy/secrets.rs")
    for literal in re.findall(r'"((?:[^"\\\n]|\\.){8,})"', source):
        text = literal.replace('\\"', '"').replace("\\n", "\n").replace("\\x1b", "\x1b")
        yield re.sub(r"\{\w*\}", "Zq8vT3mK9pLw2Xc7", text)


def from_test_data(target):
    match target:
        case "envelope":
            [examples] = files("tests/acs/examples.json")
            return lines("fuzz/seeds/envelope.jsonl") + list(map(json.dumps, json.loads(examples).values()))
        case "manifest":
            return ["\n".join(line for line in lines("examples/agt/manifest.yaml") if not line.startswith("#"))]
        case "mcp":
            return []
        case "payload":
            return files("tests/payloads/**/*.json")
        case "project":
            tools = [case for case in cases("pairs/tools", "pairs/markers", "pairs/gate") if "tool" in case]
            return [*scripts(), *map(as_call, tools + cases("pairs/agent-settings"))]
        case "reply":
            return lines("fuzz/seeds/reply.jsonl")
        case "rules":
            return files("fuzz/seeds/rules.toml", "examples/**/rules.toml", "examples/company/cases.jsonl")
        case "secrets":
            return secrets()
        case "server":
            items = [{"receipt": {"position": 1, "text": line}} for line in lines("tests/stores/0.1.0/receipts.jsonl")]
            upload = {"store": "s", "first": 0, "after": 0, "through": 1, "is_replaced": False, "leaves": False}
            bodies = [json.dumps({**upload, "items": [item]}) for item in items]
            return [f"/fleet/upload\n{body}\n\n/console/activity?all=1" for body in bodies]
        case "settings":
            configs = files("examples/*/guardian.toml", "examples/managed/etc/acs/config.toml")
            return configs + files("tests/settings/*", "fuzz/seeds/settings.toml")
        case "shell":
            return commands("commands", "assorted", "pairs/*")
        case "windows":
            scripts_and_lines = lines("tests/suites/policy/powershell.txt", "tests/suites/policy/scripts.txt")
            return scripts_and_lines + commands("pairs/cmd", "pairs/powershell", "pairs/windows-paths")
    sys.exit(f"no such target: {target}")


def main(target, folder):
    seeds = [*from_test_data(target), *samples(target)]
    Path(folder).mkdir(parents=True, exist_ok=True)
    for text in seeds:
        seed = text.encode(errors="replace")
        Path(folder, hashlib.sha1(seed).hexdigest()).write_bytes(seed)


main(*sys.argv[1:])
