"""Celery only delivers. The database is the queue, so nothing is lost if Redis is."""

import logging
import os
import signal
import threading
from typing import Any

from celery import Celery, bootsteps
from django.conf import settings
from kombu.exceptions import OperationalError

from .setup import start_django

start_django()  # for `celery -A sycoreview`, which imports this first

from encounters.llm.connections import MAX_CONCURRENCY
from encounters.llm.postponing import stopping
from encounters.work.leases import Lease

from .scheduling import Lane, Load
from .worker import Dispatcher

logger = logging.getLogger(__name__)

app = Celery("sycoreview", broker=settings.REDIS_URL, include=["encounters.tasks", "annotation.tasks"])
app.set_default()
app.conf.update(
    task_ignore_result=True,
    worker_pool="threads",
    worker_concurrency=MAX_CONCURRENCY,  # threads are made as needed, and the dispatchers set the real limits
    worker_prefetch_multiplier=1,
    worker_hijack_root_logger=False,  # ours redacts keys
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={
        # Acknowledging on a connection that Redis has dropped kills the worker, and a lost task's lease expires anyway.
        "ack_emulation": False,
        "socket_timeout": 10,
        "socket_connect_timeout": 5,
        "max_retries": 0,
    },
)


class CeleryDispatcher(Dispatcher):
    def look(self) -> tuple[list[Lane], Load]:
        if self.trouble:
            stopping.wait(1)
            self._deliver(lambda: app.connection_for_write().ensure_connection(max_retries=0).release())
        return ([], Load()) if self.trouble else super().look()

    def start(self, task: Any, lease: Lease) -> None:
        if not self.trouble:
            self._deliver(lambda: task.apply_async((lease.pk, str(lease.token)), retry=False))
        if self.trouble:
            lease.release()

    def _deliver(self, send: Any) -> None:
        try:
            send()
        except OperationalError as error:
            if not self.trouble:
                logger.warning("Cannot reach Redis: %s", error)
            self.trouble = "The worker cannot reach Redis. Work goes on by itself once it can."
        else:
            self.trouble = ""


class Dispatch(bootsteps.StartStopStep):
    """Every Celery worker also looks for due work, so there is no separate scheduler to keep alive."""

    requires = {"celery.worker.components:Pool"}
    thread: threading.Thread | None = None

    def start(self, worker: Any) -> None:
        self.thread = threading.Thread(target=self._dispatch, daemon=True)
        self.thread.start()

    def _dispatch(self) -> None:
        try:
            CeleryDispatcher().run(until=stopping.is_set)
        except Exception:
            # Left alive, this worker would take the others' tasks and hand each one back, for ever.
            logger.exception("The worker cannot look for work, and is stopping")
            os.kill(os.getpid(), signal.SIGTERM)

    def close(self, worker: Any) -> None:
        stopping.set()

    def stop(self, worker: Any) -> None:
        if self.thread:
            self.thread.join()


app.steps["worker"].add(Dispatch)
