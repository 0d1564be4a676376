"""A license as the Hugging Face Hub wants it. It refuses a card whose `license` is not on its own list."""

import re

# Those of its list that suit data.
_LISTED = (
    "apache-2.0 mit bsd-2-clause bsd-3-clause gpl-2.0 gpl-3.0 agpl-3.0 mpl-2.0 unlicense openrail c-uda cc0-1.0 "
    "cc-by-2.0 cc-by-2.5 cc-by-3.0 cc-by-4.0 cc-by-sa-3.0 cc-by-sa-4.0 cc-by-nc-2.0 cc-by-nc-3.0 cc-by-nc-4.0 "
    "cc-by-nd-4.0 cc-by-nc-nd-3.0 cc-by-nc-nd-4.0 cc-by-nc-sa-2.0 cc-by-nc-sa-3.0 cc-by-nc-sa-4.0 "
    "cdla-sharing-1.0 cdla-permissive-1.0 cdla-permissive-2.0 odc-by odbl pddl"
)
_CREATIVE_COMMONS = re.compile(r"https?://creativecommons\.org/licenses/([a-z-]+)/(\d\.\d)/?")


def hub_license(stated: str) -> dict[str, str]:
    """For the card's front matter. Its text gives the license as it was stated."""
    if not stated:
        return {}
    name = stated.lower().replace(" ", "-")
    if found := _CREATIVE_COMMONS.fullmatch(name):
        name = f"cc-{found[1]}-{found[2]}"
    return {"license": name if name in _LISTED.split() else "other"}
