"""Lets schemathesis judge answers that have a document on each line."""

import json

import jsonschema_rs
import schemathesis


@schemathesis.check
def each_line_agrees(context, response, case):
    if response.headers.get("content-type", [""])[0].startswith("application/x-ndjson"):
        document = case.operation.schema.raw_schema
        content = document["paths"][case.path][case.method.lower()]["responses"]["200"]["content"]
        schema = content["application/x-ndjson"]["schema"] | {"components": document["components"]}
        for line in response.content.splitlines():
            jsonschema_rs.validate(schema, json.loads(line))
