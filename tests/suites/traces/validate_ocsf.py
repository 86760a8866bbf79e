"""Prints how each OCSF event on standard input breaks OCSF's schema, with the profiles that it names."""

import json
import sys
from functools import cache

from jsonschema import Draft202012Validator  # type: ignore[import-untyped]
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema  # type: ignore[import-untyped]

# The newest release that the package holds. Our events use one attribute that 1.9.0 added to it.
SCHEMA = OcsfJsonSchemaEmbedded(get_ocsf_schema(version="1.8.0"))


@cache
def validator(class_uid: int, profiles: tuple[str, ...]) -> Draft202012Validator:
    name = SCHEMA.lookup_class_name_from_uid(class_uid=class_uid)
    schema = SCHEMA.get_class_schema(class_name=name, profiles=list(profiles))
    if "evidences" in schema["$defs"]:
        schema["$defs"]["evidences"]["properties"]["ai_agent"] = {"type": "object", "required": ["uid"]}
    return Draft202012Validator(schema)


for line in sys.stdin:
    event = json.loads(line)
    profiles = tuple(event["metadata"].get("profiles", []))
    for error in validator(event["class_uid"], profiles).iter_errors(event):
        print(event["class_uid"], event["activity_name"], error.json_path, error.message[:200])
