"""Tells the SQL statements that write from those that do not."""

_WRITE_NOTHING = ("SELECT", "DECLARE", "SAVEPOINT", "RELEASE", "ROLLBACK", "BEGIN", "COMMIT")


def writes_in(captured):
    return [each["sql"] for each in captured if not each["sql"].lstrip("( ").upper().startswith(_WRITE_NOTHING)]
