"""Holds the pages' commands against the program's help, and runs those that are quick and stay on this machine."""

import itertools
import re
import shlex
import subprocess
from dataclasses import dataclass
from functools import cache

from pages import ROOT, Excerpt
from workplace import DATA, KERATA, run

FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")
FLAGS_OF_OTHER_PROGRAMS = {"--bind-to", "--prtemca"}

SLOW_MODELS = {"wide-conv", "big-mlp", "convnet"}


@dataclass(frozen=True)
class Help:
    flags: frozenset
    subcommands: tuple


@cache
def help_of(*command):
    text = subprocess.run([KERATA, *command, "--help"], capture_output=True, text=True, check=True).stdout
    flags = re.findall(r"^ {1,12}(?:-\w, +)?(--[a-z][a-z0-9-]*)", text, re.MULTILINE)
    subcommands = re.findall(r"^  ([a-z][a-z-]*) ", text.partition("SUBCOMMANDS:")[2], re.MULTILINE)
    return Help(frozenset(flags), tuple(subcommands))


def all_commands(*command):
    yield command
    for name in help_of(*command).subcommands:
        yield from all_commands(*command, name)


def all_flags():
    return {flag for command in all_commands() for flag in help_of(*command).flags}


def lines_of(page):
    """Each line of the page's shell blocks, with its continuations, and with its output if it has a `$` prompt."""
    for block in page.blocks("", "sh", "bash", "console"):
        pattern = r"^\$ (.*)\n((?:(?!\$ ).*\n)*)|^((?:.*\\\n)*.+)"
        for match in re.finditer(pattern, block.text, re.MULTILINE):
            line = block.line + block.text.count("\n", 0, match.start())
            yield Excerpt(page.path, line, (match[1] or match[3]).replace("\\\n", " ")), match[2]


def words_of(text):
    lexer = shlex.shlex(text, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    return list(lexer)


def invocations(text, program):
    """The arguments of each call of the program in a line."""
    for match in re.finditer(rf"(?:^|[ (]|bin/){program} (?=[a-z]|--)", text):
        words = words_of(
            text[match.end() :].rstrip('"') if text[: match.start()].count('"') % 2 else text[match.end() :]
        )
        yield list(itertools.takewhile(lambda word: word != "--" and word[0] not in "|&;<>()", words))


def unknown_in(arguments):
    command = []
    for word in arguments:
        choices = help_of(*command).subcommands
        if not choices or not word[0].islower():
            break
        if word not in choices:
            yield f"{' '.join(['kerata', *command])} has no command {word}"
            return
        command.append(word)
    known = all_flags() if arguments[len(command) :][:1] == ["COMMAND"] else help_of(*command).flags
    for word in arguments:
        if (flag := FLAG.match(word.lstrip("["))) and flag[0] not in known:
            yield f"{' '.join(['kerata', *command])} has no flag {flag[0]}"


def unknown_names(page):
    """Commands, flags and targets of make that the page names and that do not exist."""
    targets = re.findall(r"^([a-z][a-z0-9 -]*):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    for excerpt in [*(line for line, _ in lines_of(page)), *page.spans]:
        for arguments in invocations(excerpt.text, "kerata"):
            yield from map(excerpt.problem, unknown_in(arguments))
        if (target := re.match(r"make ([a-z][a-z0-9-]*)", excerpt.text)) and target[1] not in " ".join(targets).split():
            yield excerpt.problem(f"make has no target {target[1]}")
    for span in page.spans:
        if (flag := FLAG.match(span.text)) and flag[0] not in all_flags() | FLAGS_OF_OTHER_PROGRAMS:
            yield span.problem(f"no command has the flag {flag[0]}")


def can_run_here(text):
    """Only what is known to need no other host, no download and little time."""
    if not re.fullmatch(r"(build/bin/)?kerata [\w .,:/=-]+(#.*)?", text) or re.search(r"://|\b[A-Z]{4,}\b", text):
        return False
    command, *rest = words_of(text)[1:]
    values = dict(itertools.pairwise(word for argument in rest for word in argument.split("=", 1)))
    if values.get("--device", "cpu") != "cpu" or SLOW_MODELS & set(rest):
        return False
    if command in ("train", "evaluate", "predict", "bench"):
        has_model = bool(rest) and not rest[0].startswith("-")
        return has_model and values.get("--data", "mnist-5k") in ("mnist-5k", *DATA)
    return command in ("summary", "devices", "completion") or [command, *rest[:1]] == ["job", "estimate"]


def runnable(page):
    return [(line, output) for line, output in lines_of(page) if can_run_here(line.text)]


def failures(page, folder):
    """Runs the page's commands in order."""
    for line, output in runnable(page):
        done = run([KERATA, *words_of(line.text)[1:]], folder)
        if done.returncode != 0:
            yield line.problem(f"exit code {done.returncode}: {done.stderr}")
        elif output and done.stdout.split() != output.split():
            yield line.problem(f"prints something else:\n{done.stdout}")
