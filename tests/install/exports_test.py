"""Holds that libkerata.so exports what the public headers declare, and nothing else but what the modules need.

The build reads the headers with regular expressions. Here the compiler says what they declare.
"""

import re
import subprocess
import unittest

from build_folder import BUILD, CACHE, ROOT

FUNCTION = re.compile(r"(?P<scope>kerata(?:::\w+)*)::(?P<name>\w+|operator[^(]+)\((?P<parameters>.*)\)")
MEMBER = re.compile(r"(?P<scope>kerata(?:::\w+)*::[A-Z]\w*)::.+")
CLASS_DATA = re.compile(r"(?:typeinfo|typeinfo name|vtable) for (?P<scope>kerata(?:::\w+)+)")


def symbols(binary, *options):
    """A (kind, name, version) for each dynamic symbol."""
    command = [CACHE["CMAKE_NM"], "--dynamic", "--demangle", "--with-symbol-versions", *options, BUILD / binary]
    listing = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    found = re.findall(r"^[ \w]{16} ([^A]) ([^@\n]+)@*(.*)$", listing, re.MULTILINE)
    return [(kind, re.sub(r"\[abi:\w+\]", "", name), version) for kind, name, version in found]


def private_imports(binary):
    return {name for _, name, version in symbols(binary, "--undefined-only") if version.startswith("KERATA_PRIVATE")}


def owner(symbol):
    """The first name after kerata::, such as a class or a namespace."""
    return re.search(r"kerata::(\w+)", symbol)[1]


def probe(symbol):
    """An expression that compiles only if the symbol is declared, or None if it is not a plain name of Kerata's."""
    if match := MEMBER.fullmatch(symbol) or CLASS_DATA.fullmatch(symbol):
        return f"sizeof({match['scope']})"  # A class's definition declares all its members.
    if not (match := FUNCTION.fullmatch(symbol)):
        return None
    scope = "" if match["name"].startswith("operator") else match["scope"] + "::"  # It may be a hidden friend.
    call = f"{scope}{match['name']}(exactly<A>()...)"
    return f"[]<class... A>(void (*)(A...)) -> decltype(void({call})) {{}}((void (*)({match['parameters']})) nullptr)"


def declared_in_public(names):
    probes = sorted({probe(name) for name in names} - {None})
    lines = [f'#include "{header}"' for header in sorted((ROOT / "include").rglob("*.h"))]
    lines += ["template <class T> T exactly();", "#line 1"]
    lines += [f"void probe{i}() {{ (void){text}; }}" for i, text in enumerate(probes)]
    command = [CACHE["CMAKE_CXX_COMPILER"], "-std=c++20", "-fsyntax-only", "-w", f"-I{ROOT / 'include'}", "-xc++", "-"]
    errors = subprocess.run(command, input="\n".join(lines), stderr=subprocess.PIPE, text=True).stderr
    failed = {probes[int(line) - 1] for line in re.findall(r"^<stdin>:(\d+):\d+: error", errors, re.MULTILINE)}
    return {name for name in names if probe(name) and probe(name) not in failed}


class Exports(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        exported = symbols("lib/libkerata.so", "--defined-only")
        cls.private = {name for _, name, version in exported if version.startswith("KERATA_PRIVATE")}
        cls.public = {name for _, name, _ in exported} - cls.private
        # A program has its own copy of an inline function, but not of a class's identity.
        everything = symbols("lib-internal/libkerata.so", "--defined-only")
        cls.linkable = {name for kind, name, _ in everything if kind == "T" or CLASS_DATA.fullmatch(name)}
        cls.declared = declared_in_public(cls.linkable | cls.public)

    def test_the_compiler_tells_public_names_from_internal_ones(self):
        public = {"kerata::version()", "typeinfo for kerata::InputError", "vtable for kerata::LayerImpl"}
        internal = {"kerata::cache_folder()", "kerata::graph::replica_id()", "kerata::train::Runner::wait()"}
        self.assertLessEqual(public | internal, self.linkable)
        self.assertEqual((public | internal) & self.declared, public)

    def test_only_the_public_api_is_exported(self):
        self.assertEqual(sorted(self.public - self.declared), [])

    def test_all_of_the_public_api_is_exported(self):
        self.assertEqual(sorted(self.declared - self.public), [])

    def test_the_modules_use_what_is_exported_for_them(self):
        modules = [
            "lib/_native.abi3.so",
            *(f"lib/libkerata_{name}.so" for name in ("check", "hosts", "jobs", "mpi", "onnx", "remote")),
        ]
        if not all((BUILD / module).exists() for module in modules):
            self.skipTest("a module was left out")
        used = {owner(name) for module in modules for name in private_imports(module)}
        self.assertEqual({owner(name) for name in self.private}, used)

    def test_the_program_and_the_examples_use_only_the_public_api(self):
        for program in [BUILD / "bin/kerata", *BUILD.glob("bin/example_*")]:
            with self.subTest(program.name):
                self.assertEqual(private_imports(program), set())


if __name__ == "__main__":
    unittest.main()
