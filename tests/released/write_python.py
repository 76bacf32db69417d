"""Pin what the congru package stores, as a new release's folder: write_python.py FOLDER

It needs tests/python on PYTHONPATH.
"""

import pickle
import sys
from pathlib import Path

import congru
import stored


def main(folder):
    folder.mkdir()
    for name, term in stored.terms().items():
        (folder / f"{name}.ir").write_bytes(congru.save(term))
    for protocol in stored.PROTOCOLS:
        (folder / f"protocol{protocol}.pickle").write_bytes(pickle.dumps((stored.terms(), stored.objects()), protocol))
    lines = [f"{congru.fingerprint(term).hex()} {name}\n" for name, term in stored.closed_terms().items()]
    (folder / "fingerprints.txt").write_text("".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
