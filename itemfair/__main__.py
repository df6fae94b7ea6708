"""`python -m itemfair`."""

import sys

from itemfair.cli import main

if __name__ == "__main__":
    sys.exit(main())
