"""What a reference that was stored in format 2 says differently."""

from typing import Any

import numpy as np

from ..datasets import HEMLIN9_FINGERPRINT


def upgrade(stored: Any) -> None:
    cohort = stored["cohort"]
    cohort["as_given"] = cohort.pop("from_format_1", False)
    for part in stored["parts"].values():
        model = part["model"]
        # New samples were placed by the exact kernel, whichever the cohort had.
        if model.get("options", {}).get("kcdf") == "binned":
            model["options"]["kcdf"] = "gaussian"
        # A signature's unit was not kept, and only HemLin9's is known.
        if np.isclose(model.get("signature_fingerprint", 0), HEMLIN9_FINGERPRINT, rtol=2e-6):
            model["signature_facts"] = {"unit": "intensity", "aliases": True}
