"""What --gguf adds to a run, for a small file, a sparse 40 GB one and a large vocabulary."""

import os
import struct
import tempfile
import time
from pathlib import Path

from crosslane.formats.model_sample import sample_model
from machine import machine_name

ROW = 4096
ARRAY, STRING, F16 = 9, 8, 1


def text(words: str) -> bytes:
    return struct.pack("<Q", len(words)) + words.encode()


def write_model(path: Path, rows: int, strings: int) -> None:
    header = b"GGUF" + struct.pack("<IQQ", 3, 1, 1)
    header += text("tokens") + struct.pack("<IIQ", ARRAY, STRING, strings)
    header += b"".join(text(f"word{index}") for index in range(strings))
    header += text("weights") + struct.pack("<IQQIQ", 2, ROW, rows, F16, 0)
    path.write_bytes(header)
    os.truncate(path, len(header) + 32 + 2 * ROW * rows)


def main() -> None:
    models = {"1 MB": (128, 0), "40 GB": (5_000_000, 0), "300,000 strings": (128, 300_000)}
    with tempfile.TemporaryDirectory() as folder:
        for name, (rows, strings) in models.items():
            write_model(path := Path(folder, "model.gguf"), rows, strings)
            start = time.process_time()
            sample_model(path, 0)
            print(f"{name}: {time.process_time() - start:.3f} CPU s")


if __name__ == "__main__":
    print(f"On {machine_name()}")
    main()
