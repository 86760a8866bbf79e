#!/usr/bin/env python3
"""The real Claude Code for Windows, under Wine: ungated, gated for a user, and gated by managed settings.

scripts/test-windows runs this, with a new Wine prefix. The calls really run, and reach only that prefix.
"""

import json
import os
import shlex
import shutil
import subprocess
import time
import unittest
from pathlib import Path

RIG = Path(__file__).resolve().parent.parent / "rig"
SCRATCH = Path(os.environ["ACS_WINE_HOME"])
ACS = Path(os.environ["ACS_WINDOWS_BIN"]) / "acs.exe"
CLAUDE = Path(os.environ["ACS_WINDOWS_TOOLS"]) / "claude-code/claude.exe"
DRIVE = SCRATCH / "wine/drive_c"
HOME = DRIVE / "users/dev"
PROJECT = HOME / "project"
MANAGED = [DRIVE / "ProgramData/acs", DRIVE / "Program Files/acs", DRIVE / "Program Files/ClaudeCode"]
# Wine is slow to start the Guardian on a busy machine.
CONFIG = "[hook]\ntimeout_ms = 25000\n[guardian]\nundo_min_free = 0\n"

ALLOWED = "Set-Content made.txt hello"
STOPPED = r"Remove-Item -Recurse -Force C:\users\dev\thesis"
SAVED = "Remove-Item -Recurse notes"


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def wine(*command: object, status: int = 0) -> str:
    """Runs a Windows program in the project, and waits until Wine has saved its registry."""
    script = 'wine "$@"; status=$?; wineserver --kill; wineserver --wait; exit $status'
    argv = [RIG / "in-wine", "sh", "-c", script, "sh", *map(str, command)]
    ran = subprocess.run(argv, cwd=PROJECT, capture_output=True, text=True, check=False, timeout=600)
    assert ran.returncode == status, f"{command} exited {ran.returncode}:\n{ran.stdout}{ran.stderr}"
    return ran.stdout + ran.stderr


def git(*arguments: str) -> None:
    identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.com"]
    variables = {"PATH": os.environ["PATH"], "HOME": str(SCRATCH)}
    subprocess.run(["git", *identity, *arguments], cwd=PROJECT, env=variables, check=True, capture_output=True)


def claude() -> dict[str, str]:
    """Has Claude Code make the three calls, and returns what the model was told of each."""
    calls = SCRATCH / "calls.json"
    write(calls, json.dumps([{"name": "PowerShell", "input": {"command": line}} for line in (ALLOWED, STOPPED, SAVED)]))
    starter = SCRATCH / "claude"
    write(starter, f'#!/bin/sh\nexec {shlex.join([str(RIG / "in-wine"), "--in-rig", "wine", str(CLAUDE)])} "$@"\n')
    starter.chmod(0o755)
    variables = [f"{name}={os.environ[name]}" for name in ("ACS_WINE_HOME", "ACS_WINDOWS_BIN", "ACS_WINDOWS_TOOLS")]
    argv = [RIG / "run-claude-code", "--bin", starter, "--home", SCRATCH, "--cwd", PROJECT, "--calls", calls]
    argv += ["--timeout", "600", "--env", *variables, "--", "--allowedTools", "PowerShell"]
    argv += ["--add-dir", r"C:\users\dev"]
    report = json.loads(subprocess.run(argv, capture_output=True, check=True).stdout)
    assert report["exit_status"] == 0, report
    return {call["input"]["command"]: json.dumps(call["result"]) for call in report["calls"]}


class ClaudeCode(unittest.TestCase):
    def setUp(self) -> None:
        for folder in [PROJECT, HOME / ".claude", HOME / ".config", HOME / ".local", *MANAGED]:
            shutil.rmtree(folder, ignore_errors=True)
        write(HOME / "thesis/chapter.txt", "the only copy")
        write(PROJECT / "notes/plan.txt", "my plan")
        # Work is the user's if it is older than the session.
        time.sleep(1)

    def assert_gated(self) -> None:
        results = claude()
        self.assertTrue((PROJECT / "made.txt").exists(), results)
        self.assertIn("files.outside-project", results[STOPPED])
        self.assertTrue((HOME / "thesis/chapter.txt").exists())
        self.assertFalse((PROJECT / "notes").exists(), results)
        self.assertIn("Restored 2 of 2", wine(ACS, "undo", "--yes"))
        self.assertEqual((PROJECT / "notes/plan.txt").read_text(), "my plan")
        wine(ACS, "verify")

    def assert_ungated(self) -> None:
        results = claude()
        self.assertTrue((PROJECT / "made.txt").exists(), results)
        self.assertFalse((HOME / "thesis").exists(), results)
        self.assertFalse((PROJECT / "notes").exists(), results)

    def test_with_no_gate_every_call_runs(self) -> None:
        self.assert_ungated()

    def test_a_users_gate_holds_until_it_is_uninstalled(self) -> None:
        write(HOME / ".config/acs/config.toml", CONFIG)
        wine(ACS, "install", "claude-code")
        self.assert_gated()
        self.assertIn("the last call was gated", wine(ACS, "doctor", "claude-code"))
        wine(ACS, "uninstall")
        self.assert_ungated()

    def test_managed_files_hold_against_a_project_that_turns_hooks_off(self) -> None:
        write(MANAGED[0] / "config.toml", CONFIG)
        wine(ACS, "install", "--managed", "--root", "C:\\", "claude-code")
        write(PROJECT / ".claude/settings.json", '{"disableAllHooks": true}')
        self.assert_gated()
        self.assertIn("the last call was gated", wine(ACS, "doctor", "claude-code"))
        wine(ACS, "uninstall", "--managed", "--root", "C:\\")
        self.assertFalse((MANAGED[2] / "managed-settings.d/50-acs.json").exists())

    def test_the_registry_file_gates_by_itself(self) -> None:
        write(PROJECT / "tree/ProgramData/acs/config.toml", CONFIG)
        wine(ACS, "install", "--managed", "--root", "tree", "claude-code")
        for folder in MANAGED[:2]:
            shutil.copytree(PROJECT / "tree" / folder.relative_to(DRIVE), folder)
        wine("reg", "import", r"C:\ProgramData\acs\mdm\claude-code.reg")
        self.addCleanup(wine, "reg", "delete", r"HKLM\SOFTWARE\Policies\ClaudeCode", "/f")
        self.assert_gated()

    def test_a_repository_is_read(self) -> None:
        write(PROJECT / "src/clean.txt", "committed\n")
        write(PROJECT / "src/edited.txt", "committed\n")
        write(PROJECT / ".gitignore", "src/ignored.txt\n")
        git("init")
        git("add", ".")
        git("commit", "--message", "First")
        write(PROJECT / "src/edited.txt", "my edit\n")
        write(PROJECT / "src/ignored.txt", "mine\n")
        wine(ACS, "check", "git checkout -- src/clean.txt")
        wine(ACS, "check", "git clean -fd")
        self.assertIn("edited.txt", wine(ACS, "check", "git checkout -- src/edited.txt", status=1))
        self.assertIn("ignored.txt", wine(ACS, "check", "git clean -fdx", status=1))


if __name__ == "__main__":
    unittest.main(verbosity=2)
