"""The OpenAPI description, made from the endpoints and their option groups."""

import inspect
from importlib.metadata import version
from typing import Any

from bpr_edge.options import Options, ServiceOptions

from .call import MODEL_FIELD
from .endpoints import ENDPOINTS, JSON, Endpoint
from .parsing import IMAGE_FIELD

Schema = dict[str, Any]

_FILE = {"type": "string", "format": "binary"}
_REFUSAL = {
    "type": "object",
    "required": ["error", "status"],
    "properties": {"error": {"type": "string", "description": "The cause."}, "status": {"type": "integer"}},
}
_REFUSALS = {
    "400": "An option or field is unknown, missing, empty or has a value that cannot be used.",
    "401": "The server needs a bearer token.",
    "413": "The upload has too many bytes or pixels.",
    "415": "The upload is not an image in a known format.",
    "422": "A file is cut off or damaged, or does not suit the request.",
    "503": "The server is busy. Try again after `Retry-After` seconds.",
}


def describe(options: ServiceOptions) -> Schema:
    """The description of a service with these settings."""
    guarded: Schema = {"security": [{"token": []}]} if options.token else {}
    paths = {path: {"post": _operation(endpoint) | guarded} for path, endpoint in ENDPOINTS.items()}
    paths["/models"] = _get("List the models that a request may name.", JSON, guarded)
    paths["/health"] = _get("Report that the server is ready.", JSON, {})
    paths["/metrics"] = _get("Give Prometheus metrics.", "text/plain", guarded)
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "bpr-edge",
            "version": version("bpr-edge"),
            "description": f"Send an image as the form field `{IMAGE_FIELD}` or as the body. Options go in "
            f"the query or the form. This server takes up to {options.max_megabytes:g} MB and "
            f"{options.max_megapixels:g} megapixels, and keeps no upload.",
        },
        "servers": [{"url": "."}],
        "paths": paths,
        "components": {"schemas": {"Refusal": _REFUSAL}}
        | ({"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}} if options.token else {}),
    }


def _get(summary: str, media_type: str, guarded: Schema) -> Schema:
    answer = {"description": "The answer.", "content": {media_type: {}}}
    return {"get": {"summary": summary, "responses": {"200": answer}} | guarded}


def _operation(endpoint: Endpoint) -> Schema:
    summary, _, description = (inspect.getdoc(endpoint.answer) or "").partition("\n\n")
    parameters = {own["name"]: own for group in endpoint.groups for own in _parameters(group)}
    if model := parameters.get(MODEL_FIELD):
        # A default in the schema would be sent, and clash with an uploaded model.
        default = model["schema"].pop("default")
        model["description"] = f"A name from `GET /models`. Left out, the uploaded model, or else {default}."
    files = {field: _FILE | {"description": text} for field, text in endpoint.files.items()}
    form = {"type": "object", "required": [IMAGE_FIELD], "properties": files}
    refused = {JSON: {"schema": {"$ref": "#/components/schemas/Refusal"}}}
    answer = {"description": "The result.", "content": {kind: {} for kind in endpoint.media_types}}
    return {
        "operationId": endpoint.answer.__name__,
        "summary": summary,
        "description": description,
        "parameters": list(parameters.values()),
        "requestBody": {
            "required": True,
            "content": {
                "multipart/form-data": {"schema": form},
                "application/octet-stream": {"schema": _FILE},
            },
        },
        "responses": {"200": answer}
        | {status: {"description": text, "content": refused} for status, text in _REFUSALS.items()},
    }


def _parameters(group: type[Options]) -> list[Schema]:
    """A query has no null: an option is just left out."""
    schema, parameters = group.model_json_schema(), []
    for name, field in schema["properties"].items():
        plain = next(kind for kind in field.get("anyOf", [field]) if kind.get("type") != "null")
        own = {key: value for key, value in plain.items() if key not in ("title", "description")}
        parameters.append(
            {
                "name": name,
                "in": "query",
                "required": name in schema.get("required", ()),
                "description": field.get("description", ""),
                "schema": own,
            }
        )
    return parameters
