"""The study file's JSON schema, for editors: python -m foldwise.study.schema > docs/study.schema.json"""

import json
from typing import Any

from foldwise.study.settings import Study


def study_schema() -> dict[str, Any]:
    """A file states only what differs from its preset, and may write one name where a list or a recipe belongs."""
    schema = Study.model_json_schema()
    definitions, properties = schema["$defs"], schema["properties"]
    for section in (schema, definitions["Recipe"]):
        del section["required"]
    properties["training"] = {"$ref": "#/$defs/Recipe", "description": "Defaults for every recipe."}
    properties["recipes"]["items"] = {"anyOf": [{"type": "string"}, properties["recipes"]["items"]]}
    for section, key in (("Data", "positive"), ("Evidence", "subgroups"), ("Audit", "methods")):
        fields = definitions[f"{section}Settings"]["properties"]
        fields[key] = {"type": ["string", "number", "array", "null"], "description": fields[key]["description"]}
    return _without_titles(schema)


def _without_titles(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_titles(each) for key, each in value.items() if key != "title"}
    return [_without_titles(each) for each in value] if isinstance(value, list) else value


if __name__ == "__main__":
    print(json.dumps(study_schema(), indent=1))
