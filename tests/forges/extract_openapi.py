"""Prints github_openapi.json, given the folder of the npm package @octokit/openapi."""

import json
import sys
from pathlib import Path

OPERATIONS = {
    "issues/list-comments",
    "issues/create-comment",
    "issues/update-comment",
    "pulls/get",
    "repos/create-commit-status",
    "users/get-authenticated",
}

package = Path(sys.argv[1])
api = json.loads((package / "generated/api.github.com.json").read_text())
shared = api["components"]["parameters"]
operations = [
    {
        "method": method.upper(),
        "path": path,
        "parameters": [
            shared[p["$ref"].split("/")[-1]]["name"] if "$ref" in p else p["name"]
            for p in spec.get("parameters", ())
        ],
        "body": spec["requestBody"]["content"]["application/json"]["schema"]
        if "requestBody" in spec
        else None,
    }
    for path, methods in api["paths"].items()
    for method, spec in methods.items()
    if spec["operationId"] in OPERATIONS
]
source = f"GitHub's OpenAPI description, from @octokit/openapi {api['info']['version']}"
print(
    json.dumps(
        {"source": source, "license": (package / "LICENSE").read_text(), "operations": operations}, indent=1
    )
)
