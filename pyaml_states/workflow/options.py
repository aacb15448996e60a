"""What the user asks of ``run``. The command line's help describes each option."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from .._core.errors import InputError, check_choice

_NEEDS: dict[str, tuple[str, ...]] = {
    "time": ("event",),
    "covariates": ("time|control",),
    "batch": ("time|group",),
    **dict.fromkeys(("event", "strata", "baseline", "onset", "landmark"), ("time",)),
    **dict.fromkeys(("known_at_start", "train", "horizons", "endpoint"), ("time",)),
    "competing": ("event_value",),
    "control": ("group",),
    "disease": ("control",),
    "healthy": ("control",),
    "timepoint": ("subject",),
    "state": ("timepoint", "disease_side"),
    "disease_side": ("state",),
    "death_time": ("death_event", "timepoint"),
    "death_event": ("death_time",),
    **dict.fromkeys(("dosing", "threshold"), ("timepoint",)),
    **dict.fromkeys(("treatment_start", "remission"), ("dosing",)),
    **dict.fromkeys(("component", "marker"), ("control",)),
}


@dataclass
class Options:
    clinical: list[Path] = field(default_factory=list)
    scale: str | None = None
    unit: str | None = None
    pseudocount: float | None = None
    library_size: str | None = None
    check_scale: bool = True
    samples: str | None = None
    name: str | None = None
    sheet: str | None = None
    layer: str | None = None
    id_column: str | None = None
    transpose: bool = False
    decimal: str | None = None
    load_in_r: bool = False
    gene_map: Path | None = None
    to_human: bool = False
    gtf: Path | None = None
    time: str | None = None
    event: str | None = None
    event_value: str | list[str] | None = None
    endpoint: str | None = None
    covariates: str | None = None
    strata: str | None = None
    batch: str | None = None
    set_clinical: list[str] = field(default_factory=list)
    subset: list[str] = field(default_factory=list)
    baseline: list[str] = field(default_factory=list)
    competing: list[str] = field(default_factory=list)
    onset: list[str] = field(default_factory=list)
    landmark: float | None = None
    known_at_start: str | None = None
    train: str | None = None
    horizons: str | None = None
    group: str | None = None
    control: str | None = None
    healthy: bool = False
    disease: str | None = None
    subject: str | None = None
    timepoint: str | None = None
    state: str | None = None
    disease_side: str | None = None
    death_time: str | None = None
    death_event: str | None = None
    dosing: list[str] = field(default_factory=list)
    treatment_start: str | None = None
    threshold: float | None = None
    remission: float | None = None
    component: str | None = None
    marker: str | None = None
    arm: str | None = None
    for_new_samples: bool = False  # predict, where the reference knows the columns of a time series
    dynamics: str = "auto"
    signature: Any = None  # this and the next three: a path, or the thing itself
    weights: Any = None
    gene_sets: Any = None
    network_genes: Any = None
    signature_unit: str | None = None
    engine: Literal["native", "r"] = "native"
    impute: bool = False
    rds: bool = False
    private_reference: bool = False
    share_weights: bool = False
    align: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        check_choice("--engine", self.engine, ("native", "r"))
        check_choice("--train", self.train, (None, "genes", "fractions"))
        check_choice("--disease-side", self.disease_side, (None, "high", "low"))
        check_choice("--dynamics", self.dynamics, ("auto", "drift", "wells"))
        needs = _NEEDS | {"disease": ("group",)} if self.state else _NEEDS
        if self.component not in (None, "best") and not str(self.component).isdecimal():
            raise InputError(f"--component must be a number such as 2, or best; not {self.component!r}.")
        if self.for_new_samples:
            needs = {name: needs[name] for name in needs if name not in ("timepoint", "dosing", "treatment_start")}
            needs["covariates"] = ("time",)
        for given, others in needs.items():
            for needed in others:
                if self.has(given) and not any(map(self.has, needed.split("|"))):
                    raise InputError(f"--{given} needs --{needed} too.".replace("_", "-").replace("|", " or --"))
        # Each of these says that the controls are healthy, as plainly as the flag does.
        if self.control is not None and not self.healthy:
            about_disease = any(map(self.has, ("disease", "component", "marker"))) or self.is_time_series
            self.healthy = about_disease or str(self.control).strip().casefold() == "healthy"

    @property
    def is_time_series(self) -> bool:
        """Visits that are themselves the groups are a comparison of pairs."""
        return self.timepoint is not None and self.timepoint != self.group

    def has(self, option: str) -> bool:
        value = getattr(self, option)
        return value is not False and value not in (None, [])
