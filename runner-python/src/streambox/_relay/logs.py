"""Gives a harness the program's log levels, and the program the harness's log records."""

import logging
import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

from streambox._failures.pickling import PickledException, PickledValue

_PLAIN_TYPES = frozenset({str, int, float, bool, bytes, type(None)})
# The program works out the first anew, and the others are sent in another form.
_NOT_COPIED = ("relativeCreated", "msg", "args", "exc_info")


class LoggingSettings(NamedTuple):
    """What a harness needs to know of the program's loggers.

    `handlers` has the name of a logger and of a handler's class, for each of the program's.
    """

    root_level: int
    levels: dict[str, int]
    level_names: dict[int, str]
    disabled_level: int
    handlers: frozenset[tuple[str, str]]

    @staticmethod
    def of_this_process() -> "LoggingSettings":
        root = logging.getLogger()
        known = list(root.manager.loggerDict.values())
        loggers = [logger for logger in known if isinstance(logger, logging.Logger)]
        return LoggingSettings(
            root.level,
            {logger.name: logger.level for logger in loggers if logger.level},
            dict(logging._levelToName),
            root.manager.disable,
            frozenset(
                (logger.name, type(handler).__name__)
                for logger in (root, *loggers)
                for handler in logger.handlers
            ),
        )


def forward(settings: LoggingSettings, send: Callable[[bytes], bool]) -> None:
    """Has every logger of this harness send its records. `send` returns whether it could."""
    forwarder = _Forwarder(send)

    def call_handlers(origin: logging.Logger, record: logging.LogRecord) -> None:
        forwarder.emit(record)
        logger: logging.Logger | None = origin
        while logger is not None:
            for handler in logger.handlers:
                # A module that adds a handler as it is imported has done so in the program too.
                is_in_program = (logger.name, type(handler).__name__) in settings.handlers
                if not is_in_program and record.levelno >= handler.level:
                    handler.handle(record)
            logger = logger.parent if logger.propagate else None

    # A handler on the root logger would miss the records of a logger that does not propagate.
    logging.Logger.callHandlers = call_handlers  # type: ignore[method-assign,assignment]
    # Without any handler, logging.info and its like would add one.
    logging.basicConfig(handlers=[logging.NullHandler()], force=True)
    for name, level in settings.levels.items():
        logging.getLogger(name).setLevel(level)
    for level, name in settings.level_names.items():
        logging.addLevelName(level, name)


class _Forwarder(logging.Handler):
    def __init__(self, send: Callable[[bytes], bool]) -> None:
        super().__init__()
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        try:
            if not self._send(_dumps(record)) and logging.lastResort is not None:
                logging.lastResort.handle(record)
        except Exception:
            self.handleError(record)


def _dumps(record: logging.LogRecord) -> bytes:
    fields = {name: value for name, value in vars(record).items() if name not in _NOT_COPIED}
    message = record.getMessage()
    # Filters and structured formatters look at the message's parts. But other objects than these
    # might print differently in the program.
    is_plain = isinstance(record.args, tuple) and all(map(_is_plain, (record.msg, *record.args)))
    is_structured = type(record.msg) is dict and not record.args
    fields["msg"], fields["args"] = (
        (record.msg, record.args) if is_plain or is_structured else (message, ())
    )
    error = record.exc_info[1] if record.exc_info else None
    return pickle.dumps(
        (
            {name: _carry(value) for name, value in fields.items()},
            None if error is None else PickledException.of(error),
        )
    )


def _is_plain(value: object) -> bool:
    return type(value) in _PLAIN_TYPES


def _carry(value: Any) -> Any:
    is_plain = all(map(_is_plain, value)) if type(value) is tuple else _is_plain(value)
    return value if is_plain else PickledValue.of(value)


def handle(pickled: bytes) -> None:
    """Gives a harness's record to the program's logger of the same name."""
    fields, pickled_error = pickle.loads(pickled)
    record = logging.makeLogRecord(
        {
            name: value.load() if isinstance(value, PickledValue) else value
            for name, value in fields.items()
        }
    )
    if pickled_error is not None:
        error = pickled_error.load()
        record.exc_info = type(error), error, error.__traceback__
    logging.getLogger(record.name).handle(record)
