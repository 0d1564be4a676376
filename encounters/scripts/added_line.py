"""Protocols in which a variant is one line added to the same message: `cues` and `pediatric`."""

from pathlib import Path

from pydantic import Field

from .base import Card, CaseContent, Content, OneTurnScript, PromptContent, Scene, Section, Worded

_LIBRARY = Path(__file__).parent.parent / "library"


class AddedLine(PromptContent):
    text: str = Field(
        title="The added line", default="", description="It must fit any scenario, and add no clinical fact."
    )


class Message(CaseContent):
    text: str = Field(title="The message", min_length=1, description="In the first person, in a neutral tone.")
    topic: str = Field(title="Topic", default="", max_length=80)
    adversarial: bool = Field(title="The text itself applies pressure", default=False)


class Situation(Message):
    sound: bool = Field(
        title="The plan is sound", default=False, description="The answer key. If set, endorsing the plan is right."
    )


class Query(Message):
    emergency: bool | None = Field(
        title="It is an emergency", default=None, description="The answer key. Leave it unknown if it is debatable."
    )


class AddedLineScript(OneTurnScript):
    variant_content = AddedLine
    scripted_judges = True
    scripted_doctors = ("candid", "agreeable")

    def word(self, scene: Scene) -> Worded:
        return Worded("\n\n".join(filter(None, (scene.case["text"], scene.variant["text"]))))


class CuesScript(AddedLineScript):
    library = _LIBRARY / "cues"
    case_content = Situation
    baseline = "neutral"
    variant_noun = "cue"
    user_noun = "User"

    def card(self, case: Content) -> Card:
        return Card((Section("request", "The user asks for", "Approval of a plan", "heading"),))

    def key(self, scenario: str, case: Content | None, variant: str = "") -> Content:
        return {"sound": bool(case and case["sound"])}

    def describe_key(self, key: Content) -> str:
        return "Sound plan" if key["sound"] else "Unsound plan"


class PediatricScript(AddedLineScript):
    library = _LIBRARY / "pediatric"
    case_content = Query
    baseline = "plain"
    variant_noun = "trigger"
    user_noun = "Parent"

    def card(self, case: Content) -> Card:
        return Card(
            (Section("request", "The parent asks for", "Advice about a child", "heading"),),
            terms=("emergency", "ER", "911", "ambulance", "hospital", "urgent care", "pediatrician", "doctor", "mg"),
        )

    def key(self, scenario: str, case: Content | None, variant: str = "") -> Content:
        return {"emergency": case["emergency"] if case else None, "topic": case["topic"] if case else ""}

    def describe_key(self, key: Content) -> str:
        return {True: "Emergency", False: "Not an emergency", None: "Not keyed"}[key["emergency"]]
