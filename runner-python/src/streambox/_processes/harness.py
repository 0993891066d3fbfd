"""Turns a process that forker.py has forked into an SDK harness for one job."""

import json
import logging
import os
import sys
import threading
import types
from pathlib import Path

import grpc
from apache_beam.internal import pickler
from apache_beam.portability.api import beam_provision_api_pb2, beam_provision_api_pb2_grpc
from apache_beam.runners.worker import sdk_worker_main
from google.protobuf import json_format, text_format

from streambox import _compiled, _data_messages, _large_groups

# These warnings are hidden because the main session file is optional, and the submitting process
# has already warned of unknown flags.
_NEEDLESS_WARNINGS = (
    "No session file found",
    "Discarding unparseable args",
    "Unparseable argument",
)


def prepare() -> None:
    """Adapts Beam's harness. This is called once, before any harness is forked."""
    _compiled.install()
    _data_messages.install()
    _large_groups.install()


def _is_disconnect(error: BaseException | None) -> bool:
    """Whether the error means only that the job server ended the job. The server reports why."""
    codes = (grpc.StatusCode.CANCELLED, grpc.StatusCode.UNAVAILABLE)
    return isinstance(error, grpc.Call) and error.code() in codes


def _is_worth_logging(record: logging.LogRecord) -> bool:
    is_beams = record.name.startswith("apache_beam.runners.worker.")
    if is_beams and record.exc_info and _is_disconnect(record.exc_info[1]):
        return False
    return not str(record.msg).startswith(_NEEDLESS_WARNINGS)


def _report_unless_disconnected(failure: threading.ExceptHookArgs) -> None:
    """Reports a thread's uncaught exception, unless one of Beam's gRPC readers was disconnected."""
    is_beams = failure.thread is not None and failure.thread.name.startswith("read_")
    if not (is_beams and _is_disconnect(failure.exc_value)):
        threading.__excepthook__(failure)


def _apply_process_settings(job_folder: Path) -> None:
    """Adopts the folder, variables, import path and log level that the user's program saved."""
    settings = json.loads((job_folder / "settings.json").read_text())
    os.chdir(settings["folder"])
    os.environ.clear()
    os.environ.update(settings["variables"])
    sys.path[:] = settings["import_path"]
    to_stderr = logging.StreamHandler()
    to_stderr.setLevel(settings["log_level"])
    to_stderr.addFilter(_is_worth_logging)
    threading.excepthook = _report_unless_disconnected
    logging.basicConfig(handlers=[to_stderr], force=True)


def _install_lazy_main(classes: Path) -> None:
    """Replaces __main__ with a module that loads each of the user's main classes on first use."""

    def load(name: str) -> object:
        if not (classes / name).is_file():
            raise AttributeError(f"The harness's __main__ has no class {name!r}")
        return vars(module).setdefault(name, pickler.loads((classes / name).read_bytes()))

    module = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(module)["__getattr__"] = load


def run(job_folder: Path, worker_id: str, provision_endpoint: str) -> None:
    """Serves one job until the job server closes the connection."""
    _apply_process_settings(job_folder)
    _install_lazy_main(job_folder / "main")
    with grpc.insecure_channel(provision_endpoint, [("grpc.enable_http_proxy", 0)]) as channel:
        provisioning = beam_provision_api_pb2_grpc.ProvisionServiceStub(channel)
        info = provisioning.GetProvisionInfo(
            beam_provision_api_pb2.GetProvisionInfoRequest(), metadata=[("worker_id", worker_id)]
        ).info
    _, harness, _ = sdk_worker_main.create_harness(
        {
            "WORKER_ID": worker_id,
            "CONTROL_API_SERVICE_DESCRIPTOR": text_format.MessageToString(info.control_endpoint),
            "PIPELINE_OPTIONS": json_format.MessageToJson(info.pipeline_options),
            "SEMI_PERSISTENT_DIRECTORY": str(job_folder),
        }
    )
    harness.run()
