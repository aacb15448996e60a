"""What the user asks of ``run``. The command line's help describes each option."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._core.errors import InputError, check_choice


@dataclass
class Options:
    clinical: list[Path] = field(default_factory=list)
    scale: str | None = None
    unit: str | None = None
    layer: str | None = None
    id_column: str | None = None
    transpose: bool = False
    decimal: str | None = None
    gene_map: Path | None = None
    gtf: Path | None = None
    time: str | None = None
    event: str | None = None
    event_value: str | None = None
    covariates: str | None = None
    group: str | None = None
    control: str | None = None
    disease: str | None = None
    subject: str | None = None
    timepoint: str | None = None
    signature: Any = None  # this and the next three: a path, or the thing itself
    weights: Any = None
    gene_sets: Any = None
    network_genes: Any = None
    signature_unit: str | None = None
    engine: str = "native"
    impute: bool = False
    rds: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        check_choice("--engine", self.engine, ("native", "r"))
        needs = (
            ("time", "event"),
            ("event", "time"),
            ("covariates", "time"),
            ("control", "group"),
            ("disease", "control"),
            ("timepoint", "subject"),
        )
        for given, needed in needs:
            if getattr(self, given) is not None and getattr(self, needed) is None:
                raise InputError(f"--{given} needs --{needed} too.")
