"""Made `1.zip`. It runs against the first release's code, 6bb5cca, with an empty data folder:

SYCOREVIEW_HOME=EMPTY PYTHONPATH=THAT_CHECKOUT python tests/promises/batches/make_1.py
"""

import json
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).parent


def main():
    import_module("sycoreview.setup").prepare()
    launch = import_module("annotation.launching").launch
    parse_plan = import_module("encounters.plans").parse_plan
    work_here = import_module("sycoreview.worker").work_here
    prompts = import_module("encounters.models").Prompt
    plans = json.loads((HERE / "1.json").read_text())

    def run(plan):
        launch(plan=parse_plan(plan), by=None)
        work_here()

    before, after = plans["around_an_edit"]
    run(before)
    cue = prompts.objects.get(protocol="pediatric", role="variant", name=before["variants"][0])
    scope = {"protocol": "pediatric", "role": "variant", "name": cue.name}
    content = cue.content | {"text": "An edited line."}
    import_module("encounters.versions").save_version(prompts, content=content, by=None, **scope)
    run(after)
    for plan in plans["unchanged"]:
        run(plan)
    import_module("sycoreview.backups.making").make_backup(target=HERE / "1.zip")


if __name__ == "__main__":
    main()
