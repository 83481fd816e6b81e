"""Reads every #include, and holds that each folder depends only on those that come before it."""

import re
import sys
from pathlib import Path

ROOMS = ["core", "graph", "backends", "tensor", "data", "distribute", "nn", "train", "formats", "check", "jobs", "cli"]

# What a room must not know of, although it comes earlier. "backends/" is any one backend, not their interface.
UNKNOWN_TO = {
    "nn": ("backends",),
    "train": ("backends/",),
    "formats": ("backends",),
    "jobs": ("graph", "nn"),
}

# A public header is in the room that lists it or its folder here, or else in the one room that has a source file or a
# folder of its name.
PUBLIC_HEADERS = {
    "core": "array config dtype error half log precision seed shape version",
    "tensor": "device function ops tensor variable",
    "data": "dataset datasets io table table_encoding tokenizer",
    "distribute": "strategy",
    "nn": "activation call component fields layer layers loss metric optimizer weight",
    "train": "callback callbacks check logs model progress_watcher",
    "formats": "family pretrained",
    "jobs": "jobs",
    "cli": "kerata",  # It includes everything.
}

INCLUDE = re.compile(r'\s*#\s*(?:include|define\s+HWY_TARGET_INCLUDE)\s*["<]([^">]+)[">]')


class Tree:
    def __init__(self, root):
        self.root = root.resolve()

    def files(self):
        found = (file for top in ("include", "src", "examples") for file in (self.root / top).rglob("*"))
        return sorted(file.relative_to(self.root) for file in found if file.suffix in (".h", ".cpp"))

    def resolve(self, file, name):
        """The project's file that an include names, or None for a library's."""
        for base in (file.parent, "include", "src", "tests"):
            path = (self.root / base / name).resolve()
            if path.is_file() and path.is_relative_to(self.root):
                return path.relative_to(self.root)
        return None

    def room_of(self, file):
        if file.parts[0] == "src":
            return file.parts[1] if file.parts[1] in ROOMS else None
        if file.parts[:2] != ("include", "kerata"):
            return "cli" if file.parts[0] == "examples" else None
        for name in (Path(file.parts[2]).stem, file.stem):
            for room, names in PUBLIC_HEADERS.items():
                if name in names.split():
                    return room
        for pattern in (f"{file.stem}.cpp", Path(file.parts[2]).stem):
            rooms = [room for room in ROOMS if any((self.root / "src" / room).rglob(pattern))]
            if len(rooms) == 1:
                return rooms[0]
        return None


def backend_of(file):
    return file.parts[2] if file.parts[:2] == ("src", "backends") and len(file.parts) > 3 else None


def objection(tree, file, name):
    """Why the file may not include this name, or None."""
    target = tree.resolve(file, name)
    public = file.parts[0] == "include"
    if target is None:
        standard = re.fullmatch(r"[a-z_]+", name)
        return "a public header may include no third-party header" if public and not standard else None

    room, other = tree.room_of(file), tree.room_of(target)
    if target.parts[0] != "include":
        if public:
            return "a public header may include no private header"
        if room == "cli" and (other != "cli" or target.parts[0] != file.parts[0]):
            return "the command line and the examples use only public headers"
        if other is None:
            return "that file is in no room"
    if other is None:
        return None  # Reported once, at the header itself.
    if ROOMS.index(other) > ROOMS.index(room):
        return f"{room} comes before {other}"
    if backend_of(file) and backend_of(target) not in (None, backend_of(file)):
        return "backends do not include each other"
    place = f"backends/{backend_of(target)}" if backend_of(target) else other
    if place.startswith(UNKNOWN_TO.get(room, ())):
        return f"{room} knows nothing of {place}"
    return None


def violations(root):
    tree = Tree(root)
    for file in tree.files():
        if tree.room_of(file) is None:
            yield f"{file}: is in no room; add it to ROOMS or PUBLIC_HEADERS in tests/layering/rooms.py"
            continue
        for number, line in enumerate((tree.root / file).read_text().splitlines(), start=1):
            if (match := INCLUDE.match(line)) and (reason := objection(tree, file, match[1])):
                yield f"{file}:{number}: includes {match[1]}, but {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).parents[2])) or None)
