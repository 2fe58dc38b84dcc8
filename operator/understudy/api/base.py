"""What the four resources share: the model base, field types, metadata and conditions."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, TypeAlias

from pydantic import (
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    WithJsonSchema,
    WrapSerializer,
)
from pydantic.alias_generators import to_camel

from understudy.api import durations

Json: TypeAlias = dict[str, Any]


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, defer_build=True, hide_input_in_errors=True
    )

    def to_json(self) -> Json:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


def cel(*rules: tuple[str, str]) -> Json:
    """Schema for (expression, plain message) pairs that the API server checks at apply."""
    return {"x-kubernetes-validations": [{"rule": rule, "message": message} for rule, message in rules]}


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


# A status is cut to its bounds as it is written: one long value must not get the whole write refused.
def _cut_text(limit: int) -> PlainSerializer:
    return PlainSerializer(lambda text: shorten(text, limit), return_type=str)


def first(limit: int) -> WrapSerializer:
    """For a list in a status: write only this many items."""
    return WrapSerializer(lambda items, serialize: serialize(items[:limit]))


def at_most(limit: int) -> Any:
    """The schema that goes with `first`."""
    return Field(json_schema_extra={"maxItems": limit})


Line = Annotated[str, _cut_text(1024), WithJsonSchema({"type": "string", "maxLength": 1024})]
Paragraph = Annotated[str, _cut_text(4096), WithJsonSchema({"type": "string", "maxLength": 4096})]
Page = Annotated[str, _cut_text(32768), WithJsonSchema({"type": "string", "maxLength": 32768})]
Time = Annotated[AwareDatetime, PlainSerializer(timestamp, return_type=str)]
Duration = Annotated[
    timedelta,
    BeforeValidator(lambda value: durations.parse_duration(value) if isinstance(value, str) else value),
    PlainSerializer(lambda value: durations.format_duration(value), return_type=str),
    WithJsonSchema(
        {"type": "string", "maxLength": 40, **cel((f"self.matches('{durations.PATTERN}')", durations.HINT))}
    ),
]
Name = Annotated[
    str,
    Field(
        max_length=253,
        json_schema_extra=cel(
            (
                "self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')",
                "must be an object's name: lower-case letters, digits, '-' and '.'",
            )
        ),
    ),
]
Short = Annotated[str, Field(min_length=1, max_length=253)]


class Requirement(Model):
    model_config = ConfigDict(
        json_schema_extra=cel(
            (
                "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
                "In and NotIn need values; Exists and DoesNotExist take none",
            )
        )
    )

    key: str = Field(max_length=317, description="The label's key.")
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"] = Field(description="How the label is tested.")
    values: list[str] = Field([], max_length=100, description="The values for In and NotIn.")

    def holds(self, labels: Mapping[str, str]) -> bool:
        found = labels.get(self.key) in self.values if self.operator in ("In", "NotIn") else self.key in labels
        return found == (self.operator in ("In", "Exists"))


class Selector(Model):
    match_labels: dict[str, str] = Field({}, max_length=50, description="Labels that must all be present.")
    match_expressions: list[Requirement] = Field([], max_length=20, description="Tests that must all hold.")

    def matches(self, labels: Mapping[str, str]) -> bool:
        return self.match_labels.items() <= labels.items() and all(r.holds(labels) for r in self.match_expressions)


class Selection(Model):
    """How a policy or a window picks workloads."""

    selector: Selector | None = Field(None, description="Picks workloads by label.")
    names: list[Name] | None = Field(
        None, min_length=1, max_length=200, description="Picks workloads by name. With neither: the whole namespace."
    )

    def picks(self, name: str, labels: Mapping[str, str]) -> bool:
        if self.names is not None:
            return name in self.names
        return self.selector is None or self.selector.matches(labels)


ONE_SELECTION = ("!(has(self.selector) && has(self.names))", "set selector or names, not both")


class Target(Model):
    kind: Short = Field(description="The object's kind.")
    name: Short = Field(description="The object's name, in this namespace.")
    uid: Short | None = Field(None, description="Set to tell the object from a later one of the same name.")

    def __str__(self) -> str:
        return f"{self.kind.lower()}/{self.name}"


class Step(Model):
    time: Time = Field(description="When it happened.")
    actor: Line = Field(description="The username of whoever did it, or `understudy`.")
    step: Line = Field(description="What happened, in one word.")
    detail: Line = Field(description="What happened, in a sentence.")


class Condition(Model):
    type: Short = Field(description="Ready, Reconciling or Stalled.")
    status: Literal["True", "False", "Unknown"] = Field(description="Whether it holds.")
    reason: Short = Field(description="Why, in one word.")
    message: Line = Field(description="Why, in a sentence.")
    last_transition_time: Time = Field(description="When the status last changed.")
    observed_generation: int | None = Field(None, description="The generation that was judged.")


class Status(Model):
    observed_generation: int | None = Field(None, description="The generation that this status describes.")
    conditions: Annotated[list[Condition], at_most(8)] = Field([], description="Conditions, as kstatus reads them.")

    def set_health(
        self, health: Literal["Ready", "Reconciling", "Stalled"], why: tuple[str, str], now: datetime
    ) -> None:
        """Set the kstatus conditions from a reason and a message. The abnormal ones are present only while true."""
        since = {(c.type, c.status): c.last_transition_time for c in self.conditions}
        wanted: dict[str, Literal["True", "False"]] = {"Ready": "False", health: "True"}
        self.conditions = [
            Condition(
                type=kind,
                status=status,
                reason=why[0],
                message=why[1],
                last_transition_time=since.get((kind, status), now),
                observed_generation=self.observed_generation,
            )
            for kind, status in wanted.items()
        ]


MOST_STEPS = 50
_FIRST_STEPS_KEPT = 10


class Story(Status):
    """A status with a timeline."""

    steps: Annotated[list[Step], at_most(MOST_STEPS)] = Field(
        [], description="What happened, oldest first. A long story keeps its first and its last steps."
    )
    step_count: int = Field(0, description="How many steps there have been.")
    answered: dict[str, str] = Field({}, description="Annotations whose request is done, until they are removed.")

    def record(self, now: datetime, step: str, detail: str, actor: str = "understudy") -> None:
        self.steps = [*self.steps, Step(time=now, actor=actor, step=step, detail=detail)]
        self.step_count += 1
        if len(self.steps) > MOST_STEPS:
            del self.steps[_FIRST_STEPS_KEPT]


class Metadata(Model):
    name: str
    namespace: str
    uid: str
    resource_version: str
    generation: int = 1
    creation_timestamp: Time
    deletion_timestamp: Time | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    finalizers: list[str] = []


class Column(NamedTuple):
    """A column of `kubectl get`."""

    name: str
    path: str
    type: str = "string"
    wide: bool = False


AGE = Column("Age", ".metadata.creationTimestamp", "date")
READY = Column("Ready", '.status.conditions[?(@.type=="Ready")].status')
READY_MESSAGE = Column("Status", '.status.conditions[?(@.type=="Ready")].message')


class CustomResource(Model):
    KIND: ClassVar[str]
    PLURAL: ClassVar[str]
    SHORT_NAMES: ClassVar[list[str]]
    COLUMNS: ClassVar[list[Column]]
    SELECTABLE: ClassVar[list[str]] = []  # the fields that --field-selector takes

    metadata: Metadata
    status: Status

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def namespace(self) -> str:
        return self.metadata.namespace

    @property
    def uid(self) -> str:
        return self.metadata.uid

    @property
    def version(self) -> int:
        return int(self.metadata.resource_version)
