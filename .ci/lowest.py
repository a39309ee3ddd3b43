"""Print pip constraints that hold each dependency at its declared minimum."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement

pyproject = Path(__file__).parents[1] / "pyproject.toml"
project = tomllib.loads(pyproject.read_text(encoding="utf-8"))["project"]
extras = project["optional-dependencies"]
for line in project["dependencies"] + extras["server"] + extras["int8"]:
    requirement = Requirement(line)
    (lowest,) = [bound for bound in requirement.specifier if bound.operator == ">="]
    print(f"{requirement.name}=={lowest.version}")
