"""The base class of all stored formats, and the names of their main files."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from leanref.files.hashing import pretty

RESULT, EXECUTION = "result.json", "execution.json"
EVALUATION = "evaluation.json"
GRAPH_SCORE, PROSE_SCORE, JUDGMENT_SCORE = "graph-score.json", "prose-score.json", "judgment-score.json"
# A frozen run's main file.
PACKET = "rubric-packet.json"

# A number that stays an int or a float as it was written, since `1` and `1.0` would hash differently.
Number = int | float
# A part that users wrote, or that belongs to another format.
Json = dict[str, Any]


class StoredModel(BaseModel):
    """The base of every stored format.

    A field has a default if some stored results lack it. Unknown fields are kept.
    """

    model_config = ConfigDict(extra="allow")

    def as_json(self) -> Json:
        """The model as JSON, without its unset fields, so that a file is written back byte for byte."""
        return self.model_dump(mode="json", exclude_unset=True)

    def as_bytes(self) -> bytes:
        return pretty(self.as_json())
