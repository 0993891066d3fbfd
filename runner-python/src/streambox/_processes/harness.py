"""Turns a process that forker.py has forked into an SDK harness for one job."""

import faulthandler
import functools
import json
import logging
import os
import sys
import types
from pathlib import Path
from typing import NoReturn

import grpc
from apache_beam.internal import pickler
from apache_beam.options.pipeline_options import WorkerOptions
from apache_beam.portability.api import beam_provision_api_pb2, beam_provision_api_pb2_grpc
from apache_beam.runners.worker import sdk_worker_main
from google.protobuf import json_format, text_format

from streambox import _compiled, _data_messages, _large_groups, _sampling
from streambox._relay.sender import Sender
from streambox._sdk_harness import SdkHarness


def prepare() -> None:
    """Adapts Beam's harness. This is called once, before any harness is forked."""
    _compiled.install()
    _data_messages.install()
    _large_groups.install()
    _sampling.install()
    # The program has already been warned of the flags that nothing knows.
    logging.getLogger("apache_beam.options.pipeline_options").addFilter(
        lambda record: "unparseable arg" not in str(record.msg).lower()
    )


def _apply_process_settings(job_folder: Path) -> None:
    """Adopts the folder, variables and import path that the user's program saved."""
    settings = json.loads((job_folder / "settings.json").read_text())
    os.chdir(settings["folder"])
    os.environ.clear()
    os.environ.update(settings["variables"])
    sys.path[:] = settings["import_path"]
    # Given this variable, breakpoint() does nothing or starts a debugger that needs no terminal.
    if not os.environ.get("PYTHONBREAKPOINT"):
        sys.breakpointhook = _refuse_breakpoint


def _refuse_breakpoint(*arguments: object, **keywords: object) -> NoReturn:
    raise RuntimeError(
        "A harness has no terminal. To use breakpoint(), pass --streambox_in_process"
    )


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
    sender = Sender(job_folder)
    # Only this traceback can show which of a stage's steps has crashed the interpreter.
    faulthandler.enable(all_threads=False)
    _install_lazy_main(job_folder / "main")
    with grpc.insecure_channel(provision_endpoint, [("grpc.enable_http_proxy", 0)]) as channel:
        provisioning = beam_provision_api_pb2_grpc.ProvisionServiceStub(channel)
        info = provisioning.GetProvisionInfo(
            beam_provision_api_pb2.GetProvisionInfoRequest(), metadata=[("worker_id", worker_id)]
        ).info
    sdk_worker_main.SdkHarness = functools.partial(SdkHarness, sender.send_failure)
    # Beam would warn that the optional main session is missing.
    logging.disable(logging.WARNING)
    _, harness, options = sdk_worker_main.create_harness(
        {
            "WORKER_ID": worker_id,
            "CONTROL_API_SERVICE_DESCRIPTOR": text_format.MessageToString(info.control_endpoint),
            "PIPELINE_OPTIONS": json_format.MessageToJson(info.pipeline_options),
            "SEMI_PERSISTENT_DIRECTORY": str(job_folder),
        }
    )
    logging.disable(sender.logging_settings.disabled_level)
    # Beam has set the root logger's level from this flag, or else to INFO.
    if not options.view_as(WorkerOptions).default_sdk_harness_log_level:
        logging.getLogger().setLevel(sender.logging_settings.root_level)
    try:
        harness.run()
    finally:
        sender.flush()
