"""Run in the loaders' own environment: loads a release as others would, and prints what each library found."""

import json
import os
import sys

import datasets
import mlcroissant

found = {}
for library, line in json.loads(sys.argv[1]).items():
    exec(line, scope := {})
    loaded = scope.get("gold", scope.get("transcripts"))
    found[library] = json.loads(loaded.to_json(orient="records")) if library == "pandas" else loaded.to_list()

here = os.getcwd()  # noqa: PTH109 - `datasets` takes no Path
names = datasets.get_dataset_config_names(here)
found["configs"] = {name: datasets.load_dataset(here, name, split="data").to_list() for name in names}

described = mlcroissant.Dataset("croissant.json")  # it raises if the file is not valid
found["warnings"] = sorted(described.metadata.issues.warnings)
found["croissant"] = {each.id: list(described.records(each.id)) for each in described.metadata.record_sets}
print(json.dumps(found, default=lambda value: value.decode() if isinstance(value, bytes) else None))
