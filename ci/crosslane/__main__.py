import sys

from crosslane.support.search_paths import leave_out_working_folder

leave_out_working_folder()  # `python -m` has put it first

from crosslane.cli import main  # noqa: E402

sys.exit(main())
