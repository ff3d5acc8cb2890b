"""What all stored formats share, and the names of their main files."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from leanref.files.hashing import pretty

RESULT, EXECUTION = "result.json", "execution.json"
EVALUATION = "evaluation.json"
GRAPH_SCORE, PROSE_SCORE, JUDGMENT_SCORE = "graph-score.json", "prose-score.json", "judgment-score.json"
# A frozen run's main file.
PACKET = "rubric-packet.json"

# Whichever of the two was written, since `1` and `1.0` are different bytes.
Number = int | float
# A part that users wrote, or that belongs to another format.
Json = dict[str, Any]


class StoredModel(BaseModel):
    """A field with a default is one that some results lack. Unknown fields are kept."""

    model_config = ConfigDict(extra="allow")

    def as_json(self) -> Json:
        """With only the fields that it was given, so that what is read is written back byte for byte."""
        return self.model_dump(mode="json", exclude_unset=True)

    def as_bytes(self) -> bytes:
        return pretty(self.as_json())
