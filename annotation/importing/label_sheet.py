"""The columns of one table of labels, while their roles are being worked out."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from encounters.readers.columns import Basis, Column, Role
from encounters.readers.forms import Form, FormColumns
from encounters.readers.rater_names import heads_raters
from encounters.readers.tables import UNNAMED, normal

from ..rubrics import NOTE
from .label_cells import Cells
from .label_headings import ADJUDICATOR, FLAGS, Heading, Headings, Target
from .label_roles import ENCOUNTER, LANGFUSE_ROLES, QUESTION, RATER, ROLES, SCORE, TURN, VALUE, Known
from .vocabulary import ADJUDICATION, IGNORE, JUDGE, Vocabulary

_MOST_TURNS_OFFERED = 20


class Sheet(FormColumns):
    """It starts with the roles that are stated, or sure from a heading alone. `targets` are the columns of answers."""

    def __init__(self, form: Form, vocabulary: Vocabulary, known: Known, *, question: str, one_rater: bool) -> None:
        self.form, self.vocabulary, self.known, self.one_rater = form, vocabulary, known, one_rater
        self.cells = {name: Cells(values, vocabulary) for name, values in form.contents.items()}
        self.targets: dict[str, Target] = {}
        self.columns = self._assign(question)
        ids = () if self.holder(ENCOUNTER) else known.ids
        self.headings = Headings(vocabulary, has_turns=bool(self.holder(TURN)), ids=ids)
        self.said = {name: self._read(name) for name in self.columns}
        self._leave_out_ignored_questions()
        self._take_stated()

    # What is known so far

    @property
    def has_answers(self) -> bool:
        return bool(self.targets or self.holder(VALUE) or self.holder(SCORE))

    @property
    def has_questions(self) -> bool:
        """To put to the user."""
        return any(column.is_open for column in self.columns.values())

    @property
    def rows_name_raters(self) -> bool:
        return self.one_rater or bool(self.holder(RATER))

    @property
    def unsigned(self) -> list[str]:
        """The columns of answers whose headings name no rater."""
        return [name for name, target in self.targets.items() if not target.rater and target.question != NOTE]

    def may_name_raters(self, name: str) -> bool:
        return heads_raters(self.wording(name)) and not self.cells[name].has_an_answer()

    # Deciding

    def take(self, name: str, target: Target, basis: Basis = Basis.SURE) -> None:
        self.targets[name] = target
        self.columns[name] = self.columns[name].taken_as(target.role, self.headings.title(target), basis)

    def ask(self, name: str, why: str, likely: Sequence[Target | Role]) -> None:
        self.targets.pop(name, None)
        column = self.columns[name]
        self.columns[name] = column.opened(why, self._titles(likely) | {IGNORE: column.choices[IGNORE]})

    # Choices

    def questions_for(self, name: str) -> list[Target]:
        """The questions, on each turn, that a column's heading and its values allow."""
        said = self.said[name].target
        keys = [said.question] if said.question else self.cells[name].questions or self.vocabulary.rubric.keys
        return [replace(each, kind=said.kind, name=said.name) for each in self._on_each_turn(keys, said.turn)]

    def flags_for(self, name: str) -> list[Target]:
        return self._on_each_turn([flag.key for flag in self.vocabulary.rubric.flags], self.said[name].target.turn)

    def authors_for(self, name: str) -> list[Target]:
        said = self.said[name]
        target, who = said.target, self.headings.name_in(name, said)
        return [target.by(ADJUDICATION, ADJUDICATOR), target.by(JUDGE, who), target.by(RATER.key, who)]

    def with_choices(self) -> list[Column]:
        """Any column can be any question on any turn, or the answers of whoever its heading names."""
        rubric = self.vocabulary.rubric
        common = self._titles(self._on_each_turn([*rubric.keys, *([FLAGS] if rubric.flags else []), NOTE]))
        return [
            replace(column, choices={**column.choices, **self._titles(self.authors_for(name)), **common})
            for name, column in self.columns.items()
        ]

    def _on_each_turn(self, keys: Sequence[str], turn: int | None = None) -> list[Target]:
        whole = [key for key in keys if self.vocabulary.is_about_the_whole(key) or (key == NOTE and turn is None)]
        turns: Sequence[int | None] = range(1, min(self.known.most_turns, _MOST_TURNS_OFFERED) + 1)
        if turn is not None or self.headings.has_turns or not turns:
            turns = [turn]
        return [*map(Target, whole), *(Target(key, each) for key in keys if key not in whole for each in turns)]

    def _titles(self, roles: Sequence[Target | Role]) -> dict[str, str]:
        return dict(
            (each.key, each.title) if isinstance(each, Role) else (each.role, self.headings.title(each))
            for each in roles
        )

    # The start

    def _assign(self, question: str) -> dict[str, Column]:
        """A heading such as `rating` is a question's, if the rubric has one of that name and rows name none."""
        roles, headings = LANGFUSE_ROLES if self.form.is_langfuse else ROLES, Headings(self.vocabulary)
        keys, names = {role.key for role in roles}, list(self.cells)
        spared = [name for name in names if self._stated(name, headings, keys)]
        if not question and QUESTION.key not in map(normal, names):
            spared += [name for name in names if normal(name) not in keys and self.vocabulary.own_question(name)]
        return self.form.assign(roles, spared, strict=False)

    def _stated(self, name: str, headings: Headings, but: Collection[str]) -> Target | None:
        ours = self.form.mapper.stated(name, lambda ours: normal(ours) not in but and headings.stated(name, ours))
        return headings.stated(name, ours) if ours else None

    def _leave_out_ignored_questions(self) -> None:
        """With `mood=ignore`, `mood_1` and `mood_2` are left out too."""
        for name in [name for name, said in self.said.items() if said.target.question == IGNORE]:
            self.said[name] = Heading(Target())
            if self.columns[name].is_open:
                self.columns[name] = self.columns[name].taken_as(IGNORE, basis=Basis.STATED)

    def _take_stated(self) -> None:
        """`rater` is the column that names the raters, or, if it is said of several, each is one rater's."""
        but = [ENCOUNTER.key] if len(self.called(RATER)) > 1 else [ENCOUNTER.key, RATER.key]
        for name in self.columns:
            if target := self._stated(name, self.headings, but):
                said = self.said[name].target
                said = replace(said, turn=None) if self.vocabulary.is_about_the_whole(target.question) else said
                self.take(name, target.completed_by(said), Basis.STATED)

    def _read(self, name: str) -> Heading:
        """Qualtrics heads a column `Q3`, and has the question's wording under that."""
        if name.startswith(UNNAMED):
            return Heading(Target())
        said = self.headings.read(name)
        if said.target == Target() and (caption := self.form.captions.get(name)):
            said = self.headings.read(caption)
        target = said.target
        has_a_turn = self.headings.has_turns or target.turn is not None
        if self.columns[name].is_open and has_a_turn and not (target.question or target.is_box):
            return self.headings.as_flags(said) if self.cells[name].lists_flags else said
        return said
