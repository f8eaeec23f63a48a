"""From lines of source to the builds that keep them, and to whether a case ran them."""
