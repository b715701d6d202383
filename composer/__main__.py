"""`python -m composer` is `rule-composer`."""

import os
import sys

# `-m` puts the current folder first, where a file such as `signal.py` would be run in place of Python's own.
if __name__ == "__main__" and sys.path[0] == os.getcwd() and not os.path.isdir("composer"):  # noqa: PTH109, PTH112
    del sys.path[0]

from composer.cli import main

if __name__ == "__main__":
    main()
