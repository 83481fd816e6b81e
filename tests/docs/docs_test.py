"""The README and docs/ say what is so: their C++ compiles, their commands run, and their links lead somewhere."""

import re
import tempfile
import unittest
from pathlib import Path

import commands
import snippets
from pages import ROOT, Page, broken_links, every_page, manual, read_page
from workplace import run, workplace


class Manual(unittest.TestCase):
    def assert_none(self, problems):
        if text := "\n".join(problems):
            self.fail(f"\n{text}")

    def test_links_lead_somewhere(self):
        self.assert_none(problem for page in every_page() for problem in broken_links(page))

    def test_the_readme_links_every_page(self):
        linked = {link.text.partition("#")[0] for link in read_page(ROOT / "README.md").links}
        self.assert_none({f"docs/{path.name}" for path in ROOT.glob("docs/*.md")} - linked)

    def test_commands_and_flags_exist(self):
        self.assert_none(problem for page in manual() for problem in commands.unknown_names(page))

    def test_every_flag_is_described(self):
        described = {flag for page in manual() for flag in commands.FLAG.findall(page.text)}
        self.assert_none(sorted(commands.all_flags() - described))

    def test_every_command_and_variable_is_listed(self):
        listed = {span.text.split()[0] for span in read_page(ROOT / "docs/command-line.md").spans}
        sources = "".join(path.read_text() for path in ROOT.glob("src/**/*.cpp"))
        self.assert_none({*commands.help_of().subcommands, *re.findall(r'"(KERATA_[A-Z_]+)"', sources)} - listed)

    def test_quick_commands_run(self):
        pages = [page for page in manual() if commands.runnable(page)]
        self.assertLessEqual({"README.md", "command-line.md", "tables.md"}, {page.path.name for page in pages})
        for page in pages:
            with self.subTest(page.path.name), workplace() as folder:
                self.assert_none(commands.failures(page, folder))

    def test_programs_run(self):
        for name in snippets.PAGES_THAT_RUN:
            with self.subTest(name), workplace() as folder:
                self.assert_none([snippets.build(read_page(ROOT / name).blocks("cpp"), folder / "program")])
                done = run([folder / "program"], folder)
                self.assertEqual(done.returncode, 0, done.stderr)

    def test_fragments_compile(self):
        pages = [page for page in manual() if str(page.path.relative_to(ROOT)) not in snippets.PAGES_THAT_RUN]
        blocks = [block for page in pages for block in page.blocks("cpp", "c++")]
        self.assertGreater(len(blocks), 15)
        self.assert_none([snippets.check(blocks)])


class Checks(unittest.TestCase):
    """Each check finds a fault, and says where it is."""

    def page(self, text):
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "page.md"
        path.write_text(text)
        return Page(path)

    def assert_finds(self, problems, *expected):
        self.assertEqual([problem.partition("page.md:")[2] for problem in problems], list(expected))

    def test_broken_cpp(self):
        page = self.page("```cpp\nmodel.fit(x, y);\n```\n\n```cpp\nmodel.summary();\nmodel.fly(x, y);\n```\n")
        self.assertEqual(re.findall(r"page.md:(\d+):\d+: error", snippets.check(page.blocks("cpp"))), ["7"])

    def test_broken_links(self):
        page = self.page("# A `b:1` c\n\n[x](#a-b1-c) [x](page.md#d)\n\n| t |\n| - |\n| ![x](gone.png) |\n")
        self.assert_finds(broken_links(page), "3: page.md#d is no heading", "7: gone.png is no file")

    def test_unknown_names(self):
        page = self.page(
            "    kerata trian mlp\n"
            "    mpirun -n 2 kerata train mlp \\\n        --data mnist --epoch 2 | sort --unique\n"
            "    make tset\n\n"
            "`kerata summary mlp --seed 1`, `--seed 1` or `--sead 1`\n"
        )
        self.assert_finds(
            commands.unknown_names(page),
            "1: kerata has no command trian",
            "2: kerata train has no flag --epoch",
            "4: make has no target tset",
            "6: kerata summary has no flag --seed",
            "6: no command has the flag --sead",
        )

    def test_commands_that_fail_or_print_something_else(self):
        page = self.page("    kerata summary mlp\n    kerata summary gone.keras\n    $ kerata summary mlp\n    42\n")
        first, second = commands.failures(page, page.path.parent)
        self.assertIn("page.md:2: exit code 2", first)
        self.assertIn("page.md:3: prints something else", second)

    def test_nothing_is_run_that_leaves_this_machine_or_takes_long(self):
        for text in (
            "kerata train mlp --data mnist",
            "kerata train mlp --data=fashion-mnist",
            "kerata train mlp --data mnist-5k --device tpu",
            "kerata devices --device localhost:8470",
            "kerata train convnet --data mnist-5k",
            "kerata bench",
            "kerata compile mlp --target tpu:v5e:1x1",
            "kerata serve",
            "kerata job submit -- kerata devices",
            "kerata devices && make",
        ):
            self.assertFalse(commands.can_run_here(text), text)


if __name__ == "__main__":
    unittest.main()
