"""Writers wait for one another, and never each for the other."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

from django.db import connection, transaction

from encounters.models.statements import writing


def test_a_pages_transaction_can_write_as_a_worker_does_while_a_worker_waits_for_it(transactional_db):
    asked = Event()

    def note(execute, sql, params, many, context):
        asked.set()
        return execute(sql, params, many, context)

    def work():
        try:
            with connection.execute_wrapper(note), writing(), connection.cursor() as cursor:
                cursor.execute("SELECT 1")
                return cursor.fetchone()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            worker = pool.submit(work)
            assert asked.wait(30)
            with writing():
                pass
        assert worker.result() == (1,)
