import sys

from crosslane.cli import main

sys.exit(main())
