"""The JSON Schema of study files, with the settings of every installed algorithm."""

from __future__ import annotations

import json
from typing import Any, Final

from gemseo.disciplines.factory import DisciplineFactory
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from gemseo_clustering.study.config.algorithm_names import FACTORIES, list_settings
from gemseo_clustering.study.config.sections import StudyFile

_MODE: Final = "validation"


class _Generator(GenerateJsonSchema):
    """A generator that accepts any value for a field that JSON cannot describe."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Any:
        return {}


def create_schema() -> dict[str, Any]:
    """Return the JSON Schema of study files."""
    models: list[Any] = [
        StudyFile,
        *(m for kind in FACTORIES for m in list_settings(kind).values()),
    ]
    references, schema = models_json_schema(
        [(model, _MODE) for model in dict.fromkeys(models)], schema_generator=_Generator
    )
    sections = schema["$defs"]

    def restrict(section: dict[str, Any], kind: str) -> dict[str, Any]:
        """Give a section the names of a kind, and the settings of each name."""
        names = {"enum": list(list_settings(kind))}
        default = section["properties"]["name"].get("default")
        cases = [
            {
                "if": {
                    "properties": {"name": {"const": name}},
                    "required": [] if name == default else ["name"],
                },
                "then": {"properties": {"settings": references[model, _MODE]}},
            }
            for name, model in list_settings(kind).items()
        ]
        cases.append({"properties": {"name": names}})
        return {"anyOf": [names, section | {"allOf": cases}]}

    # A study has a default for the one setting that GEMSEO requires.
    del sections["MNBI_Settings"]["required"]
    choice = sections.pop("Choice")
    for section, key, kind in (
        ("SamplesSection", "doe", "DOE algorithm"),
        ("SamplesSection", "mda", "MDA"),
        ("ScenarioSection", "formulation", "formulation"),
        ("ScenarioSection", "optimizer", "optimizer"),
        ("SubScenarioSection", "formulation", "formulation"),
        ("SubScenarioSection", "optimizer", "optimizer"),
    ):
        field = sections[section]["properties"][key]
        field.pop("$ref", None)
        field.pop("allOf", None)
        field |= restrict(choice, kind)
    sections["ClusteringSection"] = restrict(sections["ClusteringSection"], "clusterer")
    sections["SurrogateSection"] = restrict(sections["SurrogateSection"], "regressor")

    # Users' own disciplines have other names, so GEMSEO's are only suggestions.
    disciplines = {"examples": DisciplineFactory().class_names}
    sections["DisciplineSection"]["properties"]["name"] |= disciplines
    for name, short in (("DisciplineSection", disciplines), ("TableSection", {})):
        sections[name] = {"anyOf": [{"type": "string", **short}, sections[name]]}
    root = {"$schema": _Generator.schema_dialect, **sections.pop("StudyFile"), **schema}
    # Some defaults are infinite, which JSON cannot spell.
    return json.loads(json.dumps(root), parse_constant=lambda _: None)
