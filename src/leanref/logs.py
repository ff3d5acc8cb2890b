"""The log of the service and its workers: one JSON object a line, on stderr."""

import json
import logging
import re
from datetime import UTC, datetime

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "color_message", "data"}
# Libraries put addresses in their messages, and an address may hold a password.
_SECRET = re.compile(r"(?<=://)[^/\s@]*:[^/\s]*(?=@)|\blr_[\w-]{40,}")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD},
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        clean = {name: _SECRET.sub("***", v) if isinstance(v, str) else v for name, v in entry.items()}
        return json.dumps(clean, default=str)


def log_as_json(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], level="ERROR" if level == "error" else "WARNING", force=True)
    logging.captureWarnings(True)
    for package in ("leanref", "leanref_service", "leanref_workers"):
        logging.getLogger(package).setLevel(level.upper())
