"""The design spaces of a study."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from gemseo.algos.design_space import DesignSpace
from gemseo.algos.design_space_factory import DesignSpaceFactory
from pydantic import ValidationError

from gemseo_clustering.study.errors import StudyError, check_name, error_context
from gemseo_clustering.study.simulation.design_space_file import read_design_space

if TYPE_CHECKING:
    from collections.abc import Collection

    from gemseo_clustering.study.config.sections import DesignSpaceSection, Variable


def create_design_space(section: DesignSpaceSection) -> DesignSpace:
    """Create a design space in which every variable has a value."""
    if isinstance(section, dict):
        space = DesignSpace()
        for name, variable in section.items():
            with error_context(name):
                _add_variable(space, name, variable)
    elif Path(section).suffix:
        space = read_design_space(Path(section))
    else:
        factory = DesignSpaceFactory()
        check_name(section, factory.class_names, "design space")
        space = factory.create(section)

    if not space:
        raise StudyError("The design space has no variable.")
    space.initialize_missing_current_values()
    return space


def check_variables(section: DesignSpaceSection | None, names: Collection[str]) -> None:
    """Refuse a variable that was typed in the study and that nothing uses."""
    for name in section if isinstance(section, dict) else ():
        check_name(name, names, "input", "design_space", name)


def _add_variable(space: DesignSpace, name: str, variable: Variable) -> None:
    """Add a variable to a design space."""
    values = variable.lower_bound, variable.upper_bound, variable.value
    size = variable.size or max(np.size(value) for value in values)  # type: ignore[arg-type]
    try:
        space.add_variable(name, size, variable.type, *values)
    except ValidationError as error:
        raise StudyError(
            error.errors()[0]["msg"].removeprefix("Value error, ")
        ) from None
