"""Keep the working folder, which may be a stranger's pull request, off every search path.

This runs before anything else is imported, so it uses only what Python has loaded already.
"""

import os
import sys


def leave_out_working_folder() -> None:
    """For this process and all that it starts. An empty or relative entry means that folder too."""
    try:
        here = os.path.realpath(os.curdir)
    except FileNotFoundError:  # it was removed, so it holds nothing
        return
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != here]
    if "PYTHONPATH" in os.environ:  # a relative entry that names another folder is deliberate
        entries = map(os.path.realpath, os.environ["PYTHONPATH"].split(os.pathsep))
        os.environ["PYTHONPATH"] = os.pathsep.join(entry for entry in entries if entry != here)
    for name, default in ("PATH", os.defpath), ("LD_LIBRARY_PATH", ""):
        if name in os.environ:
            absolute = filter(os.path.isabs, os.environ[name].split(os.pathsep))
            os.environ[name] = os.pathsep.join(absolute) or default
