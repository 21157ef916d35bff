"""One run of the speed benchmark: its settings, the measurements that several rows share, and a row of its table."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import programs
import speed_inputs
from programs import Run


@dataclass(frozen=True)
class Row:
    """A figure of the product's beside what it is compared with. The target bounds their ratio, or else the figure."""

    job: str
    unit: str
    figure: float
    baseline: float | None = None
    at_most: float | None = None

    def __str__(self) -> str:
        cells = [self.job, f"{self.figure:.4g} {self.unit}", "", "", "", ""]
        judged, unit = self.figure, self.unit
        if self.baseline is not None:
            judged, unit = self.figure / self.baseline, "x"
            cells[2:4] = f"{self.baseline:.4g} {self.unit}", f"{judged:.3f}"
        if self.at_most is not None:
            cells[4:] = f"at most {self.at_most:.4g} {unit}", "yes" if judged <= self.at_most else "NO"
        return f"| {' | '.join(cells)} |"


HEADING = "| job | bayes3d | compared with | ratio | target | met |\n|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Measured:
    """One program on one data set."""

    folder: Path
    models: Path
    learn_seconds: float  # mean over the objects
    recognition: Run


@dataclass
class Bench:
    """Where inputs are and how large they are."""

    cache: Path
    data: Path | None
    peers: list[str]
    small: bool
    _measured: dict[tuple[str, str], Measured] = field(default_factory=dict)

    def size(self, full: int, small: int) -> int:
        return small if self.small else full

    @property
    def views(self) -> int:
        return self.size(50, 20)

    def empty_folder(self, name: str) -> Path:
        """A folder for models that this run learns."""
        shutil.rmtree(folder := self.cache / "learned" / name, ignore_errors=True)
        return folder

    def generated_set(self) -> Path:
        return speed_inputs.data_set(self.cache, self.size(3, 1), self.size(45, 4), views=self.views)

    def measured(self, name: str, program: str) -> Measured:
        """Learn and recognise the set "photos", "clutter" or "generated", once in a run."""
        if (name, program) not in self._measured:
            folder = self.generated_set() if name == "generated" else self.data / name
            models = self.empty_folder(f"{name}_{program}")
            learning = [
                programs.learn(program, folder / "train" / one, one, facts["box"], models).seconds
                for one, facts in programs.read_json(folder, "objects").items()
            ]
            recognition = programs.recognize(program, folder / "test", models)
            self._measured[name, program] = Measured(folder, models, float(np.mean(learning)), recognition)
        return self._measured[name, program]
