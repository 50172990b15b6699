"""Where the research data lies. It is not part of the repository."""

import os
from pathlib import Path

DATA = Path(os.environ.get("BPR_EDGE_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
